/* How far a run's stacks and names can be trusted. It counts the samples that passed the filters. */
#pragma once

#include <pthread.h>

#include "base/hash_table.h"
#include "base/vector.h"
#include "perfdata/recording.h"
#include "replay/frame.h"
#include "unwind/unwinder.h"

/* Each counts samples. */
struct binary_quality {
	struct binary *binary;
	uint64_t samples; /* taken in it */
	uint64_t unnamed; /* taken in it, where no symbol is */
	uint64_t unnamed_callers; /* with a caller in it that has no symbol */
	uint64_t without_frame_pointers; /* whose chain of frame pointers it broke */
	uint64_t stack_ends[STACK_END_COUNT]; /* whose unwinding ended in it */
};

struct quality {
	uint64_t samples;
	uint64_t unmapped; /* taken at an address where nothing is known to be mapped */
	uint64_t chains, broken_chains; /* user stacks from frame pointers, and those that lack callers */
	uint64_t stack_ends[STACK_END_COUNT]; /* of unwound stacks */
	uint64_t needed_copy_bytes; /* what would hold the deepest stack that was cut short; 0 if not known */
	/* By binary_number. `binary` is NULL in the row of one without samples. */
	VECTOR(struct binary_quality) binaries;

	/* Private to the pipeline. */
	const struct recording *recording;
	struct unwind_tables *tables;
	struct hash_table extents;
	pthread_mutex_t lock;
};

/* The rest is for the pipeline. */

/* How deep one thread's stack went. */
struct stack_extent {
	uint64_t top; /* where complete stacks ended, or 0 */
	uint64_t mapping_end; /* or 0 */
	uint64_t lowest_cut; /* the lowest stack pointer of those that were cut short, or 0 */
};

/* What a worker knows of a stack. */
struct stack_tally {
	const struct stack *stack;
	uint64_t uses;
	enum { FROM_LOCATION, FROM_FRAME_POINTERS, FROM_BRANCHES, FROM_UNWINDING, FROM_RECORDER } origin;
	enum stack_end end; /* of an unwound one */
	struct stack_tally *next;
};

void quality_init(struct quality *quality, const struct recording *recording, struct unwind_tables *tables);
void quality_deinit(struct quality *quality);

/* For a worker's own part. `has_symbols` says that the frames' symbols were looked for. */
void quality_add_tally(struct quality *quality, const struct stack_tally *tally, bool has_symbols);

/* A function that has its frame in its middle keeps one, and that one answer serves for all of its addresses. */
bool frame_is_in_function_with_frame(struct unwind_tables *tables, const struct frame *frame);

/* Any worker may call these two. */
void quality_add_part(struct quality *quality, const struct quality *part);
void quality_add_extents(struct quality *quality, const struct hash_table *extents);

/* After the last of those. */
void quality_finish(struct quality *quality);
