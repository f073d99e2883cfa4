/* Where output goes: a descriptor, or a file that gets its name only once it is whole. */
#pragma once

#include "base/buffer.h"

struct sink {
	int descriptor;
	/* Text bound for a terminal: control characters other than newline and tab are escaped. */
	bool is_terminal;
	char *name;
	char *temporary_path; /* until sink_finish renames it to `name` */
	unsigned mode;
	bool owns_descriptor, is_published;
};

void sink_init(struct sink *sink, int descriptor, const char *name);

/* These may be added to the mode. */
enum {
	SINK_KEEPS_OLD = 1 << 16, /* an earlier file becomes NAME.old, and a second writer is refused */
	SINK_IN_PLACE = 1 << 17, /* appends to the file itself */
	SINK_SYNCS = 1 << 18, /* even if it replaces nothing: what it was made from may be deleted */
	SINK_REPLACES_INPUT = 1 << 19, /* it holds all that the input did */
	SINK_IS_INTERNAL = 1 << 20, /* for the cache: exactly this mode, no checks, no link followed */
};

/*
 * "-" is standard output. A device or FIFO is written directly. Anything else is staged beside its
 * final name, where only its owner can read it, and is removed if a signal ends the process.
 *
 * The caller checks nothing. Whether the inputs are opened before or after this call,
 * - a file that is one of them is never replaced;
 * - the file has at most `mode`, and is no more readable than any of them, or than the file it replaces;
 * - links are followed, except another user's in a folder like /tmp.
 *
 * The sink must be ended also if this fails.
 */
MUST_USE struct error *sink_open(struct sink *sink, const char *path, unsigned mode);

/* A closed pipe gives ERROR_STOP, so that `| head` ends quietly. */
MUST_USE struct error *sink_write(struct sink *sink, const void *bytes, size_t size);

/* Writes the buffer and empties it. */
MUST_USE struct error *sink_flush(struct sink *sink, struct buffer *buffer);

/* The same, but only once the buffer holds enough to be worth a system call. */
MUST_USE struct error *sink_flush_if_full(struct sink *sink, struct buffer *buffer);

/* Gives the file its name now, for one that is to be read or rescued while it grows. */
MUST_USE struct error *sink_publish(struct sink *sink);

/* Closes the file and gives it its name. */
MUST_USE struct error *sink_finish(struct sink *sink);

/* Removes a file that was not finished. Safe on a zeroed sink. */
void sink_deinit(struct sink *sink);

/* Renames a file that is not empty to NAME.old. */
MUST_USE struct error *file_set_aside(const char *path);

#define AUTO_SINK CLEANUP(sink_deinit) struct sink
