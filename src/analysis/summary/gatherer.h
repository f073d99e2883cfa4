/* Goes through a recording once, and adds up what a summary needs. */
#pragma once

#include "analysis/summary/gathered_thread.h"
#include "analysis/summary/summary.h"
#include "perfdata/recording.h"
#include "replay/consumer.h"

struct gathered_event {
	struct summary_event description;
	bool is_hidden, has_counter;
};

struct gatherer {
	const struct recording *recording;
	const struct summary_options *options;
	VECTOR(struct gathered_event) events; /* the recording's, then those that were only counted */
	VECTOR(struct gathered_thread *) threads;
	VECTOR(struct sums) intervals;
	struct sums whole;
	uint64_t start_time, end_time;
	uint64_t lost_samples; /* the kernel's own count at the end, which repeats what LOST said */

	enum totals_scope scope;
	bool continues, has_usage, has_switches;
	bool is_dispensable; /* set it to have times that make no sense spoil the totals, but not end the run */
	bool has_failed; /* it has nothing to conclude */
	uint64_t busy_time, serial_time; /* with any thread on a CPU, and with just one; from the switches */
	uint64_t used_user, used_system;
	const struct event *clock; /* the first event that samples CPU time, or NULL */
	const struct event *timing_event; /* that, or else the first that samples cycles, or NULL */

	/* Private. */
	struct hash_table living; /* by tid */
	VECTOR(size_t) counters; /* the event of each */
	VECTOR(struct totals_row) waiting_rows;
	size_t rows_taken, threads_on_cpus;
	uint64_t last_switch_time;
	uint64_t span_start, span_end;
	struct arena arena;
};

void gatherer_init(struct gatherer *gatherer, const struct recording *recording,
		   const struct summary_options *options);
void gatherer_deinit(struct gatherer *gatherer);

struct consumer gatherer_consumer(struct gatherer *gatherer);

/* Call it after the run, and while the replay lives, as the summary's names do. */
MUST_USE struct error *gatherer_conclude(struct gatherer *gatherer, struct summary *out);

/* For gatherer_conclude: takes the rows that were waiting for their thread. */
void gatherer_take_waiting_rows(struct gatherer *gatherer, uint64_t until);
