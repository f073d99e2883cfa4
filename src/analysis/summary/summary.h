/* How much time a recording covers and how many events fell in it: in all, by task and over time. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "perfdata/totals.h"
#include "profile/amount.h"

struct event_figures {
	uint64_t samples;
	uint64_t sampled_total; /* the sum of their periods */
	struct amount counted_total;
	struct amount cpu_where_counted; /* the CPU time on the event's own CPUs */
	double standard_error; /* of `sampled_total`, for the heap's events */
};

/* Times are nanoseconds. */
struct figures {
	struct amount wall, cpu, user, system;
	uint64_t samples;
	struct event_figures *events; /* one for each of the summary's */
};

struct summary_event {
	const char *name;
	const char *unit; /* of a count times `scale`; "" if none */
	double scale;
	bool is_sampled;
	bool is_time; /* it counts nanoseconds itself */
	bool is_bytes;
	bool is_of_one_kind, is_of_chosen_cpus; /* of core, or by -C: it did not see all of the CPU time */
	size_t joined; /* the event that adds it to its siblings on other kinds of core, or 0 */
};

/* A process has its pid as `tid`. */
struct summary_task {
	int32_t pid, tid;
	const char *comm; /* the last that it had */
	size_t thread_count;
	struct figures figures;
	uint64_t peak_memory; /* of a process, when it was last looked at; or 0 */
};

struct summary_interval {
	uint64_t start; /* since the recording began */
	uint64_t lost;
	struct figures figures;
};

struct summary {
	enum totals_scope scope; /* 0 if the recording has no totals */
	bool is_narrowed;
	uint64_t lost;
	uint64_t busy_time, serial_time; /* with any thread on a CPU, and with just one; 0 without switches */
	struct figures whole;
	VECTOR(struct summary_event) events;
	size_t own_event_count; /* the later ones are joined */
	VECTOR(struct summary_task) processes, threads; /* the busiest first */
	VECTOR(struct summary_interval) intervals;
	struct arena arena;
};

struct summary_options {
	uint64_t interval; /* nanoseconds, or 0 for none */
	struct string_list processes; /* names or pids; empty for all */
};

void summary_deinit(struct summary *summary);

/* The mean CPU time from one event to the next. Unknown for events that are time themselves. */
enum certainty summary_time_between_events(const struct summary *summary, const struct figures *figures,
					   size_t event, double *nanoseconds);
