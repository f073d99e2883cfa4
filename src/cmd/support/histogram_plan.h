/*
 * What the settings mean for one input: the layout, how to count it, and which tables it gives.
 *
 *     histogram_plan_for_reader(&plan, &settings, &reader, NULL);
 *     reader_prepare(&reader, &plan.ledger);    reader_profile(&reader, NULL, &profile);
 *     histogram_plan_table(&plan, profile, 0);
 */
#pragma once

#include "cmd/support/histogram_settings.h"
#include "cmd/support/reader.h"
#include "tracefmt/catalog.h"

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

	/* Private. */
	struct trace_catalog catalog;
	struct cpu_topology topology;
	regex_t parent, ignored_callees;
};

/*
 * Fills a zeroed plan; deinitialise it also on error. What the filters on threads and code leave
 * out still counts towards the totals. `default_sort` may be NULL.
 */
MUST_USE struct error *histogram_plan_for_reader(struct histogram_plan *plan,
						 const struct histogram_settings *settings,
						 struct reader *reader, const char *default_sort);

/* What reader_open_profile is to keep of a text, for tables. */
#define TABLE_NAMING (&(struct ledger_options){ GRAIN_FUNCTION })

/* Once the reader is prepared: puts a table of all kinds of core before those of each kind. */
void histogram_plan_add_families(struct histogram_plan *plan, struct reader *reader);

/* For output without annotation: lets the ledger forget addresses, unless a key or -g needs them. */
void histogram_plan_forget_addresses(struct histogram_plan *plan);

void histogram_plan_deinit(struct histogram_plan *plan);

/* Makes the histogram of one of the tables. Set `histogram.zoom` in the plan to narrow it. */
struct histogram *histogram_plan_table(const struct histogram_plan *plan, const struct profile *snapshot,
				       size_t table);

/* Leaves only a table for that event. */
void histogram_plan_keep_event(struct histogram_plan *plan, uint32_t event);
