/* Whether a build got slower: costs, not shares, with any number of runs on each side. */
#pragma once

#include "analysis/comparison/comparison.h"

/* A function matters from this share on, on either side. */
#define VERDICT_LEAST_PERCENT 5.0

struct cost_change {
	const struct cell *cells; /* by key; NULL for the total */
	double before, after; /* the mean weight of a run */
	double noise; /* how far chance may move the difference */
	bool matters, is_beyond_noise, fails;
};

struct verdict {
	const struct comparison *comparison;
	size_t before_count; /* the comparison's first runs; the others came after */
	double limit; /* in percent, or INFINITY */
	struct cost_change total;
	VECTOR(struct cost_change) rows; /* a compiler's clones are joined; the largest rise first */
	bool fails;
};

/* Every run must have the event. The confidence holds for the total and all rows that matter together. */
void verdict_init(struct verdict *verdict, const struct comparison *comparison, size_t before_count,
		  double limit);
void verdict_deinit(struct verdict *verdict);

/* Infinite for what is new. */
double cost_change_percent(const struct cost_change *change);
