/*
 * The records of one file in the order stored: decompressed, in the host's byte order, and without
 * hardware trace payloads. They come in blocks of whole records. Not thread-safe.
 */
#pragma once

#include "perfdata/block.h"
#include "perfdata/byte_source.h"

struct recording;
struct record_stream;

/* Takes over the source, which stands at the first record. */
struct record_stream *record_stream_create(struct recording *recording, struct byte_source source);
void record_stream_destroy(struct record_stream *stream);

/* Makes do with its share of the memory, as one of so many streams. */
void record_stream_share_memory(struct record_stream *stream, size_t streams);

const char *record_stream_name(const struct record_stream *stream);

/*
 * Reads ahead to the first sample and applies the records that stand for a header in pipe mode.
 * record_stream_next still gives all records.
 */
MUST_USE struct error *record_stream_read_prelude(struct record_stream *stream);

/* The error for damage at an offset, with its cause, which this takes over. Passes NULL through. */
MUST_USE struct error *damage_error(const char *name, uint64_t offset, struct error *cause);

/*
 * Sets `out` to the next block, of which the caller gets one reference, or to NULL at the end. On
 * a pipe it waits until a record arrives. A file that ends early ends with a note. Damage is an
 * error, which comes after the blocks that precede it.
 */
MUST_USE struct error *record_stream_next(struct record_stream *stream, struct block **out);

/* Whether record_stream_next would have to wait for a writer. */
bool record_stream_would_wait(const struct record_stream *stream);

/* Bytes of the file read so far, and in all (0 if that is not known). */
void record_stream_progress(const struct record_stream *stream, uint64_t *done, uint64_t *total);

/* Visits every record of every file of the recording, unsorted. For tools that copy records. */
MUST_USE struct error *
recording_for_each_record(struct recording *recording,
			  struct error *(*visit)(void *context, const struct record *record), void *context);
