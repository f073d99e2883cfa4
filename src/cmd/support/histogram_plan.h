/*
 * What the settings mean for one input: the layout, how to count it, and which tables it gives.
 *
 *     histogram_plan_for_reader(&plan, &settings, &reader);
 *     ledger = ledger_create(&plan.ledger);    reader_run(&reader, &consumer);
 *     histogram_plan_table(&plan, snapshot, 0);
 */
#pragma once

#include "cmd/support/histogram_settings.h"
#include "cmd/support/reader.h"

/* The indexes of the events that one table shows side by side. */
struct table_events {
	uint32_t *items;
	size_t count, capacity;
};

/* Its members point to each other: do not move it. */
struct histogram_plan {
	struct layout layout;
	struct ledger_options ledger;
	struct histogram_options histogram;
	struct histogram_text_options text; /* without colour */
	VECTOR(struct table_events) tables;

	/* Private. The filters share their lists with the reader's. */
	struct filter early_filter, late_filter;
	struct trace_catalog catalog;
	struct cpu_topology topology;
	regex_t parent, ignored_callees;
};

/*
 * Fills a zeroed plan; deinitialise it also on error. It leaves the reader only the filters on time
 * and CPU: what the others leave out still counts towards the totals. `default_sort` may be NULL.
 */
MUST_USE struct error *histogram_plan_for_reader(struct histogram_plan *plan,
						 const struct histogram_settings *settings,
						 struct reader *reader, const char *default_sort);

/* Named stacks, for ledger_add_named. The plan keeps the pointers. */
struct named_input {
	const char *name; /* for messages */
	const char *const *event_names;
	size_t event_count;
	bool has_stacks;
	const struct filter *filter; /* or NULL */
	const char *default_sort; /* or NULL */
};

MUST_USE struct error *histogram_plan_for_names(struct histogram_plan *plan,
						const struct histogram_settings *settings,
						const struct named_input *input);

/* For output without annotation: lets the ledger forget addresses, unless a key or -g needs them. */
void histogram_plan_forget_addresses(struct histogram_plan *plan);

void histogram_plan_deinit(struct histogram_plan *plan);

/* Makes the histogram of one of the tables. Set `histogram.zoom` in the plan to narrow it. */
struct histogram *histogram_plan_table(const struct histogram_plan *plan,
				       const struct ledger_snapshot *snapshot, size_t table);
