/* The figures beside a count: perf's usual ratios, and metrics. */
#pragma once

#include "analysis/counts/table.h"
#include "events/metrics/plan.h"

struct derived_value {
	double value; /* NAN if it cannot be worked out at this place */
	int precision;
	const char *sign; /* what follows the number, such as "%" */
	const char *label;
	bool is_rate; /* a count per second, or a clock's share of the time */
};

struct derived_values {
	struct derived_value *items;
	size_t count, capacity;
};

/* Appends those that belong beside a column. Which they are does not depend on the counts. */
void derived_values_add(struct derived_values *out, const struct count_table *table, size_t place,
			size_t column, const struct metric_plan *metrics);
