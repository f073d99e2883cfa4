/* Private to the report: its sections, and what they share. */
#pragma once

#include "base/pieces.h"
#include "output/c2c/report.h"

void sharing_add_heading(struct buffer *out, const char *title);
void sharing_add_statistics(const struct sharing *sharing, const struct sharing_style *style,
			    struct buffer *out);
MUST_USE struct error *sharing_add_verdicts(const struct sharing *sharing, const struct sharing_style *style,
					    struct buffer *out);

/* Appends the instruction at a place, if its function is known. */
MUST_USE struct error *place_add_instruction(const struct profile_frame *place,
					     const struct listing_options *options, struct buffer *out);

/* The call graphs of all rows. NULL if there are none to show. */
struct row_graphs *row_graphs_create(const struct sharing *sharing, const struct call_graph_options *options);
void row_graphs_destroy(struct row_graphs *graphs);
MUST_USE struct error *row_graphs_print(struct row_graphs *graphs, const struct line_row *row,
					struct piece *piece);
