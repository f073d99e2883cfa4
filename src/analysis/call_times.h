/* How long the kernel's calls took: as a histogram, or by function. */
#pragma once

#include "analysis/spread.h"
#include "base/hash_table.h"
#include "base/notes.h"

/* Values are in the histogram's unit. */
struct bucket_plan {
	bool counts_nanoseconds; /* otherwise microseconds */
	uint64_t step; /* 0: each bucket is twice as wide as the last */
	uint64_t least, most; /* where the second bucket starts, and the last at most; or 0 */
};

struct latency_bucket {
	uint64_t start, count; /* it ends where the next starts */
};

struct latency_histogram {
	struct bucket_plan plan;
	VECTOR(struct latency_bucket) buckets;
	struct spread nanoseconds;
};

/* Fills a zeroed histogram. */
MUST_USE struct error *latency_histogram_init(struct latency_histogram *histogram, struct bucket_plan plan);
void latency_histogram_deinit(struct latency_histogram *histogram);

/* This and function_times_add serve as a tracing_output's add_call. */
void latency_histogram_add(void *context, uint64_t function, uint64_t nanoseconds);

struct function_time {
	char *name;
	uint64_t count, total, most;
};

enum function_order { BY_TOTAL, BY_MEAN, BY_MOST, BY_COUNT, BY_NAME };

/* A zeroed one is empty. */
struct function_times {
	VECTOR(struct function_time) rows; /* after function_times_finish */
	struct hash_table by_address; /* private */
};

void function_times_add(void *context, uint64_t function, uint64_t nanoseconds);

/* Names the functions as the running kernel does. Those with one name share a row. */
void function_times_finish(struct function_times *times, enum function_order order, struct notes *notes);
void function_times_deinit(struct function_times *times);
