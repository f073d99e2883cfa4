/* The text of `brisk list`. */
#pragma once

#include "base/json.h"
#include "events/entries.h"
#include "events/metrics/metric_set.h"

struct listing_style {
	bool has_descriptions, has_long_descriptions;
	bool has_details; /* encodings and formulas */
	bool has_deprecated;
	bool is_bare; /* only names, separated by spaces */
	const char *pmu; /* only this one's, or NULL; "atom" stands for "cpu_atom" */
	struct json *json; /* or NULL; within an array, which gets objects in place of the text */
};

/* A line for each event: its name, a tab, and NAME=VALUE for what it sets in the attribute. */
void event_listing_add_encodings(struct buffer *out, const struct event_list *events);

/*
 * A NULL pattern matches all. Any other is a shell pattern, which ignores case. Each function
 * returns the number of matches.
 */
size_t event_listing_add_events(struct buffer *out, const struct event_entries *entries, const char *pattern,
				const struct listing_style *style);
size_t event_listing_add_metrics(struct buffer *out, const struct metric_set *metrics, const char *pattern,
				 const struct listing_style *style);
size_t event_listing_add_metric_groups(struct buffer *out, const struct metric_set *metrics,
				       const struct listing_style *style);
