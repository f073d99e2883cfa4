/* What each CPU and each task did over time, reduced to what one picture can hold. */
#pragma once

#include "analysis/sched/stacks.h"
#include "analysis/sched/tracker.h"
#include "analysis/timechart/lanes.h"

struct chart_options {
	struct string_list processes; /* names or ids; empty: all */
	const char *highlighted_name; /* or NULL */
	uint64_t highlighted_length; /* runs longer than this; 0: none */
	uint64_t io_merge_distance;
	uint64_t most_tasks;
	bool power_only, tasks_only, follows_topology, skips_eagain;
};

struct chart_task {
	struct lane states, wakeups, io;
	uint64_t busy_time; /* running, or in I/O calls */
	bool is_chosen;
	uint32_t row; /* among the chart's `tasks`, from 1; 0 if it is not shown */

	const char *comm_checked;
	const char *stack; /* where it last left its CPU, or NULL */
	const struct io_call *call; /* under way since `call_start` */
	uint64_t call_start;
};

/* A value that holds until the next event. */
struct cpu_level {
	struct lane lane;
	uint64_t since; /* 0: none holds */
	uint32_t value;
};

struct chart_cpu {
	uint32_t number;
	struct lane runs;
	struct cpu_level idle, frequency;
	uint64_t last_event_time;
};

struct chart {
	struct sched_tracker tracker;
	const struct chart_options *options;
	VECTOR(struct chart_cpu *) cpus; /* by number; after chart_finish, in the order to show */
	/* After chart_finish: those to show, and how many more there were. */
	VECTOR(struct sched_task *) tasks;
	size_t omitted_tasks;
	uint32_t highest_frequency; /* kHz */
	bool has_highlight;
	struct lane_set spans, wakeups;

	struct chart_source *sources; /* by the event's index */
	uint64_t last_loss_time;
	struct string_pool stacks;
	struct buffer scratch;
};

/* Deinitialise it also on error. */
MUST_USE struct error *chart_init(struct chart *chart, const struct chart_options *options,
				  const struct recording *recording, const struct trace_catalog *catalog);
/* An error if there is nothing to draw. */
MUST_USE struct error *chart_finish(struct chart *chart);
void chart_deinit(struct chart *chart);

static inline struct chart_task *chart_task_of(const struct sched_task *task)
{
	return (struct chart_task *)task->data;
}

/* layout.c: chooses and orders the rows. */
void chart_lay_out(struct chart *chart);
