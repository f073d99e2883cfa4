/* Each list is sorted after those that it refers to, by the indexes that they have then. */
#include "analysis/cluster/reduction.h"

typedef int item_comparison(const void *a, const void *b);

struct sorting {
	const char *items;
	size_t item_size;
	item_comparison *compare;
};

static int compare_indexes(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;

	return sorting->compare(sorting->items + *(const uint32_t *)left * sorting->item_size,
				sorting->items + *(const uint32_t *)right * sorting->item_size);
}

static uint32_t *sorted_indexes(const void *items, size_t count, size_t item_size, item_comparison *compare)
{
	uint32_t *indexes = NEW_ARRAY(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		indexes[i] = i;
	qsort_r(indexes, count, sizeof(*indexes), compare_indexes,
		&(struct sorting){ items, item_size, compare });
	return indexes;
}

/* Returns each item's new index by its old one. */
static uint32_t *sort_items(void *items, size_t count, size_t item_size, item_comparison *compare)
{
	AUTO_FREE uint32_t *old_indexes = sorted_indexes(items, count, item_size, compare);
	AUTO_FREE char *old_items = count ? copy_bytes(items, count * item_size) : NULL;
	uint32_t *new_indexes = NEW_ARRAY(uint32_t, count);

	for (uint32_t i = 0; i < count; i++) {
		memcpy((char *)items + i * item_size, old_items + old_indexes[i] * item_size, item_size);
		new_indexes[old_indexes[i]] = i;
	}
	return new_indexes;
}

#define SORT_ITEMS(vector, compare) \
	sort_items((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare)

static int compare_strings(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return a && b ? strcmp(a, b) : !b - !a;
}

static int compare_sources(const void *left, const void *right)
{
	return source_compare(left, right);
}

static int compare_keys(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return COMPARE(a[0], b[0]) ?: COMPARE(a[1], b[1]) ?: COMPARE(a[2], b[2]);
}

static void sort_strings(struct reduction *reduction)
{
	AUTO_FREE uint32_t *moved = SORT_ITEMS(&reduction->strings, compare_strings);

	VECTOR_FOR_EACH (event, &reduction->events)
		event->name = moved[event->name];
	VECTOR_FOR_EACH (source, &reduction->sources)
		source->host = moved[source->host];
	VECTOR_FOR_EACH (thread, &reduction->threads)
		thread->comm = moved[thread->comm];
	VECTOR_FOR_EACH (frame, &reduction->frames)
		*frame = (struct reduced_frame){ moved[frame->name], moved[frame->binary], frame->flags };
	VECTOR_FOR_EACH (function, &reduction->functions) {
		function->name = moved[function->name];
		function->binary = moved[function->binary];
	}
}

/* Depth first, and siblings by frame. Returns each node's new index by its old one. */
static uint32_t *sort_nodes(struct reduction *reduction)
{
	size_t count = reduction->nodes.count;
	struct reduced_node *nodes = reduction->nodes.items, *sorted = NEW_ARRAY(struct reduced_node, count);
	AUTO_FREE uint32_t *by_parent = sorted_indexes(nodes, count, sizeof(*nodes), compare_keys);
	AUTO_FREE uint32_t *subtree_sizes = NEW_ARRAY(uint32_t, count);
	uint32_t *moved = NEW_ARRAY(uint32_t, count), parent = ROOT_NODE, next = ROOT_NODE + 1;

	for (size_t i = count - 1; i > ROOT_NODE; i--)
		subtree_sizes[nodes[i].parent] += ++subtree_sizes[i];
	/* A parent has a lower index than its children, so it has its place before they get theirs. */
	for (size_t i = ROOT_NODE + 1; i < count; i++) {
		struct reduced_node node = nodes[by_parent[i]];

		if (node.parent != parent) {
			parent = node.parent;
			next = moved[parent] + 1;
		}
		node.parent = moved[parent];
		sorted[next] = node;
		moved[by_parent[i]] = next;
		next += subtree_sizes[by_parent[i]];
	}
	free(nodes);
	reduction->nodes.items = sorted;
	reduction->nodes.capacity = count;
	return moved;
}

void reduction_sort(struct reduction *reduction)
{
	sort_strings(reduction);
	AUTO_FREE uint32_t *sources = SORT_ITEMS(&reduction->sources, compare_sources);
	AUTO_FREE uint32_t *threads = SORT_ITEMS(&reduction->threads, compare_keys);
	AUTO_FREE uint32_t *frames = SORT_ITEMS(&reduction->frames, compare_keys);

	VECTOR_FOR_EACH (node, &reduction->nodes)
		if (node->depth)
			node->frame = frames[node->frame];
	AUTO_FREE uint32_t *nodes = sort_nodes(reduction);

	VECTOR_FOR_EACH (entry, &reduction->entries) {
		entry->thread = threads[entry->thread];
		entry->node = nodes[entry->node];
	}
	VECTOR_FOR_EACH (function, &reduction->functions) {
		function->self.slowest = sources[function->self.slowest];
		function->with_callees.slowest = sources[function->with_callees.slowest];
	}
	VECTOR_SORT(&reduction->entries, compare_keys);
	VECTOR_SORT(&reduction->functions, compare_keys);
}
