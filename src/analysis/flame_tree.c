#include "analysis/flame_tree.h"

#include "analysis/profile/wall_time.h"
#include "base/text.h"

void flame_tree_deinit(struct flame_tree *tree)
{
	VECTOR_DEINIT(&tree->labels);
	VECTOR_DEINIT(&tree->nodes);
	hash_table_deinit(&tree->label_index);
	hash_table_deinit(&tree->node_index);
	string_pool_deinit(&tree->strings);
	arena_deinit(&tree->arena);
}

static bool same_label(const void *value, const void *wanted)
{
	const struct flame_label *a = value, *b = wanted;

	return a->name == b->name && a->binary == b->binary && a->kind == b->kind;
}

static const struct flame_label *label_for(struct flame_tree *tree, const char *name, const char *binary,
					   enum flame_kind kind)
{
	struct flame_label wanted = {
		.name = string_pool_add_string(&tree->strings, name),
		.binary = string_pool_add_string(&tree->strings, binary ? path_base_name(binary) : ""),
		.kind = kind,
		.number = (uint32_t)tree->labels.count,
	};
	uint64_t key = hash_pointer(hash_pointer(kind, wanted.name), wanted.binary);
	struct flame_label *label = hash_table_find(&tree->label_index, key, same_label, &wanted);

	if (!label) {
		label = arena_copy(&tree->arena, &wanted, sizeof(wanted));
		VECTOR_PUSH(&tree->labels, label);
		hash_table_add(&tree->label_index, key, label);
	}
	return label;
}

static const struct flame_label *label_of_frame(struct flame_tree *tree, const struct profile *profile,
						const struct profile_frame *frame)
{
	AUTO_BUFFER name = { 0 };
	enum flame_kind kind = FLAME_USER;

	if (!frame->name && frame->binary && *frame->binary == '[')
		buffer_add_string(&name, frame->binary);
	else
		profile_describe_frame(profile, frame, &name);
	if (frame->kind == CODE_KERNEL)
		kind = FLAME_KERNEL;
	else if (frame->kind == CODE_JIT)
		kind = FLAME_JIT;
	else if (frame->is_inlined)
		kind = FLAME_INLINED;
	else if (frame->name && text_equal(frame->name, WAITING_FRAME_NAME))
		kind = FLAME_WAITING;
	else if (!frame->name || *frame->name == '[')
		kind = FLAME_UNKNOWN;
	/* A JIT's map is named after the process, which would keep equal functions apart. */
	return label_for(tree, buffer_string(&name), kind == FLAME_JIT ? NULL : frame->binary, kind);
}

static struct flame_node *add_node(struct flame_tree *tree, struct flame_node *parent,
				   const struct flame_label *label)
{
	struct flame_node *node = ARENA_NEW(&tree->arena, struct flame_node);

	node->label = label;
	node->parent = parent;
	node->depth = parent ? parent->depth + 1 : 0;
	node->number = (uint32_t)tree->nodes.count;
	VECTOR_PUSH(&tree->nodes, node);
	return node;
}

static struct flame_node *child_of(struct flame_tree *tree, struct flame_node *parent,
				   const struct flame_label *label)
{
	uint64_t key = (uint64_t)parent->number << 32 | (label->number ^ parent->number * 0x9e3779b1U);
	struct flame_node *child = hash_table_get(&tree->node_index, key);

	if (!child) {
		child = add_node(tree, parent, label);
		hash_table_add(&tree->node_index, key, child);
	}
	return child;
}

static void add_root(struct flame_tree *tree)
{
	if (!tree->root)
		tree->root = add_node(tree, NULL, label_for(tree, "all", NULL, FLAME_THREAD));
}

/* Takes every event if `event` is NULL. `ends` may be NULL. */
static void add_entries(struct flame_tree *tree, const struct profile *profile,
			const struct profile_event *event, bool reverse, struct hash_table *ends)
{
	AUTO_FREE const struct flame_label **labels =
		NEW_ARRAY(const struct flame_label *, profile->frames.count);

	add_root(tree);
	for (size_t i = 0; i < profile->frames.count; i++)
		labels[i] = label_of_frame(tree, profile, profile->frames.items[i]);
	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = profile->entries.items[i];
		const struct profile_stack *stack = entry->stack;
		const char *comm = entry->thread->comm;
		struct flame_node *node = tree->root;

		if (event && entry->event != event)
			continue;
		if (comm && !reverse)
			node = child_of(tree, node, label_for(tree, comm, NULL, FLAME_THREAD));
		for (uint32_t level = 0; level < stack->depth; level++)
			node = child_of(
				tree, node,
				labels[stack->frames[reverse ? stack->depth - 1 - level : level]->number]);
		if (comm && reverse)
			node = child_of(tree, node, label_for(tree, comm, NULL, FLAME_THREAD));
		tally_add(&node->self, entry->tally);
		if (ends)
			hash_table_add(ends, (uintptr_t)entry, node);
	}
}

void flame_tree_add_profile(struct flame_tree *tree, const struct profile *profile,
			    const struct profile_event *event, bool reverse)
{
	add_entries(tree, profile, event, reverse, NULL);
}

void flame_tree_add_all_events(struct flame_tree *tree, const struct profile *profile,
			       struct hash_table *ends)
{
	add_entries(tree, profile, NULL, false, ends);
}

static int compare_siblings(const void *left, const void *right)
{
	const struct flame_label *a = (*(struct flame_node *const *)left)->label;
	const struct flame_label *b = (*(struct flame_node *const *)right)->label;

	return strcmp(a->name, b->name) ?: strcmp(a->binary, b->binary) ?: COMPARE(a->kind, b->kind);
}

static void place_children(struct flame_node *parent, struct flame_node **children)
{
	struct flame_node **link = &parent->first_child;
	struct tally left = { .weight = parent->start };
	size_t count = 0;

	for (struct flame_node *child = parent->first_child; child; child = child->next_sibling)
		children[count++] = child;
	if (count > 1)
		qsort(children, count, sizeof(*children), compare_siblings);
	for (size_t i = 0; i < count; i++) {
		*link = children[i];
		link = &children[i]->next_sibling;
		children[i]->start = left.weight;
		tally_add(&left, children[i]->total);
	}
	*link = NULL;
}

void flame_tree_lay_out(struct flame_tree *tree)
{
	add_root(tree);
	AUTO_FREE struct flame_node **children = NEW_ARRAY(struct flame_node *, tree->labels.count);

	VECTOR_FOR_EACH (node, &tree->nodes) {
		(*node)->total = (*node)->self;
		(*node)->first_child = NULL;
	}
	for (size_t i = tree->nodes.count - 1; i > 0; i--) {
		struct flame_node *node = tree->nodes.items[i];

		tally_add(&node->parent->total, node->total);
		node->next_sibling = node->parent->first_child;
		node->parent->first_child = node;
	}
	VECTOR_FOR_EACH (node, &tree->nodes)
		place_children(*node, children);
}

static const struct flame_node *first_heavy(const struct flame_node *node, uint64_t least_weight)
{
	while (node && node->total.weight < least_weight)
		node = node->next_sibling;
	return node;
}

const struct flame_node *flame_node_next(const struct flame_node *node, uint64_t least_weight)
{
	const struct flame_node *next = first_heavy(node->first_child, least_weight);

	for (; !next && node; node = node->parent)
		next = first_heavy(node->next_sibling, least_weight);
	return next;
}

static int compare_weights(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

uint64_t flame_tree_weight_for(const struct flame_tree *tree, size_t most_nodes)
{
	if (tree->nodes.count <= most_nodes)
		return 1;
	AUTO_FREE uint64_t *weights = NEW_ARRAY(uint64_t, tree->nodes.count);

	for (size_t i = 0; i < tree->nodes.count; i++)
		weights[i] = tree->nodes.items[i]->total.weight;
	qsort(weights, tree->nodes.count, sizeof(*weights), compare_weights);
	return weights[most_nodes] + (weights[most_nodes] < UINT64_MAX);
}
