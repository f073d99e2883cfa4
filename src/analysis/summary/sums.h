/* What a recording says of one thread or stretch of time, added up but not yet interpreted. */
#pragma once

#include "base/vector.h"

struct event_sums {
	double variance; /* of `sampled`, for the heap's events */
	uint64_t samples, sampled;
	uint64_t counted, should_run, ran;
	bool has_count;
};

struct sums {
	/* From rows of totals. User and system time need not add up to `cpu`: they are polled. */
	uint64_t wall, cpu, user, system;
	bool is_spread; /* a part of them is a share of a longer span */
	/* For what the totals lack: from the samples of a clock or of cycles, and from context switches. */
	uint64_t sampled_user, sampled_system, switched_cpu;
	uint64_t lost;
	VECTOR(struct event_sums) events; /* may be shorter than the list of events */
};

static inline struct event_sums *sums_event(struct sums *sums, size_t event)
{
	if (UNLIKELY(event >= sums->events.count))
		VECTOR_RESIZE(&sums->events, event + 1);
	return &sums->events.items[event];
}

static inline struct event_sums sums_get_event(const struct sums *sums, size_t event)
{
	return event < sums->events.count ? sums->events.items[event] : (struct event_sums){ 0 };
}

static inline uint64_t excess(uint64_t value, uint64_t over)
{
	return value > over ? value - over : 0;
}

/* `value` times `part` over `whole`, without overflow on the way. 0 if `whole` is. */
static inline uint64_t prorated(uint64_t value, uint64_t part, uint64_t whole)
{
	long double share = whole ? (long double)value * part / whole : 0;

	return part == whole && whole	       ? value :
	       share < (long double)UINT64_MAX ? (uint64_t)share :
						 UINT64_MAX;
}

void sums_add(struct sums *sums, const struct sums *more);
void sums_deinit(struct sums *sums);
