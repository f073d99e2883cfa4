/*
 * A block outlives its stack, and may outlive the library that allocated it. If another has been loaded in that
 * place since, the old one is mapped again for the instant of the block's sample.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "perfdata/recording.h"

struct past_mapping {
	uint64_t start, end;
	uint64_t time, replaced_time; /* the latter is 0 until it is */
	struct record *record;
	size_t time_offset; /* in the record's body */
};

/* Of one process. A zeroed one is empty. */
struct code_history {
	VECTOR(struct past_mapping) mappings; /* in order of time */
	uint64_t last_replaced_time;
};

/* Takes an MMAP2 record as the file has it. */
void code_history_add(struct code_history *history, const struct event *layout, const struct record *record);

/* Appends the mappings that the chain had `then` and has no longer. Returns whether there are any. */
bool code_history_rewind(const struct code_history *history, struct span chain, uint64_t then, uint64_t now,
			 struct buffer *out);

/* Undoes that. */
void code_history_restore(const struct code_history *history, struct span chain, uint64_t then, uint64_t now,
			  struct buffer *out);

void code_history_deinit(struct code_history *history);
