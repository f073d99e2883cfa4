/*
 * The one call tree: stacks merged under a root. Flame graphs, folded stacks, the page, summaries and the call
 * graphs of a table are all this, with labels of their own choice.
 *
 * Nodes lie in one array, each before its descendants, so a subtree is a range of it.
 */
#pragma once

#include "base/buckets.h"
#include "profile/profile.h"

struct call_node {
	uint32_t label;
	uint32_t depth; /* 0 at the root */
	uint32_t up; /* how far back its parent lies; 0 at the root */
	uint32_t size; /* of its subtree, with itself */
	struct tally total, self; /* of the stacks that pass through it, and of those that end in it */
};

struct call_tree {
	VECTOR(struct call_node) nodes; /* the root first */
	uint32_t *ends; /* by index in the profile's rows: the node where it ends, or NO_BUCKET */
};

/* Values of `heads` beside labels. */
#define ROW_LEFT_OUT NO_BUCKET
#define ROW_HAS_NO_HEAD (NO_BUCKET - 1)

struct call_tree_plan {
	/* By frame. Siblings with one label merge, and are in order of label. NULL: the frames' numbers. */
	const uint32_t *labels;
	/* By row: the label of a node above its stack, such as its thread's. NULL: no row has one. */
	const uint32_t *heads;
	uint32_t label_limit; /* beyond all labels */
	bool is_reversed; /* merges from the innermost frame, and ends with the head */
};

void call_tree_init(struct call_tree *tree, const struct profile *profile, const struct call_tree_plan *plan);
void call_tree_deinit(struct call_tree *tree);
#define AUTO_CALL_TREE CLEANUP(call_tree_deinit) struct call_tree

/* NULL at the root. */
static inline const struct call_node *call_node_parent(const struct call_node *node)
{
	return node->up ? node - node->up : NULL;
}

#define CALL_NODE_FOR_EACH_CHILD(child, node)                                             \
	for (const struct call_node *child = (node) + 1; (child) < (node) + (node)->size; \
	     (child) += (child)->size)

static inline bool call_node_has_one_child(const struct call_node *node)
{
	return node->size > 1 && node[1].size == node->size - 1;
}

static inline bool call_node_holds(const struct call_node *node, const struct call_node *other)
{
	return other >= node && other < node + node->size;
}
