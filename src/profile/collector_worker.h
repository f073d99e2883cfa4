/* Private to the collector: one thread's state, and how it turns the pipeline's frames into the ledger's. */
#pragma once

#include "base/last_list.h"
#include "profile/collector.h"
#include "replay/resolver.h"

enum {
	MEMO_ROWS = 2,
	SOURCE_SLOTS = 256,
	PATH_SLOTS = 8,
	PENDING_SLOTS = 2048,
	NAME_SLOTS = 4096,
	QUEUED_COUNTS = 64
};

/* What a frame's or a stack's memo points to. With it, most samples need no search for their row. */
struct memo {
	uint32_t generation;
	uint32_t
		number; /* plus 1, or 0: of a stack, or of a frame with a name, which reads the same anywhere */
	uint32_t sources[MEMO_ROWS];
	struct profile_row *rows[MEMO_ROWS];
	uint64_t ip; /* of the samples that `rows` hold for */
	const struct profile_frame *frames[]; /* of a frame: as the innermost one, and as a caller */
};

/* All that a row's key says besides its place, stack and details. */
struct source {
	const char *comm, *process_comm;
	const struct event *event;
	uint64_t spaces_id;
	uint32_t life;
	int32_t pid;
	uint32_t thread;
	uint32_t id; /* from 1; not used again within a generation */
};

/* The stack that a thread had last. The next one mostly differs only in its innermost frames. */
struct recent_path {
	uint64_t resolver_generation;
	struct last_list frames; /* valid while the generation is the resolver's */
	struct numbers stacks; /* of its outermost frame, its outermost two, and so on */
};

struct collector_worker {
	const struct sample_collector *collector;
	struct ledger_writer writer;
	struct ledger_options options;
	struct unwind_tables *tables; /* if it finds functions */
	uint32_t generation; /* of the memos that still hold */
	uint32_t last_source_id;
	bool remembers_rows;
	VECTOR(struct profile_frame) binaries; /* by number: the part of a frame that its binary decides */
	struct recent_path paths[PATH_SLOTS];
	struct numbers calls;
	struct buffer text;
	struct source sources[SOURCE_SLOTS];
	struct {
		const char *given, *interned;
	} names[NAME_SLOTS];
	/* Where a count goes depends on a chain of reads, and the next sample need not wait for that. */
	struct queued_count {
		struct profile_row *row;
		uint64_t weight, when;
	} queue[QUEUED_COUNTS];
	size_t queued;
	/* Counts wait here, so that threads do not fight over hot rows. */
	struct pending_count {
		struct profile_row *row;
		struct row_increase increase;
	} pending[PENDING_SLOTS];
};

static inline struct memo *memo_in(const struct collector_worker *worker, struct arena *arena, void **slot,
				   size_t frame_count)
{
	struct memo *memo = *slot;

	if (LIKELY(memo && memo->generation == worker->generation))
		return memo;
	memo = *slot = arena_allocate(arena, sizeof(*memo) + frame_count * sizeof(void *));
	memo->generation = worker->generation;
	return memo;
}

static inline struct memo *memo_of_frame(const struct collector_worker *worker, const struct item *item,
					 struct frame *frame)
{
	return memo_in(worker, item->cache_arena, &frame->memo, 2);
}

static inline struct memo *memo_of_stack(const struct collector_worker *worker, struct stack *stack)
{
	return memo_in(worker, stack->arena, &stack->memo, 0);
}

const struct profile_frame *collect_frame(struct collector_worker *worker, const struct item *item,
					  struct frame *frame, bool is_caller);

static inline const struct profile_frame *collect_address(struct collector_worker *worker,
							  const struct item *item, uint64_t address)
{
	return collect_frame(worker, item, resolver_frame_in_any_mode(item->resolver, item->thread, address),
			     false);
}

/* Sets the place and the stack of the key, unless it has a place already. */
void collect_code(struct collector_worker *worker, const struct item *item, struct profile_row *key);

/* `branch` is NULL unless branches are what is counted. */
const union detail_value *collect_details(struct collector_worker *worker, struct item *item,
					  const struct branch_entry *branch);
