/*
 * How tasks, interrupts and idleness shared each CPU. A CPU's time runs from its first context switch to its last,
 * less any run in which events were lost. Shares are in hundredths of a percent of one CPU.
 */
#pragma once

#include "analysis/kernel/work.h"

enum { WHOLE_CPU = 10000 };

enum usage_figure { USAGE_SHARE, USAGE_RUNTIME, USAGE_TID, USAGE_CPU, USAGE_FIGURE_COUNT };

extern const struct figure_name usage_figure_names[];

/* Each CPU has its own idle task, with tid 0. The time in interrupts is no task's. */
struct usage_task {
	uint64_t figures[USAGE_FIGURE_COUNT];
	char comm[16]; /* the last one */

	/* Private: there is one of these for each CPU that the task ran on, until usage_finish. */
	uint64_t named_at, merged_runtime;
	struct usage_task *whole;
};

struct usage_cpu {
	uint64_t total, idle, in_interrupts[2]; /* hard and soft ones, by family */
	uint64_t load; /* the share of the tasks that are listed */

	/* Of the run in progress. */
	bool is_known;
	uint32_t tid;
	uint64_t since, interrupted[2];
	bool is_interrupted[2];
	uint64_t entered_at[2];
};

struct usage {
	struct hit_reader reader;
	VECTOR(struct usage_task *) tasks;
	VECTOR(struct usage_cpu) cpus; /* by number; those with no `total` were not seen */

	const struct work_options *options;
	struct hash_table by_tid_and_cpu;
	struct arena arena;
};

/* Do not move it. Deinitialise it also after an error. */
MUST_USE struct error *usage_init(struct usage *usage, const struct work_options *options,
				  const struct recording *recording, const struct trace_catalog *catalog);
void usage_deinit(struct usage *usage);

/* Adds up each task's CPUs, and sorts. An empty ranking gives the usual order. */
void usage_finish(struct usage *usage, struct ranking ranking);
