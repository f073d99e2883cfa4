/* How each box of one flame graph compares with the box at the same stack in an earlier one. */
#pragma once

#include "profile/flame_tree.h"

struct flame_change {
	double *shares_before; /* from 0 to 1, by the index of the later tree's node; 0 for a new stack */
	double largest; /* of the changes in share, without its sign */
	double share_gone; /* of the earlier weight, in stacks that the later tree lacks */
	uint64_t samples_before;
};

/* Both trees must weigh something. Renamed binaries pair up by their functions. */
void flame_change_init(struct flame_change *change, const struct flame_tree *before,
		       const struct flame_tree *after);
void flame_change_deinit(struct flame_change *change);

/* How much the share of one of the later tree's nodes grew. */
static inline double flame_change_of(const struct flame_change *change, const struct flame_tree *after,
				     const struct call_node *node)
{
	return (double)node->total.weight / (double)flame_root(after)->total.weight -
	       change->shares_before[node - flame_root(after)];
}
