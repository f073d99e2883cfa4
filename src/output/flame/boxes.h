/* Which of a tree's nodes go into a picture of bounded size, and where they lie. */
#pragma once

#include "profile/flame_tree.h"

struct flame_box {
	const struct call_node *node;
	uint64_t start; /* the weight to its left */
};

/* Each list has parents first, and goes from left to right. */
struct flame_boxes {
	VECTOR(struct flame_box) drawn, stored;
	uint32_t deepest_drawn;
	bool is_complete; /* every node with a weight is stored */
	struct renumbering labels; /* of the stored ones */
};

/* Boxes are drawn down to a share of 1 / `finest`, or less far if there are too many. */
void flame_boxes_init(struct flame_boxes *boxes, const struct flame_tree *tree, unsigned finest);
void flame_boxes_deinit(struct flame_boxes *boxes);
