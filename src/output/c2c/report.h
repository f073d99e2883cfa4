/* The report of `c2c`, as perf's tables with our verdict after them, or as JSON. */
#pragma once

#include "analysis/annotate/listing.h"
#include "analysis/c2c/verdict.h"
#include "analysis/histogram/call_graph.h"
#include "base/sink.h"

enum node_detail { NODES_AS_NUMBERS, NODES_WITH_SHARES, NODES_WITH_CPUS, NODE_DETAIL_LIMIT };

struct sharing_style {
	const char *grouping; /* the row keys as they were typed */
	enum node_detail nodes;
	bool is_only_statistics, shows_full_symbols, hides_source, has_double_lines;
	struct call_graph_options call_graph;
	const struct listing_options *disassembly; /* NULL if the verdict is to show no instructions */
};

MUST_USE struct error *sharing_write_text(const struct sharing *sharing, const struct sharing_style *style,
					  struct sink *sink);
MUST_USE struct error *sharing_write_json(const struct sharing *sharing, const struct sharing_style *style,
					  struct sink *sink);
