/* A summary as the input of the histograms of `report` and `diff`. */
#pragma once

#include "analysis/cluster/reduction.h"
#include "cmd/support/histogram_plan.h"

struct summary_input {
	const char *name;
	const char *default_sort; /* optional */
	struct reduction reduction;
	struct profile profile;
	VECTOR(const char *) event_names; /* those with samples, as the ledger numbers them */
};

/* Fills a zeroed input from the file that the settings name. */
MUST_USE struct error *summary_input_read(struct summary_input *input, const struct reader_settings *settings,
					  struct invocation *invocation);

/* Fills a zeroed plan, and then a ledger for it. Both point into the input. */
MUST_USE struct error *summary_input_plan(struct summary_input *input,
					  const struct histogram_settings *settings,
					  const struct filter *filter, struct histogram_plan *plan);
struct ledger *summary_input_count(const struct summary_input *input, const struct histogram_plan *plan);

void summary_input_deinit(struct summary_input *input);
#define AUTO_SUMMARY_INPUT CLEANUP(summary_input_deinit) struct summary_input
