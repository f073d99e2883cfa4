/* The layout of the heap's events, and their samples. */
#pragma once

#include "capture/record/plan.h"

/* Decides all of an event with ROLE_HEAP, but for its ids. */
void heap_event_decide(const struct plan *plan, struct planned_event *event);

struct heap_sample {
	int32_t pid, tid;
	uint64_t time, address, size, estimate;
	uint16_t misc;
	struct span chain; /* only addresses */
	const uint64_t *registers; /* by PERF_REG_ number; or NULL */
};

/* With registers it has the layout that is unwound, but no copy of the stack; without, that of the file. */
void heap_sample_put(struct buffer *out, const struct planned_event *planned,
		     const struct heap_sample *sample);
