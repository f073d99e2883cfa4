/* One line for each context switch, with a column for each CPU that shows who has it. */
#pragma once

#include "analysis/sched/tracker.h"
#include "base/number_ranges.h"

struct cpu_map_options {
	struct number_ranges cpus; /* empty: all */
	struct number_ranges colored_cpus, colored_pids;
	bool is_compact; /* a CPU gets its column at its first switch */
	bool names_always;
	struct string_list task_names; /* empty: all */
	bool matches_parts;
};

struct cpu_map {
	struct sched_tracker tracker;
	const struct cpu_map_options *options;
	/* With colours, we escape names ourselves, and the sink must not escape anything. */
	bool has_colors;

	VECTOR(uint32_t) columns; /* their CPUs */
	VECTOR(const struct sched_task *) label_owners;
	uint32_t labels_given, cpus_considered;
	bool has_named_idle;
};

/* Deinitialise it also on error. */
MUST_USE struct error *cpu_map_init(struct cpu_map *map, const struct cpu_map_options *options,
				    const struct recording *recording, const struct trace_catalog *catalog);
void cpu_map_deinit(struct cpu_map *map);
