/* A histogram as perf's table. */
#pragma once

#include "analysis/histogram/call_graph.h"
#include "output/report/table.h"

struct column_widths {
	size_t *items; /* from the left; 0 leaves a column as wide as it needs */
	size_t count, capacity;
};

struct histogram_text_options {
	struct table_style style;
	struct call_graph_options call_graph; /* shown if the histogram keeps stacks */
	bool names_symbol_first; /* so a call graph need not begin by repeating it */
	double percent_limit;
	size_t most_rows; /* 0 for all */
	uint64_t least_samples;
	struct column_widths widths;
	unsigned jobs; /* 0 is 1 */
};

/* The titles and the rows. They follow what is in `out`, which it leaves empty. */
MUST_USE struct error *histogram_text_write(const struct histogram *histogram,
					    const struct histogram_text_options *options, struct buffer *out,
					    struct sink *sink);

/*
 * One measure of an entry, for each of the histogram's events, in `width` columns each.
 * Returns the number of characters that show.
 */
size_t histogram_text_add_measure(struct buffer *out, const struct histogram *histogram,
				  const struct histogram_entry *entry, const struct measure *measure,
				  size_t width, const struct table_style *style);

/* The width of one event's value of the measure. */
size_t histogram_text_measure_width(const struct measure *measure);
