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

struct scanner {
	struct recording *recording;
	const struct event *only_event; /* if there is just one */
	bool sorts;
	uint64_t found_bytes;
	struct error *error; /* the damage at which a file was left */

	/* The rest is private. */
	size_t stream_index;
	VECTOR(struct run) found;
	size_t taken;
	bool reads_mapping;
};

/* Unless it `sorts`, no record waits. */
void scanner_init(struct scanner *scanner, struct recording *recording, bool sorts);
void scanner_deinit(struct scanner *scanner);

/* Returns false at the end. */
bool scanner_next(struct scanner *scanner, struct run *out);
bool scanner_would_wait(const struct scanner *scanner);

/* Scans a block before it is asked for, unless that takes memory. Returns its size, or 0. */
size_t scanner_go_ahead(struct scanner *scanner);

/* NULL for a tool record, and for an id that is not known. */
static inline const struct event *scanner_event_of(const struct scanner *scanner, const struct record *record)
{
	if (UNLIKELY(record->type >= RECORD_FIRST_TOOL_TYPE))
		return NULL;
	return scanner->only_event ?: recording_event_of_quickly(scanner->recording, record);
}
