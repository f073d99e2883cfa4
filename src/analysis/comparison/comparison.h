/* The same rows in several runs, side by side. Run 0 is the baseline. */
#pragma once

#include "analysis/histogram/histogram.h"

enum comparison_method {
	COMPARE_DELTA, /* of the shares, in percentage points */
	COMPARE_DELTA_ABS, /* the same, ordered by size */
	COMPARE_RATIO, /* of the periods */
	COMPARE_WEIGHTED, /* the difference of the weighted periods */
};

struct comparison_options {
	enum comparison_method method;
	int64_t baseline_weight, other_weight;
	size_t ordering_run; /* whose change orders the rows; 0 for the baseline's shares */
	bool keeps_only_pairs; /* of the baseline with another run */
	bool with_callees; /* the histograms must have children */
	double confidence; /* in percent, for `noise` */
};

/* "delta", "delta-abs", "ratio" or "wdiff:BASELINE_WEIGHT,OTHER_WEIGHT". */
MUST_USE struct error *comparison_parse_method(struct comparison_options *options, const char *text);

struct comparison_row {
	const struct cell *cells; /* by key */
	const struct entry_counts *counts[]; /* by run; NULL where the run lacks the row */
};

struct comparison {
	struct comparison_options options;
	VECTOR(const struct histogram *) runs; /* NULL where a run lacks the event */
	VECTOR(struct comparison_row *) rows; /* in order */

	struct arena arena; /* private */
	double deviations; /* private: of a normal distribution, that hold the confidence */
};

/*
 * The histograms must be of one event each, have the same keys, merge equal names, and outlive the
 * comparison. The baseline's is not NULL.
 */
void comparison_init(struct comparison *comparison, const struct histogram *const *runs, size_t run_count,
		     const struct comparison_options *options);
void comparison_deinit(struct comparison *comparison);

static inline uint64_t comparison_period(const struct comparison_row *row, size_t run)
{
	return row->counts[run] ? row->counts[run]->self.weight : 0;
}

uint64_t comparison_total(const struct comparison *comparison, size_t run);
double comparison_percent(const struct comparison *comparison, const struct comparison_row *row, size_t run);

/* By the method. A row that a run lacks counts 0 there; a ratio to 0 is infinite. */
double comparison_change(const struct comparison *comparison, const struct comparison_row *row, size_t run);
int64_t comparison_weighted_change(const struct comparison *comparison, const struct comparison_row *row,
				   size_t run);

struct noise {
	double margin; /* how far sampling alone moves the change, in the change's unit */
	bool is_exceeded;
};

/* For a run that has the event. */
struct noise comparison_noise(const struct comparison *comparison, const struct comparison_row *row,
			      size_t run);

/* The standard deviations of a normal distribution that hold the confidence, in percent. */
double comparison_deviations(double confidence);

/* The number in `names` of a row with these cells. */
uint32_t comparison_number_cells(const struct comparison *comparison, const struct cell *cells,
				 bool joins_clones, struct string_pool *names);

/* Adds the places of a snapshot's samples, for binary_aliases_find. */
void sampled_code_add_snapshot(struct sampled_code *code, const struct profile *snapshot);

/* The event of a recording that counts what `wanted` of another does, or NULL. */
const struct event *comparison_find_event(const struct recording *recording, const struct event *wanted);
