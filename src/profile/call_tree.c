/* Nodes are first made in any order, as pairs of parent and label. A few linear passes then give them their places. */
#include "profile/call_tree.h"

#include "base/pages.h"
#include "base/parallel.h"

/* Rows and stacks lie all over memory, so loops ask for them this many turns early. */
enum { AHEAD = 8 };

struct grower {
	const struct profile *profile;
	const struct call_tree_plan *plan;
	/* By node. A parent comes before its children. */
	struct numbers parents, labels;
	VECTOR(bool) may_merge; /* several stacks can lead to it; otherwise it needs no search */
	struct hash_table children; /* of those that may merge */
	uint8_t *label_uses; /* by how many frames, up to 2 */
	uint32_t *node_of_stack; /* an index beyond the current head's holds for that head */
	struct numbers pending;
};

static uint32_t label_of(const struct grower *grower, uint32_t stack)
{
	uint32_t frame = grower->profile->stacks.items[stack].frame;

	return grower->plan->labels ? grower->plan->labels[frame] : frame;
}

static uint32_t add_node(struct grower *grower, uint32_t parent, uint32_t label, bool may_merge)
{
	VECTOR_PUSH(&grower->parents, parent);
	VECTOR_PUSH(&grower->labels, label);
	VECTOR_PUSH(&grower->may_merge, may_merge);
	return (uint32_t)grower->parents.count - 1;
}

static inline uint32_t child_of(struct grower *grower, uint32_t parent, uint32_t label)
{
	if (!grower->may_merge.items[parent] && grower->label_uses[label] < 2)
		return add_node(grower, parent, label, false);
	uint64_t key = (uint64_t)parent << 32 | (label ^ parent * 0x9e3779b1U);
	uintptr_t child = (uintptr_t)hash_table_get(&grower->children, key);

	if (!child)
		hash_table_add(&grower->children, key,
			       (void *)(child = add_node(grower, parent, label, true)));
	return (uint32_t)child;
}

/* `first` is the lowest index that the nodes made for this head can have. */
static uint32_t node_of_stack(struct grower *grower, uint32_t head, uint32_t first, uint32_t stack)
{
	const struct profile_stack *stacks = grower->profile->stacks.items;

	for (; stack && grower->node_of_stack[stack] < first; stack = stacks[stack].caller)
		VECTOR_PUSH(&grower->pending, stack);
	uint32_t node = stack ? grower->node_of_stack[stack] : head;

	while (grower->pending.count) {
		stack = grower->pending.items[--grower->pending.count];
		grower->node_of_stack[stack] = node = child_of(grower, node, label_of(grower, stack));
	}
	return node;
}

static inline void prefetch_stack(const struct grower *grower, uint32_t stack)
{
	prefetch_line(&grower->profile->stacks.items[stack]);
	prefetch_line(&grower->node_of_stack[stack]);
}

/* Head by head, so that one array can say where each stack is. Rows without a head come first. */
static void grow_from_outermost(struct grower *grower, uint32_t *ends)
{
	const struct profile *profile = grower->profile;
	uint32_t limit = grower->plan->label_limit;
	AUTO_FREE uint32_t *stacks = allocate_to_fill(profile->rows.count * sizeof(*stacks));

	for (size_t row = 0; row < profile->rows.count; row++)
		stacks[row] = profile->rows.items[row]->stack;
	for (size_t row = 0; row < profile->rows.count; row++)
		ends[row] = ends[row] == ROW_LEFT_OUT	 ? NO_BUCKET :
			    ends[row] == ROW_HAS_NO_HEAD ? 0 :
							   ends[row] + 1;
	AUTO_BUCKETS rows = buckets_of(ends, profile->rows.count, (size_t)limit + 1);

	/* A head may have the label of a frame beside it. */
	grower->may_merge.items[0] = rows.starts[1] && rows.starts[1] != rows.starts[limit + 1];
	for (uint32_t key = 0; key <= limit; key++) {
		if (rows.starts[key] == rows.starts[key + 1])
			continue;
		uint32_t head = !key			   ? 0 :
				grower->may_merge.items[0] ? child_of(grower, 0, key - 1) :
							     add_node(grower, 0, key - 1, false);
		uint32_t first = (uint32_t)grower->parents.count;

		for (uint32_t i = rows.starts[key]; i < rows.starts[key + 1]; i++) {
			if (i + AHEAD < rows.starts[key + 1])
				prefetch_stack(grower, stacks[rows.order[i + AHEAD]]);
			ends[rows.order[i]] = node_of_stack(grower, head, first, stacks[rows.order[i]]);
		}
	}
}

static void grow_from_innermost(struct grower *grower, uint32_t *ends)
{
	const struct profile *profile = grower->profile;

	grower->may_merge.items[0] = true;
	for (size_t row = 0; row < profile->rows.count; row++) {
		uint32_t node = 0;

		if (ends[row] == ROW_LEFT_OUT)
			continue;
		STACK_FOR_EACH (stack, profile, profile->rows.items[row]->stack)
			node = child_of(grower, node, label_of(grower, stack));
		ends[row] = ends[row] == ROW_HAS_NO_HEAD ? node : child_of(grower, node, ends[row]);
	}
}

/* Returns each node's place in the tree's array, and sets `sizes` and `depths`. Both are zeroed before, and the second serves as room meanwhile. */
static uint32_t *find_places(const struct grower *grower, uint32_t *sizes, uint32_t *depths)
{
	size_t count = grower->parents.count;
	const uint32_t *parents = grower->parents.items;
	uint32_t *places = allocate_to_fill(count * sizeof(*places));

	for (size_t node = count; node-- > 1;)
		sizes[parents[node]] += ++sizes[node];
	sizes[0]++;
	/* Most nodes are only children, and need no sorting. */
	for (size_t node = 0; node < count; node++)
		places[node] = node && sizes[parents[node]] > sizes[node] + 1 ? grower->labels.items[node] :
										NO_BUCKET;
	AUTO_BUCKETS siblings = buckets_of(places, count, grower->plan->label_limit);
	uint32_t *filled = depths;

	memset(places, 0, count * sizeof(*places));
	for (size_t i = 0; i < siblings.starts[grower->plan->label_limit]; i++) {
		uint32_t node = siblings.order[i];

		places[node] = filled[parents[node]];
		filled[parents[node]] += sizes[node];
	}
	depths[0] = 0;
	for (size_t node = 1; node < count; node++) {
		places[node] += places[parents[node]] + 1;
		depths[node] = depths[parents[node]] + 1;
	}
	return places;
}

/* The array is filled in equal parts, one for each thread. */
struct layout {
	struct call_tree *tree;
	const struct grower *grower;
	const uint32_t *sizes, *places, *depths; /* by node, in the order of their making */
	size_t part_size;
	struct numbers *
		unfinished; /* by part, from the last place on: those whose totals have not reached their parents */
};

static void write_nodes(void *context, size_t part)
{
	const struct layout *layout = context;
	const uint32_t *parents = layout->grower->parents.items, *labels = layout->grower->labels.items;
	size_t end = MINIMUM((part + 1) * layout->part_size, layout->tree->nodes.count);

	for (size_t node = part * layout->part_size; node < end; node++) {
		uint32_t place = layout->places[node];

		layout->tree->nodes.items[place] =
			(struct call_node){ labels[node], layout->depths[node],
					    place - layout->places[parents[node]], layout->sizes[node] };
	}
}

static void add_up_part(void *context, size_t part)
{
	const struct layout *layout = context;
	const struct profile *profile = layout->grower->profile;
	struct call_node *nodes = layout->tree->nodes.items;
	size_t first = part * layout->part_size,
	       end = MINIMUM(first + layout->part_size, layout->tree->nodes.count);

	for (size_t row = 0; row < profile->rows.count; row++)
		if (layout->tree->ends[row] >= first && layout->tree->ends[row] < end)
			tally_add(&nodes[layout->tree->ends[row]].self, profile->rows.items[row]->tally);
	for (size_t place = end; place-- > first;) {
		struct call_node *node = &nodes[place];

		tally_add(&node->total, node->self);
		if (place + node->size > end || place - node->up < first)
			VECTOR_PUSH(&layout->unfinished[part], (uint32_t)place);
		else if (node->up)
			tally_add(&(node - node->up)->total, node->total);
	}
}

static void lay_out(struct call_tree *tree, const struct grower *grower)
{
	enum { WORTH_A_THREAD = 16384 };
	const struct profile *profile = grower->profile;
	size_t count = tree->nodes.count = tree->nodes.capacity = grower->parents.count;
	unsigned parts = (unsigned)MINIMUM((size_t)(profile->jobs ?: 1), count / WORTH_A_THREAD + 1);
	AUTO_FREE uint32_t *sizes = allocate_touched(count * sizeof(*sizes)),
			   *depths = allocate_touched(count * sizeof(*depths));
	AUTO_FREE uint32_t *places = find_places(grower, sizes, depths);
	AUTO_FREE struct numbers *unfinished = NEW_ARRAY(struct numbers, parts);
	struct layout layout = {
		tree, grower, sizes, places, depths, (count + parts - 1) / parts, unfinished
	};
	struct call_node *nodes = tree->nodes.items = allocate_to_fill(count * sizeof(*nodes));

	for (size_t row = 0; row < profile->rows.count; row++)
		if (tree->ends[row] != NO_BUCKET)
			tree->ends[row] = places[tree->ends[row]];
	parallel_for(parts, parts, write_nodes, &layout);
	parallel_for(parts, parts, add_up_part, &layout);
	while (parts--) {
		VECTOR_FOR_EACH (place, &unfinished[parts])
			if (*place)
				tally_add(&nodes[*place - nodes[*place].up].total, nodes[*place].total);
		VECTOR_DEINIT(&unfinished[parts]);
	}
}

void call_tree_init(struct call_tree *tree, const struct profile *profile, const struct call_tree_plan *plan)
{
	AUTO_FREE uint8_t *label_uses = NEW_ARRAY(uint8_t, plan->label_limit);
	AUTO_FREE uint32_t *nodes = allocate_touched(profile->stacks.count * sizeof(*nodes));
	struct grower grower = { profile, plan, .label_uses = label_uses, .node_of_stack = nodes };

	*tree = (struct call_tree){ .ends = allocate(profile->rows.count * sizeof(uint32_t)) };
	for (size_t row = 0; row < profile->rows.count; row++)
		tree->ends[row] = plan->heads ? plan->heads[row] : ROW_HAS_NO_HEAD;
	for (size_t frame = 0; plan->labels && frame < profile->frames.count; frame++)
		label_uses[plan->labels[frame]] += label_uses[plan->labels[frame]] < 2;
	VECTOR_RESERVE(&grower.parents, profile->stacks.count);
	VECTOR_RESERVE(&grower.labels, profile->stacks.count);
	add_node(&grower, 0, 0, false);
	(plan->is_reversed ? grow_from_innermost : grow_from_outermost)(&grower, tree->ends);
	hash_table_deinit(&grower.children);
	lay_out(tree, &grower);
	VECTOR_DEINIT(&grower.parents);
	VECTOR_DEINIT(&grower.labels);
	VECTOR_DEINIT(&grower.may_merge);
	VECTOR_DEINIT(&grower.pending);
}

void call_tree_deinit(struct call_tree *tree)
{
	VECTOR_DEINIT(&tree->nodes);
	free(TAKE(tree->ends));
}
