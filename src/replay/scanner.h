/* The first half of ordering: goes through the files' records as stored, and finds those that are in order already. */
#pragma once

#include "perfdata/record_stream.h"
#include "perfdata/recording.h"

/* Neighbouring records of one block. Either their times do not fall, or none of them waits for its time. */
struct run {
	const struct record *next, *end;
	const struct event *event; /* of `next`, if they wait */
	struct block *block; /* the run holds a reference */
	const struct record_stream *stream;
	uint64_t earliest, latest; /* 0 if they do not wait */
	uint32_t size; /* in bytes, as it was found */
};

struct runs {
	struct run *items;
	size_t count, capacity;
};

struct scanner {
	struct recording *recording;
	const struct event *only_event; /* if there is just one */
	bool sorts;

	/* The rest is private. */
	struct runs given; /* scanner_next's own, so that it seldom needs a lock */
	size_t taken;
	atomic_bool is_locked; /* for `found` */
	struct runs found;
	pthread_mutex_t
		scanning; /* guards the streams and what follows; the atomic ones may be read without it */
	struct runs of_block;
	size_t stream_index;
	struct error *error;
	atomic_bool may_go_ahead;
	_Atomic uint64_t found_bytes, read_bytes, all_bytes;
};

/* Unless it `sorts`, no record waits. */
void scanner_init(struct scanner *scanner, struct recording *recording, bool sorts);
void scanner_deinit(struct scanner *scanner);

/* Returns false at the end. */
bool scanner_next(struct scanner *scanner, struct run *out);
bool scanner_would_wait(struct scanner *scanner);

/* The damage at which a file was left, or NULL. Once, after the end. */
MUST_USE struct error *scanner_take_error(struct scanner *scanner);

/* The next three are for any thread at any time. */

/* Scans until runs of so many bytes have been found, unless another thread is at it, or they would take memory. */
void scanner_go_ahead(struct scanner *scanner, uint64_t bytes);

static inline uint64_t scanner_found_bytes(const struct scanner *scanner)
{
	return atomic_load_explicit(&scanner->found_bytes, memory_order_relaxed);
}

/* Bytes of the files that have been read, and in all. */
void scanner_progress(const struct scanner *scanner, uint64_t *done, uint64_t *total);

/* NULL for a tool record, and for an id that is not known. */
static inline const struct event *scanner_event_of(const struct scanner *scanner, const struct record *record)
{
	if (UNLIKELY(record->type >= RECORD_FIRST_TOOL_TYPE))
		return NULL;
	return scanner->only_event ?: recording_event_of_quickly(scanner->recording, record);
}
