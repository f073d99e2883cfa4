/*
 * A recording reduced to what each task did: compute, wake another task, wait to be woken, or sleep
 * until an interrupt. Waits and wake-ups follow the recorded order, so acting them out cannot deadlock.
 */
#pragma once

#include "analysis/sched/tracker.h"

enum { SCENARIO_MOST_THREADS = 4096, SCENARIO_MOST_HOURS = 24 };

enum action_kind { ACTION_RUN, ACTION_PAUSE, ACTION_WAIT, ACTION_WAKE, ACTION_KIND_COUNT };

struct action {
	uint64_t kind : 2;
	uint64_t value : 62; /* nanoseconds, or the index of the role to wake */
};

struct role {
	const struct sched_task *task;
	VECTOR(struct action) actions;
	uint64_t acted_until; /* the recorded time that the actions reach */
};

struct scenario {
	struct sched_tracker tracker;
	VECTOR(struct role) roles;
	uint64_t counts[ACTION_KIND_COUNT];
};

/* Deinitialise it also on error. */
MUST_USE struct error *scenario_init(struct scenario *scenario, const struct recording *recording,
				     const struct trace_catalog *catalog);
void scenario_deinit(struct scenario *scenario);

struct performance {
	uint64_t elapsed, cpu_time; /* nanoseconds */
};

/* performance.c: acts the scenario out once, with one thread for each role. */
MUST_USE struct error *scenario_perform(const struct scenario *scenario, struct performance *out);
