#include "output/flame/boxes.h"

/* Rows are limited so that one runaway recursion cannot fill the file. */
enum { MOST_DRAWN_BOXES = 4000, MOST_STORED_BOXES = 100000, MOST_ROWS = 2000 };

/* Moves the weight of that rank, from the largest, to its place, with none smaller before it. */
static void select_rank(uint64_t *weights, size_t count, size_t rank)
{
	for (size_t low = 0, high = count, round = 0; high - low > 1; round++) {
		uint64_t pivot = weights[low + hash_combine(round, high) % (high - low)];
		size_t larger = low, equal;

		for (size_t i = low; i < high; i++) {
			uint64_t weight = weights[i];

			weights[i] = weights[larger];
			weights[larger] = weight;
			larger += weight > pivot;
		}
		equal = larger;
		for (size_t i = larger; i < high && rank >= larger; i++) {
			uint64_t weight = weights[i];

			weights[i] = weights[equal];
			weights[equal] = weight;
			equal += weight == pivot;
		}
		if (rank >= larger && rank < equal)
			return;
		*(rank < larger ? &high : &low) = equal;
	}
}

/* The least weight that leaves about that many boxes, but never so much that wide ones go. */
static uint64_t least_weight_for(uint64_t *weights, size_t *count, size_t most_boxes, uint64_t whole)
{
	if (*count <= most_boxes)
		return 1;
	select_rank(weights, *count, most_boxes);
	*count = most_boxes;
	return MINIMUM(weights[most_boxes], whole / 20) + 1;
}

void flame_boxes_init(struct flame_boxes *boxes, const struct flame_tree *tree, unsigned finest)
{
	const struct call_node *root = flame_root(tree);
	AUTO_FREE uint64_t *weights = allocate_to_fill(root->size * sizeof(uint64_t));
	uint64_t whole = root->total.weight, starts[MOST_ROWS + 1] = { 0 }; /* of the next box in each row */
	size_t count = root->size;

	for (size_t i = 0; i < count; i++)
		weights[i] = root[i].total.weight;
	uint64_t least_stored = least_weight_for(weights, &count, MOST_STORED_BOXES, whole);
	uint64_t least_drawn = least_weight_for(weights, &count, MOST_DRAWN_BOXES, whole);

	*boxes = (struct flame_boxes){ .is_complete = true };
	VECTOR_RESERVE(&boxes->stored, MINIMUM(root->size, (uint32_t)MOST_STORED_BOXES));
	for (const struct call_node *node = root; node < root + root->size;) {
		struct flame_box box = { node, starts[node->depth] };

		starts[node->depth] = add_saturating(box.start, node->total.weight);
		if (node->total.weight < least_stored || node->depth == MOST_ROWS) {
			boxes->is_complete &= !node->total.weight;
			node += node->size;
			continue;
		}
		starts[node->depth + 1] = box.start;
		renumber(&boxes->labels, node->label);
		VECTOR_PUSH(&boxes->stored, box);
		if (node->total.weight >= MAXIMUM(least_drawn, whole / finest)) {
			VECTOR_PUSH(&boxes->drawn, box);
			boxes->deepest_drawn = MAXIMUM(boxes->deepest_drawn, node->depth);
		}
		node++;
	}
}

void flame_boxes_deinit(struct flame_boxes *boxes)
{
	VECTOR_DEINIT(&boxes->drawn);
	VECTOR_DEINIT(&boxes->stored);
	renumbering_deinit(&boxes->labels);
}
