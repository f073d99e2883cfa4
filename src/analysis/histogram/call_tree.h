/* The stacks of one histogram entry, merged into a tree. Branches below the threshold cost nothing. */
#pragma once

#include "analysis/histogram/histogram.h"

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

struct call_node {
	const struct place *place; /* NULL in the root */
	uint64_t samples, period; /* of the stacks that pass through it */
	uint64_t own_samples, own_period; /* of those that end in it */
	struct call_node *children; /* that reach the threshold, the largest first */
	uint32_t child_count;
};

/* The only child, if every stack goes on to it. Such a run of nodes is shown as one branch. */
static inline const struct call_node *call_node_continuation(const struct call_node *node)
{
	const struct call_node *child = node->children;

	return node->child_count == 1 && child->period == node->period && child->samples == node->samples ?
		       child :
		       NULL;
}

/* Makes the trees of one histogram, which must keep stacks and outlive it. */
struct call_tree_builder *call_tree_builder_create(const struct histogram *histogram,
						   const struct call_graph_options *options);
void call_tree_builder_destroy(struct call_tree_builder *builder);

/* The threshold as a period; 0 in the fractal style, where it differs from branch to branch. */
uint64_t call_tree_least_period(const struct call_tree_builder *builder);

/* Returns the root, or NULL if the entry has no stacks or is too small. The nodes live in the arena. */
const struct call_node *call_tree_build(struct call_tree_builder *builder,
					const struct histogram_entry *entry, struct arena *arena);

/* The text for a node's place, pooled for as long as the builder lives. Escape it. */
const char *call_tree_label(struct call_tree_builder *builder, const struct place *place);
