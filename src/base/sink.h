/* Where output goes: a descriptor, or a file that gets its name only once it is whole. */
#pragma once

#include "base/buffer.h"

struct sink {
	int descriptor;
	/* Text bound for a terminal: control characters other than newline and tab are escaped. */
	bool is_terminal;
	char *name;
	char *temporary_path; /* until sink_finish renames it to `name` */
	bool owns_descriptor;
};

void sink_init(struct sink *sink, int descriptor, const char *name);

/*
 * "-" is standard output. A device or FIFO is written directly. Anything else is written beside
 * its final name, with `mode` less the umask.
 */
MUST_USE struct error *sink_open(struct sink *sink, const char *path, unsigned mode);

/* A closed pipe gives ERROR_STOP, so that `| head` ends quietly. */
MUST_USE struct error *sink_write(struct sink *sink, const void *bytes, size_t size);

/* Writes the buffer and empties it. */
MUST_USE struct error *sink_flush(struct sink *sink, struct buffer *buffer);

/* The same, but only once the buffer holds enough to be worth a system call. */
MUST_USE struct error *sink_flush_if_full(struct sink *sink, struct buffer *buffer);

/* Closes the file and gives it its name. */
MUST_USE struct error *sink_finish(struct sink *sink);

/* Removes a file that was not finished. Safe on a zeroed sink. */
void sink_deinit(struct sink *sink);

#define AUTO_SINK CLEANUP(sink_deinit) struct sink
