/*
 * A graph is grown by walks through the histogram's tree (callers.h). The walks that reach one of its nodes form
 * a list. Each takes a step, and they are dealt out to the node's children by where they have come. A walk
 * inwards stands for a whole subtree, so stacks that share a path cost one step, and none below the threshold.
 */
#include "analysis/histogram/call_graph.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/histogram/callers.h"
#include "analysis/histogram/source_keys.h"

/* The graph is built and printed by recursion. A record's call chain has at most 8,190 frames. */
enum { MOST_LEVELS = 10000 };

enum walk_kind {
	WALK_OUTWARDS,
	WALK_OWN_ROWS, /* inwards, with the entry's own rows */
	WALK_OTHER_ROWS, /* inwards, with all the rest */
};

struct walk {
	enum walk_kind kind;
	uint32_t node;
	uint32_t own_first, own_end; /* the entry's own rows in the node's subtree */
	uint32_t next; /* in its list */
	struct passage rows;
};

struct own_row {
	uint32_t node;
	struct passage row;
};

struct branch {
	struct passage rows;
	uint32_t frame, identity;
	uint32_t walks;
};

struct call_graph_builder {
	const struct histogram *histogram;
	const struct callers *callers;
	struct call_graph_options options;
	uint64_t least_period;
	const struct histogram_entry *entry;
	VECTOR(struct call_node) nodes;
	VECTOR(struct own_row) own; /* in order of node */
	VECTOR(struct walk) walks;
	VECTOR(struct branch) branches; /* a stack: the children of each node on the way down */
	uint32_t *identities; /* by frame, plus 1; or 0 */
	uint32_t *branch_by_identity; /* one more than the index, while a list is dealt out */
	const char **labels; /* by frame */
	struct string_pool texts;
};

static uint64_t period_at(double percent, uint64_t total, bool rounds_up)
{
	double period = (double)total * (percent / 100);

	return period >= 0x1p64 ? UINT64_MAX : (uint64_t)(rounds_up ? ceil(period) : period);
}

uint64_t call_graph_least_period(const struct histogram *histogram, const struct call_graph_options *options)
{
	uint64_t total = histogram_total(histogram, histogram->stack_event)->weight;

	return options->style == CALL_GRAPH_FRACTAL ? 0 : period_at(options->threshold, total, false);
}

bool entry_has_call_graph(const struct histogram *histogram, const struct histogram_entry *entry,
			  uint64_t least_period)
{
	return histogram->options.keeps_stacks && entry->longest_stack &&
	       entry->counts[histogram->stack_event].inclusive.weight >= least_period;
}

struct call_graph_builder *call_graph_builder_create(const struct histogram *histogram,
						     const struct call_graph_options *options)
{
	struct call_graph_builder *builder = NEW(struct call_graph_builder);
	const struct profile *profile = histogram->profile;

	*builder = (struct call_graph_builder){ histogram, histogram->callers, *options,
						call_graph_least_period(histogram, options) };
	builder->branch_by_identity =
		NEW_ARRAY(uint32_t, MAXIMUM(profile->frames.count, profile->function_limit));
	builder->identities = NEW_ARRAY(uint32_t, profile->frames.count);
	builder->labels = NEW_ARRAY(const char *, profile->frames.count);
	return builder;
}

void call_graph_builder_destroy(struct call_graph_builder *builder)
{
	if (!builder)
		return;
	VECTOR_DEINIT(&builder->nodes);
	VECTOR_DEINIT(&builder->own);
	VECTOR_DEINIT(&builder->walks);
	VECTOR_DEINIT(&builder->branches);
	string_pool_deinit(&builder->texts);
	free(builder->branch_by_identity);
	free(builder->identities);
	free(builder->labels);
	free(builder);
}

const char *call_graph_label(struct call_graph_builder *builder, const struct profile_frame *place)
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

static uint32_t find_identity(struct call_graph_builder *builder, const struct profile_frame *place)
{
	if (builder->options.key == CALLS_BY_FUNCTION)
		return place->function;
	if (builder->options.key == CALLS_BY_ADDRESS)
		return place->number;
	return pooled_number(call_graph_label(builder, place));
}

static inline uint32_t identity_of(struct call_graph_builder *builder, uint32_t frame)
{
	if (UNLIKELY(!builder->identities[frame]))
		builder->identities[frame] =
			find_identity(builder, builder->histogram->profile->frames.items[frame]) + 1;
	return builder->identities[frame] - 1;
}

static inline void passage_add(struct passage *sum, struct passage more)
{
	tally_add(&sum->tally, more.tally);
	sum->first_row = MINIMUM(sum->first_row, more.first_row);
}

/* Files a walk under the branch for its node. It takes the slot that `vacant` names, if that is still free. */
static ALWAYS_INLINE void deal(struct call_graph_builder *builder, struct walk walk, uint32_t *vacant)
{
	uint32_t frame = builder->callers->tree.nodes.items[walk.node].label;
	uint32_t identity = identity_of(builder, frame);
	uint32_t *slot = &builder->branch_by_identity[identity], index = *vacant;

	if (!*slot) {
		VECTOR_PUSH(&builder->branches,
			    (struct branch){ { .first_row = END_OF_LIST }, frame, identity, END_OF_LIST });
		*slot = (uint32_t)builder->branches.count;
	}
	struct branch *branch = &builder->branches.items[*slot - 1];

	if (walk.rows.first_row < branch->rows.first_row)
		branch->frame = frame;
	passage_add(&branch->rows, walk.rows);
	if (index == END_OF_LIST) {
		VECTOR_RESERVE(&builder->walks, builder->walks.count + 1);
		index = (uint32_t)builder->walks.count++;
	}
	walk.next = branch->walks;
	builder->walks.items[branch->walks = index] = walk;
	*vacant = END_OF_LIST;
}

/* A walk into the node's subtree, with the own rows there. They begin at `first` or later, and end before `end`. */
static ALWAYS_INLINE struct walk own_rows_in(const struct call_graph_builder *builder, uint32_t node,
					     uint32_t first, uint32_t end)
{
	const struct own_row *own = builder->own.items;
	uint32_t beyond = node + builder->callers->tree.nodes.items[node].size;

	while (first < end && own[first].node < node)
		first++;
	struct walk walk = { WALK_OWN_ROWS, node, first, first, .rows.first_row = END_OF_LIST };

	while (walk.own_end < end && own[walk.own_end].node < beyond)
		passage_add(&walk.rows, own[walk.own_end++].row);
	return walk;
}

/* Turns such a walk to the subtree's other rows, and deals it out if there are any. */
static ALWAYS_INLINE void deal_other_rows(struct call_graph_builder *builder, struct walk walk,
					  uint32_t *vacant)
{
	const struct callers *callers = builder->callers;
	const struct call_node *node = &callers->tree.nodes.items[walk.node];
	struct passage rest = { node->total, callers->first_rows[walk.node] };

	tally_subtract(&rest.tally, walk.rows.tally);
	if (rest.first_row == walk.rows.first_row) {
		rest.first_row = END_OF_LIST;
		for (uint32_t i = callers->rows.starts[walk.node];
		     i < callers->rows.starts[walk.node + node->size]; i++)
			if (callers->rows.order[i] < rest.first_row &&
			    callers->owners[callers->rows.order[i]] != builder->entry)
				rest.first_row = callers->rows.order[i];
	}
	walk.kind = WALK_OTHER_ROWS;
	walk.rows = rest;
	if (rest.first_row != END_OF_LIST)
		deal(builder, walk, vacant);
}

/* Looks along the children and up from the target in turn, since either way may be long. */
static const struct call_node *child_towards(const struct call_node *parent, const struct call_node *target)
{
	for (const struct call_node *child = parent + 1;; child += child->size, target -= target->up) {
		if (call_node_holds(child, target))
			return child;
		if (target - target->up == parent)
			return target;
	}
}

static ALWAYS_INLINE void take_step(struct call_graph_builder *builder, struct walk walk, uint32_t vacant)
{
	const struct call_node *nodes = builder->callers->tree.nodes.items, *node = &nodes[walk.node];
	struct walk part = { .own_end = walk.own_first };

	if (walk.kind == WALK_OUTWARDS) {
		walk.node -= node->up;
		if (node->depth > CONTEXT_DEPTH + 1)
			deal(builder, walk, &vacant);
	} else if (walk.kind == WALK_OTHER_ROWS) {
		CALL_NODE_FOR_EACH_CHILD (child, node) {
			part = own_rows_in(builder, (uint32_t)(child - nodes), part.own_end, walk.own_end);
			deal_other_rows(builder, part, &vacant);
		}
	} else {
		while (part.own_end < walk.own_end && builder->own.items[part.own_end].node == walk.node)
			part.own_end++;
		while (part.own_end < walk.own_end) {
			const struct call_node *child =
				child_towards(node, &nodes[builder->own.items[part.own_end].node]);

			part = own_rows_in(builder, (uint32_t)(child - nodes), part.own_end, walk.own_end);
			deal(builder, part, &vacant);
		}
	}
}

static inline void prefetch_step(const struct call_graph_builder *builder, const struct walk *walk)
{
	const struct call_node *node = &builder->callers->tree.nodes.items[walk->node];

	prefetch_line(&node->size);
	prefetch_line(&node[1].total);
	prefetch_line(&builder->callers->first_rows[walk->node + 1]);
	prefetch_line(&builder->walks.items[walk->next == END_OF_LIST ? 0 : walk->next]);
}

static int compare_branches(const void *first, const void *second)
{
	const struct branch *a = first, *b = second;

	return COMPARE(b->rows.tally.weight, a->rows.tally.weight) ?:
		       COMPARE(a->rows.first_row, b->rows.first_row);
}

/* Leaves those of the branches from `base` on that reach the threshold, in order. */
static void choose_branches(struct call_graph_builder *builder, struct call_node *node, size_t base)
{
	uint64_t least = builder->least_period;
	size_t end = base;

	for (size_t i = base; i < builder->branches.count; i++) {
		builder->branch_by_identity[builder->branches.items[i].identity] = 0;
		tally_subtract(&node->self, builder->branches.items[i].rows.tally);
	}
	if (builder->options.style == CALL_GRAPH_FRACTAL)
		least = period_at(builder->options.threshold, node->total.weight - node->self.weight, true);
	for (size_t i = base; i < builder->branches.count; i++)
		if (builder->branches.items[i].rows.tally.weight >= least)
			builder->branches.items[end++] = builder->branches.items[i];
	builder->branches.count = end;
	if (end - base > 1)
		qsort(builder->branches.items + base, end - base, sizeof(struct branch), compare_branches);
}

/* Makes nodes of the branches from `base` on, which are those of the last node. */
static void grow(struct call_graph_builder *builder, size_t base)
{
	size_t parent = builder->nodes.count - 1, walk_count = builder->walks.count;
	uint32_t depth = builder->nodes.items[parent].depth + 1;

	choose_branches(builder, &builder->nodes.items[parent], base);
	for (size_t i = base, end = builder->branches.count; i < end; i++) {
		struct branch branch = builder->branches.items[i];

		VECTOR_PUSH(&builder->nodes, (struct call_node){ branch.frame, depth,
								 (uint32_t)(builder->nodes.count - parent), 1,
								 branch.rows.tally, branch.rows.tally });
		for (uint32_t index = branch.walks, next; index != END_OF_LIST && depth < MOST_LEVELS;
		     index = next) {
			next = builder->walks.items[index].next;
			if (next != END_OF_LIST)
				prefetch_step(builder, &builder->walks.items[next]);
			take_step(builder, builder->walks.items[index], index);
		}
		grow(builder, end);
		builder->walks.count = walk_count;
	}
	builder->branches.count = base;
	builder->nodes.items[parent].size = (uint32_t)(builder->nodes.count - parent);
}

static void list_own_rows(struct call_graph_builder *builder)
{
	const struct callers *callers = builder->callers;
	size_t count = 0;

	for (uint32_t row = builder->entry->own_rows; row != END_OF_LIST; row = callers->next_own_row[row])
		count++;
	VECTOR_RESIZE(&builder->own, count);
	for (uint32_t row = builder->entry->own_rows; row != END_OF_LIST; row = callers->next_own_row[row])
		builder->own.items[--count] =
			(struct own_row){ callers->tree.ends[row],
					  { builder->histogram->profile->rows.items[row]->tally, row } };
}

static void begin_outwards(struct call_graph_builder *builder)
{
	const struct callers *callers = builder->callers;

	VECTOR_FOR_EACH (own, &builder->own)
		deal(builder, (struct walk){ WALK_OUTWARDS, own->node, .rows = own->row },
		     &(uint32_t){ END_OF_LIST });
	for (uint32_t node = builder->entry->calls; node != END_OF_LIST; node = callers->next_call[node])
		deal(builder, (struct walk){ WALK_OUTWARDS, node, .rows = callers->passages[node] },
		     &(uint32_t){ END_OF_LIST });
}

/* The entry's own rows show their whole stacks, and the others what it calls. */
static void begin_inwards(struct call_graph_builder *builder)
{
	const struct callers *callers = builder->callers;
	const struct call_node *nodes = callers->tree.nodes.items;
	uint32_t end = (uint32_t)builder->own.count, first = end;

	if (end) {
		uint32_t context =
			(uint32_t)(child_towards(nodes, &nodes[builder->own.items[0].node]) - nodes);

		take_step(builder, (struct walk){ WALK_OWN_ROWS, context, 0, end }, END_OF_LIST);
	}
	/* The calls come from the last node to the first. */
	for (uint32_t node = builder->entry->calls; node != END_OF_LIST; node = callers->next_call[node]) {
		if (callers->next_call[node] != END_OF_LIST) {
			prefetch_line(&nodes[callers->next_call[node]].size);
			prefetch_line(&callers->first_rows[callers->next_call[node]]);
		}
		while (first && builder->own.items[first - 1].node >= node)
			first--;
		deal_other_rows(builder, own_rows_in(builder, node, first, end), &(uint32_t){ END_OF_LIST });
	}
}

const struct call_node *call_graph_build(struct call_graph_builder *builder,
					 const struct histogram_entry *entry)
{
	struct tally total = { 0 };

	if (!entry_has_call_graph(builder->histogram, entry, builder->least_period))
		return NULL;
	builder->entry = entry;
	builder->nodes.count = builder->walks.count = 0;
	list_own_rows(builder);
	(builder->histogram->options.call_order == CALLER_FIRST ? begin_inwards : begin_outwards)(builder);
	VECTOR_FOR_EACH (branch, &builder->branches)
		tally_add(&total, branch->rows.tally);
	VECTOR_PUSH(&builder->nodes, (struct call_node){ .total = total, .self = total });
	grow(builder, 0);
	return builder->nodes.items;
}
