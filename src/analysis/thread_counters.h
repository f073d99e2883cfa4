/* The final counts of each thread, which `record -s` stores in READ records. */
#pragma once

#include "base/hash_table.h"
#include "replay/consumer.h"

struct thread_counts {
	int32_t pid, tid;
	uint64_t values[]; /* by column */
};

/* A zeroed one, with `event_count` set, is empty. */
struct thread_counters {
	size_t event_count;
	VECTOR(const struct event *) columns; /* the events that were read, in order of appearance */
	VECTOR(struct thread_counts *) threads; /* in order of appearance */

	struct hash_table by_thread; /* private */
};

struct consumer thread_counters_consumer(struct thread_counters *counters);

void thread_counters_deinit(struct thread_counters *counters);
