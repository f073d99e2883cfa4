#include "analysis/comparison/flame_change.h"

#include <math.h>

#include "analysis/comparison/binary_pairing.h"
#include "base/text.h"

struct wanted_node {
	const struct flame_node *parent;
	struct flame_label label;
};

static uint64_t hash_node(const struct flame_node *parent, const struct flame_label *label)
{
	return hash_bytes(parent->number, label->name, strlen(label->name));
}

/* Folded stacks do not say which binary a function is in. */
static bool node_matches(const void *value, const void *wanted_node)
{
	const struct flame_node *node = value;
	const struct flame_label *label = node->label;
	const struct wanted_node *wanted = wanted_node;

	if (node->parent != wanted->parent || !text_equal(label->name, wanted->label.name))
		return false;
	if (!*label->binary != !*wanted->label.binary)
		return true;
	return text_equal(label->binary, wanted->label.binary) &&
	       (label->kind == FLAME_INLINED) == (wanted->label.kind == FLAME_INLINED);
}

static void add_code(struct sampled_code *code, const struct flame_tree *tree)
{
	VECTOR_FOR_EACH (node, &tree->nodes) {
		const struct flame_label *label = (*node)->label;

		if (*label->binary)
			sampled_code_add(code, label->binary,
					 label->kind == FLAME_UNKNOWN ? NULL : label->name,
					 (*node)->self.weight);
	}
}

static const struct flame_node *find_earlier(const struct hash_table *nodes,
					     const struct binary_aliases *aliases,
					     const struct flame_node *parent, struct flame_label label)
{
	label.binary = binary_aliases_apply(aliases, label.binary);
	if (label.kind == FLAME_THREAD)
		label.name = binary_aliases_apply_to_thread(aliases, label.name);
	return hash_table_find(nodes, hash_node(parent, &label), node_matches,
			       &(struct wanted_node){ parent, label });
}

/* Sets the earlier node for each later one, or leaves it NULL. */
static void pair_nodes(const struct flame_tree *before, const struct flame_tree *after,
		       const struct flame_node **earlier)
{
	AUTO_SAMPLED_CODE code_before = { 0 };
	AUTO_SAMPLED_CODE code_after = { 0 };
	struct binary_aliases aliases = { 0 };
	struct hash_table nodes = { 0 };

	add_code(&code_before, before);
	add_code(&code_after, after);
	binary_aliases_find(&aliases, &code_before, &code_after);
	VECTOR_FOR_EACH (node, &before->nodes)
		if ((*node)->parent)
			hash_table_add(&nodes, hash_node((*node)->parent, (*node)->label), *node);
	earlier[after->root->number] = before->root;
	VECTOR_FOR_EACH (node, &after->nodes) {
		const struct flame_node *parent = (*node)->parent ? earlier[(*node)->parent->number] : NULL;

		if (parent)
			earlier[(*node)->number] = find_earlier(&nodes, &aliases, parent, *(*node)->label);
	}
	hash_table_deinit(&nodes);
	VECTOR_DEINIT(&aliases);
}

void flame_change_init(struct flame_change *change, const struct flame_tree *before,
		       const struct flame_tree *after)
{
	AUTO_FREE const struct flame_node **earlier =
		NEW_ARRAY(const struct flame_node *, after->nodes.count);
	AUTO_FREE bool *is_kept = NEW_ARRAY(bool, before->nodes.count);
	double total = (double)before->root->total.weight;

	*change = (struct flame_change){ .shares_before = NEW_ARRAY(double, after->nodes.count),
					 .samples_before = before->root->total.samples };
	pair_nodes(before, after, earlier);
	for (size_t i = 0; i < after->nodes.count; i++) {
		if (earlier[i]) {
			change->shares_before[i] = (double)earlier[i]->total.weight / total;
			is_kept[earlier[i]->number] = true;
		}
		change->largest =
			fmax(change->largest, fabs(flame_change_of(change, after, after->nodes.items[i])));
	}
	for (size_t i = 0; i < before->nodes.count; i++)
		change->share_gone += is_kept[i] ? 0 : (double)before->nodes.items[i]->self.weight / total;
}

void flame_change_deinit(struct flame_change *change)
{
	free(change->shares_before);
}
