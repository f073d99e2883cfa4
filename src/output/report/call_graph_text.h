/* The call graph under a row of the report, in each of perf's styles. */
#pragma once

#include "analysis/histogram/call_graph.h"
#include "base/pieces.h"
#include "output/report/table.h"

/* The histogram and the style must outlive it. With `names_symbol_first`, the row begins the graph. */
struct call_graph_printer *call_graph_printer_create(const struct histogram *histogram,
						     const struct call_graph_options *options,
						     const struct table_style *style,
						     bool names_symbol_first);
void call_graph_printer_destroy(struct call_graph_printer *printer);

MUST_USE struct error *call_graph_print(struct call_graph_printer *printer,
					const struct histogram_entry *entry, struct piece *piece);
