/* The stacks that reach a node form a list, which is dealt out to its children by their next place. */
#include "analysis/histogram/call_tree.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/histogram/source_keys.h"

enum { NO_WALK = UINT32_MAX };
/* The tree is built and printed by recursion. A record's call chain has at most 8,190 frames. */
enum { MOST_LEVELS = 10000 };

/* One stack, on its way down the tree. */
struct walk {
	const struct place *const *place;
	uint32_t remaining;
	uint32_t next; /* in its node's list */
	uint64_t samples, period;
};

struct branch {
	struct call_node node;
	uint32_t identity;
	uint32_t first_walk, last_walk;
	uint32_t position; /* among its siblings, in order of arrival */
};

struct call_tree_builder {
	const struct histogram *histogram;
	struct call_graph_options options;
	uint64_t least_period;
	struct arena *arena;
	VECTOR(struct walk) walks;
	VECTOR(struct branch) branches; /* a stack: the children of each node on the way down */
	uint32_t *branch_by_identity; /* one more than the index, while a list is dealt out */
	const char **labels; /* by place */
	struct string_pool texts;
};

static uint64_t period_at(double percent, uint64_t total, bool rounds_up)
{
	double period = (double)total * (percent / 100);

	return period >= 0x1p64 ? UINT64_MAX : (uint64_t)(rounds_up ? ceil(period) : period);
}

struct call_tree_builder *call_tree_builder_create(const struct histogram *histogram,
						   const struct call_graph_options *options)
{
	struct call_tree_builder *builder = NEW(struct call_tree_builder);
	uint64_t total = histogram_total(histogram, histogram->stack_event)->period;

	builder->histogram = histogram;
	builder->options = *options;
	if (options->style != CALL_GRAPH_FRACTAL)
		builder->least_period = period_at(options->threshold, total, false);
	builder->branch_by_identity = NEW_ARRAY(uint32_t, histogram->snapshot->place_count);
	builder->labels = NEW_ARRAY(const char *, histogram->snapshot->place_count);
	return builder;
}

void call_tree_builder_destroy(struct call_tree_builder *builder)
{
	if (!builder)
		return;
	VECTOR_DEINIT(&builder->walks);
	VECTOR_DEINIT(&builder->branches);
	string_pool_deinit(&builder->texts);
	free(builder->branch_by_identity);
	free(builder->labels);
	free(builder);
}

uint64_t call_tree_least_period(const struct call_tree_builder *builder)
{
	return builder->least_period;
}

const char *call_tree_label(struct call_tree_builder *builder, const struct place *place)
{
	const char **label = &builder->labels[place->number];
	AUTO_BUFFER text = { 0 };

	if (*label)
		return *label;
	if (place->name)
		buffer_add_string(&text, place->name);
	else
		buffer_printf(&text, "%#" PRIx64, place->address);
	if (place->symbol && builder->options.key != CALLS_BY_FUNCTION) {
		buffer_add_char(&text, ' ');
		if (!place_source_line(place, builder->histogram->options.context.shows_full_paths, &text))
			buffer_printf(&text, "+%" PRIu64, place->offset - place->symbol->start);
	}
	if (place->is_inlined)
		buffer_add_string(&text, " (inlined)");
	*label = string_pool_add(&builder->texts, text.data, text.size);
	return *label;
}

/* Below the snapshot's count of places. */
static inline uint32_t identity_of(struct call_tree_builder *builder, const struct place *place)
{
	if (LIKELY(builder->options.key == CALLS_BY_FUNCTION))
		return place->function;
	if (builder->options.key == CALLS_BY_ADDRESS)
		return place->number;
	return pooled_number(call_tree_label(builder, place));
}

/* Pushes a branch for each next place of the list's stacks, and counts those that end at the node. */
static void deal_out(struct call_tree_builder *builder, struct call_node *node, uint32_t first_walk)
{
	ptrdiff_t step = builder->histogram->options.call_order == CALLER_FIRST ? -1 : 1;

	for (uint32_t index = first_walk, next; index != NO_WALK; index = next) {
		struct walk *walk = &builder->walks.items[index];

		next = walk->next;
		if (!walk->remaining) {
			node->own_samples += walk->samples;
			node->own_period += walk->period;
			continue;
		}
		uint32_t identity = identity_of(builder, *walk->place);
		uint32_t *slot = &builder->branch_by_identity[identity];

		if (!*slot) {
			*slot = (uint32_t)builder->branches.count + 1;
			VECTOR_PUSH(&builder->branches,
				    (struct branch){ { *walk->place }, identity, index, index, *slot });
		}
		struct branch *branch = &builder->branches.items[*slot - 1];

		builder->walks.items[branch->last_walk].next = index;
		branch->last_walk = index;
		branch->node.samples += walk->samples;
		branch->node.period += walk->period;
		walk->next = NO_WALK;
		if (--walk->remaining)
			walk->place += step;
	}
}

static int compare_branches(const void *first, const void *second)
{
	const struct branch *a = first, *b = second;

	return a->node.period != b->node.period ? COMPARE(b->node.period, a->node.period) :
						  COMPARE(a->position, b->position);
}

static void grow(struct call_tree_builder *builder, struct call_node *node, uint32_t first_walk)
{
	size_t base = builder->branches.count, end = base;
	uint64_t least = builder->least_period;

	deal_out(builder, node, first_walk);
	if (builder->options.style == CALL_GRAPH_FRACTAL)
		least = period_at(builder->options.threshold, node->period - node->own_period, true);
	for (size_t i = base; i < builder->branches.count; i++) {
		struct branch branch = builder->branches.items[i];

		builder->branch_by_identity[branch.identity] = 0;
		if (branch.node.period >= least)
			builder->branches.items[end++] = branch;
	}
	builder->branches.count = end;
	node->child_count = (uint32_t)(end - base);
	if (!node->child_count)
		return;
	qsort(builder->branches.items + base, node->child_count, sizeof(struct branch), compare_branches);
	node->children = ARENA_NEW_ARRAY(builder->arena, struct call_node, node->child_count);
	for (uint32_t i = 0; i < node->child_count; i++) {
		node->children[i] = builder->branches.items[base + i].node;
		grow(builder, &node->children[i], builder->branches.items[base + i].first_walk);
	}
	builder->branches.count = base;
}

const struct call_node *call_tree_build(struct call_tree_builder *builder,
					const struct histogram_entry *entry, struct arena *arena)
{
	const struct histogram *histogram = builder->histogram;

	if (!entry->stacks.count ||
	    entry->counts[histogram->stack_event].inclusive_period < builder->least_period)
		return NULL;
	struct call_node *root = ARENA_NEW(arena, struct call_node);

	builder->arena = arena;
	builder->walks.count = 0;
	VECTOR_FOR_EACH (share, &entry->stacks) {
		const struct counted_row *counted = &histogram->snapshot->rows.items[share->row];
		const struct call_path *path = counted->row->path;
		bool is_inward = histogram->options.call_order == CALLER_FIRST;
		uint32_t levels = is_inward ? share->first + 1 : path->count - share->first;

		root->samples += counted->counts.samples;
		root->period += counted->counts.period;
		VECTOR_PUSH(&builder->walks,
			    (struct walk){ &path->places[share->first],
					   MINIMUM(levels, (uint32_t)MOST_LEVELS),
					   (uint32_t)builder->walks.count + 1, counted->counts.samples,
					   counted->counts.period });
	}
	VECTOR_LAST(&builder->walks).next = NO_WALK;
	grow(builder, root, 0);
	return root;
}
