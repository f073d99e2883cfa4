/* What the text tables of report, diff and top share: cells, titles and the rule under them. */
#pragma once

#include "analysis/histogram/histogram.h"
#include "base/sink.h"

struct table_style {
	const char *separator; /* NULL: two spaces */
	bool has_colour;
	bool is_quiet; /* rows only */
};

struct table_column {
	const char *title;
	size_t width;
	bool aligns_right;
};

struct table_columns {
	struct table_column *items;
	size_t count, capacity;
};

/* The lines of titles and dots. With a separator there are no dots. */
void table_add_header(struct buffer *out, const struct table_columns *columns,
		      const struct table_style *style);

/* What goes before a cell. */
void table_add_gap(struct buffer *out, bool is_first, const struct table_style *style);

/* How wide a key's column must be for its title, and for one value. */
size_t table_key_width(const struct sort_key *key);
size_t table_cell_width(const struct sort_key *key, const struct cell *cell);

/* Escapes the value, and cuts or pads it to the width. */
void table_add_cell(struct buffer *out, const struct sort_key *key, const struct cell *cell, size_t width,
		    bool is_last, const struct table_style *style);

/* Starts red for a large share, or green for a middling one. Pass the result to table_end_colour. */
bool table_begin_colour(struct buffer *out, double percent, const struct table_style *style);
void table_end_colour(struct buffer *out, bool has_begun);

/* Writes text whose names are escaped already, so that its colours pass. */
MUST_USE struct error *table_flush(struct sink *sink, struct buffer *out, bool only_if_full);
