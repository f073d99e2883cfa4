#include "analysis/comparison/flame_change.h"

#include <math.h>

#include "analysis/comparison/binary_pairing.h"

struct wanted_node {
	const struct flame_tree *tree;
	const struct call_node *parent;
	struct profile_frame label;
	const char *binary;
};

static uint64_t hash_node(const struct call_node *parent, const struct profile_frame *label)
{
	return hash_bytes((uintptr_t)parent, label->name, strlen(label->name));
}

/* Folded stacks do not say which binary a function is in. */
static bool node_matches(const void *node, const void *wanted_node)
{
	const struct wanted_node *wanted = wanted_node;
	const struct profile_frame *label = flame_label(wanted->tree, node);

	if (call_node_parent(node) != wanted->parent || !text_equal(label->name, wanted->label.name))
		return false;
	if (!*flame_binary_of(label) != !*wanted->binary)
		return true;
	return text_equal(flame_binary_of(label), wanted->binary) &&
	       label->is_inlined == wanted->label.is_inlined;
}

static void add_code(struct sampled_code *code, const struct flame_tree *tree)
{
	VECTOR_FOR_EACH (node, &tree->calls.nodes) {
		const struct profile_frame *label = flame_label(tree, node);

		if (*flame_binary_of(label))
			sampled_code_add(code, flame_binary_of(label),
					 *label->name == '[' ? NULL : label->name, node->self.weight);
	}
}

/* Sets the earlier node for each later one, or leaves it NULL. */
static void pair_nodes(const struct flame_tree *before, const struct flame_tree *after,
		       const struct call_node **earlier)
{
	AUTO_SAMPLED_CODE code_before = { 0 };
	AUTO_SAMPLED_CODE code_after = { 0 };
	struct binary_aliases aliases = { 0 };
	struct hash_table nodes = { 0 };

	add_code(&code_before, before);
	add_code(&code_after, after);
	binary_aliases_find(&aliases, &code_before, &code_after);
	VECTOR_FOR_EACH (node, &before->calls.nodes)
		hash_table_add(&nodes, hash_node(call_node_parent(node), flame_label(before, node)), node);
	earlier[0] = flame_root(before);
	for (size_t i = 1; i < after->calls.nodes.count; i++) {
		const struct call_node *node = flame_root(after) + i;
		struct wanted_node wanted = { before, earlier[i - node->up], *flame_label(after, node) };

		wanted.binary = binary_aliases_apply(&aliases, flame_binary_of(&wanted.label));
		if (wanted.label.kind == FRAME_THREAD)
			wanted.label.name = binary_aliases_apply_to_thread(&aliases, wanted.label.name);
		if (wanted.parent)
			earlier[i] = hash_table_find(&nodes, hash_node(wanted.parent, &wanted.label),
						     node_matches, &wanted);
	}
	hash_table_deinit(&nodes);
	VECTOR_DEINIT(&aliases);
}

void flame_change_init(struct flame_change *change, const struct flame_tree *before,
		       const struct flame_tree *after)
{
	const struct call_node *old = flame_root(before), *new = flame_root(after);
	AUTO_FREE const struct call_node **earlier = NEW_ARRAY(const struct call_node *, new->size);
	AUTO_FREE bool *is_kept = NEW_ARRAY(bool, old->size);
	double total = (double)old->total.weight;

	*change = (struct flame_change){ .shares_before = NEW_ARRAY(double, new->size),
					 .samples_before = old->total.samples };
	pair_nodes(before, after, earlier);
	for (size_t i = 0; i < new->size; i++) {
		if (earlier[i]) {
			change->shares_before[i] = (double)earlier[i]->total.weight / total;
			is_kept[earlier[i] - old] = true;
		}
		change->largest = fmax(change->largest, fabs(flame_change_of(change, after, &new[i])));
	}
	for (size_t i = 0; i < old->size; i++)
		change->share_gone += is_kept[i] ? 0 : (double)old[i].self.weight / total;
}

void flame_change_deinit(struct flame_change *change)
{
	free(change->shares_before);
}
