/* A sheet's readings, added up by place (CPU, core, thread...) and scaled for multiplexing. */
#pragma once

#include "perfdata/counts/sheet.h"
#include "perfdata/counts/topology.h"

struct count_table_options {
	struct count_style style;
	bool keeps_pmus_apart; /* do not add up the instances of an uncore event */
	bool merges_hybrid; /* add up the kinds of core */
	bool repeats_core_sums; /* by CPU, an event that is summed for each core has a row for each CPU */
	const struct cpu_topology *topology; /* may be empty unless places are cores or larger */
};

/* Its label is the stem and then the number: "S0-D0-C" and 3, "CPU" and 0, or "sleep-" and 4711. */
struct count_place {
	char stem[40];
	int number;
	struct cpu_position position; /* of its first CPU, if the topology is known */
	uint64_t key;
};

struct count_column {
	char *name, *unit;
	char *cgroup; /* or NULL */
	double scale;
	struct perf_event_attr attribute;
	unsigned origin;
	bool sums_per_core;
};

enum count_state {
	COUNT_ABSENT, /* the event is not counted at this place */
	COUNT_UNSUPPORTED,
	COUNT_NOT_COUNTED, /* it never ran */
	COUNT_COUNTED,
};

/* Means over runs, by Welford's method. */
struct running_mean {
	double mean, squares;
	unsigned count;
};

/* The standard deviation of the mean. */
double running_mean_error(const struct running_mean *mean);

struct count_value {
	enum count_state state;
	unsigned cpu_count;
	struct running_mean count; /* scaled for multiplexing, but not by the column's scale */
	double enabled, running;
};

/* It copies what it needs from the sheet. A zeroed table is empty. */
struct count_table {
	enum count_grouping grouping;
	VECTOR(struct count_place) places;
	VECTOR(struct count_column) columns;
	struct count_value *values;
	struct running_mean seconds; /* its count is the number of runs */
};

enum count_span { COUNTS_OF_ROUND, COUNTS_SINCE_START };

MUST_USE struct error *count_table_init(struct count_table *table, const struct count_sheet *sheet,
					const struct count_table_options *options, enum count_span span);
void count_table_deinit(struct count_table *table);

#define AUTO_COUNT_TABLE CLEANUP(count_table_deinit) struct count_table

/* Makes `means` the mean over its runs and this one, and leaves `run` to be deinitialized. */
MUST_USE struct error *count_table_add_run(struct count_table *means, struct count_table *run);

static inline struct count_value *count_table_at(const struct count_table *table, size_t place, size_t column)
{
	return &table->values[place * table->columns.count + column];
}
