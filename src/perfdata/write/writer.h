/*
 * Writes a perf.data, as a file or in pipe mode, in the host's byte order. Not thread-safe.
 *
 *     writer_open, writer_set_feature..., writer_begin, writer_add..., writer_finish, writer_destroy
 *
 * A file has mode 0600 and a temporary name until writer_publish or writer_finish, so a failure
 * before that leaves earlier files alone. The features known at writer_begin are also written ahead
 * of the data, so a file that is never finished still has them.
 */
#pragma once

#include "base/sink.h"
#include "perfdata/event.h"

struct features;
struct writer;

struct writer_options {
	int compression_level; /* zstd, 1 to 22; 0 for none */
	unsigned sink_flags; /* such as SINK_KEEPS_OLD */
};

/* "-", a FIFO or anything else that cannot seek gets pipe mode. */
MUST_USE struct error *writer_open(const char *path, const struct writer_options *options,
				   struct writer **out);

/* Pipe mode, to a descriptor that stays the caller's. */
MUST_USE struct error *writer_open_descriptor(int descriptor, const char *name,
					      const struct writer_options *options, struct writer **out);

/* Removes the file if it has not got its name. Takes NULL. */
void writer_destroy(struct writer *writer);

/*
 * Empties the section, marks it present and returns it to be filled. In pipe mode only what is set
 * before writer_begin is written. The writer makes EVENT_DESC, GROUP_DESC and COMPRESSED itself.
 */
struct buffer *writer_set_feature(struct writer *writer, unsigned feature);

/*
 * Sets every section of a recording that was read, except those that describe how it was stored.
 * Fails if it is in the other byte order.
 */
MUST_USE struct error *writer_copy_features(struct writer *writer, const struct features *features);

/* Writes the header and the events, with their ids, names, groups, units and scales. */
MUST_USE struct error *writer_begin(struct writer *writer, struct event *const *events, size_t count);

/* Gives the file its name now. */
MUST_USE struct error *writer_publish(struct writer *writer);

/* Adds whole records, which may stay in memory until writer_flush. A closed pipe is ERROR_STOP. */
MUST_USE struct error *writer_add(struct writer *writer, const void *records, size_t size);

/* The same, and empties the buffer. */
MUST_USE struct error *writer_add_buffer(struct writer *writer, struct buffer *records);

/* Adds records that are never compressed, such as FINISHED_ROUND, and empties the buffer. */
MUST_USE struct error *writer_add_plain(struct writer *writer, struct buffer *records);

MUST_USE struct error *writer_flush(struct writer *writer);

/* Writes the features, completes the header and gives the file its name. */
MUST_USE struct error *writer_finish(struct writer *writer);

bool writer_is_pipe_mode(const struct writer *writer);

/* True of a regular file until it gets its name; never of a device or a pipe. */
bool writer_has_temporary_name(const struct writer *writer);

/* Bytes stored so far, and bytes of records before compression. */
uint64_t writer_size(const struct writer *writer);
uint64_t writer_record_bytes(const struct writer *writer);

static inline void writer_destroy_variable(struct writer **writer)
{
	writer_destroy(*writer);
}
#define AUTO_WRITER CLEANUP(writer_destroy_variable) struct writer
