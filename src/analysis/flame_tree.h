/*
 * The layout of a flame graph, for any medium: stacks merged from the root, and each box's extent in
 * units of weight. The tree refers to no profile once it is built. A zeroed tree is empty.
 */
#pragma once

#include "analysis/profile/profile.h"

enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_JIT,
	FLAME_INLINED,
	FLAME_UNKNOWN,
	FLAME_THREAD,
	FLAME_WAITING,
	FLAME_KIND_COUNT
};

/* Boxes with one parent and one label are one box. The strings are pooled. */
struct flame_label {
	const char *name;
	const char *binary; /* without its folder, so that two builds line up; may be empty */
	enum flame_kind kind;
	uint32_t number; /* in `labels` */
};

struct flame_node {
	const struct flame_label *label;
	struct flame_node *parent; /* NULL at the root */
	struct flame_node *first_child, *next_sibling; /* in order of name */
	struct tally total, self;
	uint64_t start; /* the weight to the left of the box; `self` lies right of the children */
	uint32_t depth; /* 0 at the root */
	uint32_t number; /* in `nodes`; it never changes, so it can index tables on the side */
};

struct flame_tree {
	struct flame_node *root; /* "all"; NULL until something is added */
	VECTOR(struct flame_label *) labels;
	VECTOR(struct flame_node *) nodes; /* in order of arrival: a parent precedes its children */

	/* Private. */
	struct arena arena;
	struct string_pool strings;
	struct hash_table label_index, node_index;
};

void flame_tree_deinit(struct flame_tree *tree);
#define AUTO_FLAME_TREE CLEANUP(flame_tree_deinit) struct flame_tree

/*
 * Adds one event's stacks, each under its thread's name. `reverse` merges from the innermost
 * function instead, and ends with the thread. Several profiles may go into one tree.
 */
void flame_tree_add_profile(struct flame_tree *tree, const struct profile *profile,
			    const struct profile_event *event, bool reverse);

/* For those who weigh the boxes themselves: `ends` gets each entry's last node, under the entry's address. */
void flame_tree_add_all_events(struct flame_tree *tree, const struct profile *profile,
			       struct hash_table *ends);

/* Sets the children, `total` and `start` of every node. Call it after adding. */
void flame_tree_lay_out(struct flame_tree *tree);

/*
 * Walks the tree, parents first and left to right, without recursion. Boxes that weigh less than
 * `least_weight` are passed over. Returns NULL at the end.
 */
const struct flame_node *flame_node_next(const struct flame_node *node, uint64_t least_weight);

/* The lowest `least_weight`, from 1, that leaves at most `most_nodes` boxes. */
uint64_t flame_tree_weight_for(const struct flame_tree *tree, size_t most_nodes);
