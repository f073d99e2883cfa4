/* How large the ring buffers should be, and may be. */
#pragma once

#include "capture/record/plan.h"

/* Stack copies fill a ring fast, so we are woken early, which leaves room for a stall. */
enum { WAKEUPS_PER_RING_OF_STACKS = 8 };

/* Each is a power of two. */
struct buffer_sizes {
	size_t usual; /* for samples, on the CPUs where the target may run now */
	size_t elsewhere; /* on the other CPUs, to which it can still move itself */
	size_t counts; /* for the final counts of threads */
};

/* The size of -m, or else enough for a stall, within this recorder's share of the machine. */
struct buffer_sizes buffer_sizes_choose(const struct plan *plan);

/* Halves what is missed least. Returns false if a ring would then hold too few samples. */
bool buffer_sizes_shrink(struct buffer_sizes *sizes, const struct plan *plan);

/* How long one busy CPU is expected to take to fill a ring. */
uint64_t buffer_size_nanoseconds(const struct plan *plan, size_t size);

/* How much stack --call-graph unwind can copy for each sample, in the rings that we may have. */
uint32_t buffer_size_affordable_stack(const struct plan *plan);

/* Whether so many rings of one page can be locked beside rings for samples that are as large as perf's. */
bool buffer_size_has_room_for(size_t small_rings);

/* The bytes of rings that this user may lock, or UINT64_MAX. */
uint64_t buffer_size_lock_limit(void);
