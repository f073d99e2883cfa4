/* How long each task waited for a CPU once it was ready to run. */
#pragma once

#include "analysis/sched/tracker.h"
#include "base/number_ranges.h"

struct latency_options {
	struct string_list sort_keys; /* avg, max, switch, runtime or pid */
	struct number_ranges cpus; /* empty: all */
	bool per_thread; /* otherwise tasks of one name share a row */
	enum preemption_choice preemptions;
};

struct latency_totals {
	uint64_t runtime, switches;
	uint64_t delays, total_delay; /* `delays` counts the switches whose delay is known */
	uint64_t longest_delay, longest_delay_end;
};

struct latency_row {
	const char *comm;
	int32_t tid;
	uint32_t task_count;
	struct latency_totals totals;
};

struct latency {
	struct sched_tracker tracker;
	const struct latency_options *options;
	VECTOR(struct latency_row) rows; /* sorted, after latency_finish */
	bool counts_preemptions;
	uint64_t uncounted_preemptions;
	VECTOR(const struct latency_key *) keys;
};

/* Deinitialise it also on error. */
MUST_USE struct error *latency_init(struct latency *latency, const struct latency_options *options,
				    const struct recording *recording, const struct trace_catalog *catalog);
/* Makes the rows, and notes what they leave out. */
void latency_finish(struct latency *latency, struct notes *notes);
void latency_deinit(struct latency *latency);

static inline uint64_t latency_average(const struct latency_totals *totals)
{
	return totals->delays ? totals->total_delay / totals->delays : 0;
}
