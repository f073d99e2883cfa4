/*
 * The records of one file in the order stored: decompressed, in the host's byte order, and without
 * hardware trace payloads. They come in blocks of whole records. Not thread-safe.
 */
#pragma once

#include "base/error.h"
#include "perfdata/format.h"

struct recording;
struct record_stream;

struct block {
	const uint8_t *data; /* whole records, end to end */
	size_t size;
	/* Where `data` lay in the file; for decompressed records, where their piece began. */
	uint64_t file_offset;
	bool is_decompressed;
	unsigned references;
	struct block_pool *pool; /* private */
	void *memory; /* private */
};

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

/* Tells the stream that so many bytes of its blocks were read, so that it can shed pages. */
void record_stream_touch(struct record_stream *stream, size_t bytes);

static inline struct block *block_retain(struct block *block)
{
	block->references++;
	return block;
}

void block_release(struct block *block);

#define BLOCK_FOR_EACH_RECORD(record, block)                              \
	for (const struct record *(record) = (const void *)(block)->data; \
	     (const uint8_t *)(record) < (block)->data + (block)->size;   \
	     (record) = (const void *)((const uint8_t *)(record) + (record)->size))

/* Visits every record of every file of the recording, unsorted. For tools that copy records. */
MUST_USE struct error *
recording_for_each_record(struct recording *recording,
			  struct error *(*visit)(void *context, const struct record *record), void *context);
