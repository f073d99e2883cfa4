/* A call tree by names, with each thread's name above its stacks: a flame graph, for any medium. */
#pragma once

#include "profile/call_tree.h"
#include "profile/events.h"

struct flame_tree {
	struct call_tree calls;
	/*
	 * What the nodes' labels stand for, in order of name. Each has a name, a kind, `is_inlined`, and a binary
	 * as flame_binary_of gives it. Most are frames of the profile.
	 */
	VECTOR(const struct profile_frame *) labels;
	uint32_t *frame_labels; /* by number in the profile */

	struct arena arena; /* private */
};

struct flame_choice {
	uint32_t event; /* or NO_EVENT for all */
	const bool *kept_rows; /* by index; NULL for all */
	bool is_reversed; /* merges from the innermost function instead, and ends with the thread */
	bool keeps_mangled_names; /* Fortran's, which a profile has as perf prints them */
	bool joins_clones; /* with their function, as two builds differ in them */
};

void flame_tree_init(struct flame_tree *tree, const struct profile *profile, struct flame_choice choice);
/* Safe on a zeroed tree. */
void flame_tree_deinit(struct flame_tree *tree);
#define AUTO_FLAME_TREE CLEANUP(flame_tree_deinit) struct flame_tree

static inline const struct call_node *flame_root(const struct flame_tree *tree)
{
	return tree->calls.nodes.items;
}

static inline const struct profile_frame *flame_label(const struct flame_tree *tree,
						      const struct call_node *node)
{
	return tree->labels.items[node->label];
}

/* Without its folder, so that two builds line up. It is empty for JIT code, whose map is named after the process. */
static inline const char *flame_binary_of(const struct profile_frame *label)
{
	return label->binary_path && label->kind != FRAME_JIT ? path_base_name(label->binary_path) : "";
}

/* For each node the weight to the left of its box. A node's own weight lies right of its children. Free it. */
MUST_USE uint64_t *flame_tree_starts(const struct flame_tree *tree);
