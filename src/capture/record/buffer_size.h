/* How large the ring buffers should be, and may be. */
#pragma once

#include "capture/record/plan.h"

/* The size of each ring of samples, a power of two: that of -m, or else enough for a stall. */
size_t buffer_size_choose(const struct plan *plan);

/* The size of the watch's ring beside such a ring. */
size_t buffer_size_for_watch(size_t sample_ring_size);

/* How much stack --call-graph unwind can copy for each sample, in the rings that we may have. */
uint32_t buffer_size_affordable_stack(const struct plan *plan);

/* The bytes of rings that this user may lock, or UINT64_MAX. */
uint64_t buffer_size_lock_limit(void);
