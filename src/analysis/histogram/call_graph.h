/* The stacks of one histogram entry, as a call tree. Branches below the threshold cost nothing. */
#pragma once

#include "analysis/histogram/histogram.h"
#include "profile/call_tree.h"

enum call_graph_style {
	CALL_GRAPH_NONE,
	CALL_GRAPH_TREE, /* shares of the total */
	CALL_GRAPH_FRACTAL, /* shares of the branch above */
	CALL_GRAPH_FLAT,
	CALL_GRAPH_FOLDED,
};

enum call_graph_key { CALLS_BY_FUNCTION, CALLS_BY_ADDRESS, CALLS_BY_SOURCE_LINE };
enum call_graph_value { CALL_VALUE_PERCENT, CALL_VALUE_PERIOD, CALL_VALUE_COUNT };

/* What -g says. */
struct call_graph_options {
	enum call_graph_style style;
	double threshold; /* in percent */
	uint64_t print_limit; /* 0 for none */
	enum call_order order;
	bool has_order; /* otherwise it follows --children */
	enum call_graph_key key;
	enum call_graph_value value;
	bool has_branches; /* the recorded branches continue each stack */
};

#define CALL_GRAPH_DEFAULTS ((struct call_graph_options){ .style = CALL_GRAPH_TREE, .threshold = 0.5 })

/* Changes what the text names, such as "fractal,2,callee". */
MUST_USE struct error *call_graph_options_parse(struct call_graph_options *options, const char *text);

/* The only child, if every stack goes on to it. Such a run of nodes is shown as one branch. */
static inline const struct call_node *call_node_continuation(const struct call_node *node)
{
	return call_node_has_one_child(node) && node[1].total.weight == node->total.weight &&
			       node[1].total.samples == node->total.samples ?
		       node + 1 :
		       NULL;
}

/* Makes the graphs of one histogram, which must keep stacks and outlive it. One for each thread. */
struct call_graph_builder *call_graph_builder_create(const struct histogram *histogram,
						     const struct call_graph_options *options);
void call_graph_builder_destroy(struct call_graph_builder *builder);

/* The threshold as a period; 0 in the fractal style, where it differs from branch to branch. */
uint64_t call_graph_least_period(const struct histogram *histogram, const struct call_graph_options *options);

/* False if the entry has no stacks or is too small. */
bool entry_has_call_graph(const struct histogram *histogram, const struct histogram_entry *entry,
			  uint64_t least_period);

/*
 * Returns the root, which is valid until the next call; or NULL if the entry has no graph. A node has the
 * children that reach the threshold, the largest first. Its label is a frame's number.
 */
const struct call_node *call_graph_build(struct call_graph_builder *builder,
					 const struct histogram_entry *entry);

static inline const struct profile_frame *call_graph_place(const struct histogram *histogram,
							   const struct call_node *node)
{
	return histogram->profile->frames.items[node->label];
}

/* The text for a node's place, pooled for as long as the builder lives. Escape it. */
const char *call_graph_label(struct call_graph_builder *builder, const struct profile_frame *place);
