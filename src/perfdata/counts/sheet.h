/* Counter readings by event, CPU and thread: what `stat` takes live, stores and reads back. */
#pragma once

#include "perfdata/write/records.h"

struct counter_reading {
	uint64_t value;
	uint64_t enabled, running; /* nanoseconds; they differ if the counter was multiplexed */
};

struct count_cell {
	int cpu; /* or -1 for any */
	uint32_t thread; /* index in the sheet's `threads` */
	uint64_t id;
	struct counter_reading total; /* since counting began */
	struct counter_reading previous; /* the total at the end of the round before */
};

struct counted_event {
	char *name, *unit;
	char *cgroup; /* or NULL */
	char *pmu_name; /* or NULL */
	double scale; /* a count times this is in `unit` */
	struct perf_event_attr attribute;
	unsigned leader; /* index of its group's leader, or its own */
	unsigned origin; /* shared by events that count the same thing on several PMUs */
	bool is_snapshot, sums_per_core; /* as in struct event_request */
	VECTOR(struct count_cell) cells; /* none if the machine does not have the event */
};

/* Up to the node, the values are those that perf 6.1 stores in STAT_CONFIG. */
enum count_grouping {
	COUNTS_BY_CPU = 0,
	COUNTS_IN_TOTAL = 1,
	COUNTS_BY_SOCKET = 2,
	COUNTS_BY_DIE = 3,
	COUNTS_BY_CORE = 4,
	COUNTS_BY_THREAD = 5,
	COUNTS_BY_NODE = 7,
	COUNTS_BY_CLUSTER,
	COUNTS_BY_CACHE,
};

/* The tags of STAT_CONFIG's terms, and the kinds of STAT_ROUND. */
enum { STAT_CONFIG_GROUPING, STAT_CONFIG_INTERVAL, STAT_CONFIG_SCALE, STAT_CONFIG_CACHE_LEVEL };
/* Where there is that last term, since perf 6.5, groupings are numbered anew. These are the values since 6.9. */
enum { STORED_AS_CLUSTER = 4, STORED_AS_CACHE, STORED_AS_CORE, STORED_AS_THREAD, STORED_AS_NODE = 9 };
enum { STAT_ROUND_INTERVAL, STAT_ROUND_FINAL };

/* The ways in which a list of CPUs is stored. */
enum { CPU_MAP_AS_LIST, CPU_MAP_AS_MASK, CPU_MAP_AS_RANGE };

/* How the counts were asked for. */
struct count_style {
	enum count_grouping grouping;
	uint64_t interval_milliseconds; /* or 0 */
	bool scales; /* multiplexed counts are scaled up to the whole time */
	unsigned cache_level; /* with COUNTS_BY_CACHE; 0 for the last */
};

/* A zeroed sheet is empty. */
struct count_sheet {
	VECTOR(struct counted_event) events;
	VECTOR(int) cpus; /* just -1 if threads are followed to any CPU */
	VECTOR(struct named_thread) threads; /* just a tid of -1 if whole CPUs are counted */
	uint64_t time, previous_time; /* nanoseconds since counting began */
};

/* Makes the totals the previous ones. */
void count_sheet_begin_round(struct count_sheet *sheet);
void count_sheet_deinit(struct count_sheet *sheet);

/* What was counted in this round. */
struct counter_reading count_cell_change(const struct counted_event *event, const struct count_cell *cell);

/* For the "cpu_atom/cycles/u" of a hybrid processor, "cycles/u". Otherwise NULL. */
const char *counted_event_name_within_core(const struct counted_event *event);
