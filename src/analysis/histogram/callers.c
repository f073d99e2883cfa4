/*
 * A function that is on a stack more than once counts once, where a walk in the call order first meets it. A
 * row's own entry takes the whole stack, and does not meet it again as a caller.
 */
#include "analysis/histogram/callers.h"

struct counter {
	struct callers *callers;
	struct entry_finder *finder;
	struct histogram *histogram;
	const struct call_node *nodes;
	uint32_t *heights; /* by node: the most frames that a stack has from it inwards */
	uint64_t *latencies; /* by node, of the stacks that pass through it; or NULL */
	/* Of the node below the root that is being gone through. */
	uint32_t context, event;
};

static void summarise_subtrees(struct counter *counter)
{
	struct callers *callers = counter->callers;
	const uint32_t *starts = callers->rows.starts;
	size_t count = callers->tree.nodes.count;

	callers->first_rows =
		memset(allocate_to_fill(count * sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
	for (size_t node = count; node-- > 1;) {
		size_t parent = node - counter->nodes[node].up;
		uint32_t *first = &callers->first_rows[node], height = ++counter->heights[node];

		if (starts[node] < starts[node + 1])
			*first = MINIMUM(*first, callers->rows.order[starts[node]]);
		callers->first_rows[parent] = MINIMUM(callers->first_rows[parent], *first);
		counter->heights[parent] = MAXIMUM(counter->heights[parent], height);
	}
}

static uint64_t *add_up_latencies(const struct call_tree *tree, const struct profile *profile)
{
	uint64_t *latencies = NEW_ARRAY(uint64_t, tree->nodes.count);

	for (size_t row = 0; row < profile->rows.count; row++)
		if (tree->ends[row] != NO_BUCKET)
			latencies[tree->ends[row]] += row_latency(profile, profile->rows.items[row]);
	for (size_t node = tree->nodes.count; node-- > 1;)
		latencies[node - tree->nodes.items[node].up] += latencies[node];
	return latencies;
}

static bool keeps_graph(const struct counter *counter)
{
	return counter->event == counter->histogram->stack_event;
}

static void add_call(struct counter *counter, struct histogram_entry *entry, uint32_t node, uint32_t length)
{
	counter->callers->next_call[node] = entry->calls;
	entry->calls = node;
	entry->longest_stack = MAXIMUM(entry->longest_stack, length);
}

/* A node is its entry's outermost call unless it lies in the subtree of the last one that was. */
static void count_outermost(struct counter *counter, uint32_t index)
{
	const struct call_node *node = &counter->nodes[index];
	struct histogram_entry *entry = entry_of(counter->finder, counter->context, node->label, true);

	if (!entry || index < entry->counted_until)
		return;
	entry->counted_until = index + node->size;
	tally_add(&entry->counts[counter->event].inclusive, node->total);
	if (counter->latencies)
		entry->counts[counter->event].inclusive_latency += counter->latencies[index];
	entry_offer_example(entry, counter->callers->first_rows[index],
			    counter->histogram->profile->frames.items[node->label],
			    node->depth - CONTEXT_DEPTH);
	if (keeps_graph(counter))
		add_call(counter, entry, index, counter->heights[index]);
}

/* Here `counted_until` is 1 more than the last row that counted, in the order of the nodes. */
static void count_innermost(struct counter *counter, uint32_t end, uint32_t position)
{
	uint32_t row = counter->callers->rows.order[position];
	const struct profile *profile = counter->histogram->profile;

	if (counter->callers->owners[row])
		counter->callers->owners[row]->counted_until = position + 1;
	for (uint32_t index = end; counter->nodes[index].depth > CONTEXT_DEPTH;
	     index -= counter->nodes[index].up) {
		const struct call_node *node = &counter->nodes[index];
		struct histogram_entry *entry =
			entry_of(counter->finder, counter->context, node->label, true);
		struct passage *passage = &counter->callers->passages[index];

		if (!entry || entry->counted_until == position + 1)
			continue;
		entry->counted_until = position + 1;
		entry_counts_include(&entry->counts[counter->event], profile, profile->rows.items[row]);
		entry_offer_example(entry, row, profile->frames.items[node->label],
				    counter->nodes[end].depth - node->depth + 1);
		if (!keeps_graph(counter))
			continue;
		if (!passage->tally.samples && !passage->tally.weight) {
			add_call(counter, entry, index, node->depth - CONTEXT_DEPTH);
			passage->first_row = row;
		}
		passage->first_row = MINIMUM(passage->first_row, row);
		tally_add(&passage->tally, profile->rows.items[row]->tally);
	}
}

static void count_own_row(struct counter *counter, uint32_t node, uint32_t row, bool was_counted)
{
	struct histogram_entry *entry = counter->callers->owners[row];

	if (!was_counted)
		entry_counts_include(&entry->counts[counter->event], counter->histogram->profile,
				     counter->histogram->profile->rows.items[row]);
	if (!keeps_graph(counter))
		return;
	counter->callers->next_own_row[row] = entry->own_rows;
	entry->own_rows = row;
	entry->longest_stack = MAXIMUM(entry->longest_stack, counter->nodes[node].depth - CONTEXT_DEPTH);
}

static void count_node(struct counter *counter, uint32_t node)
{
	const struct callers *callers = counter->callers;
	bool counts_outermost = counter->histogram->options.layout->has_children && !callers->passages;

	if (counts_outermost)
		count_outermost(counter, node);
	for (uint32_t position = callers->rows.starts[node]; position < callers->rows.starts[node + 1];
	     position++) {
		uint32_t row = callers->rows.order[position];

		if (callers->owners[row])
			count_own_row(counter, node, row,
				      counts_outermost && node < callers->owners[row]->counted_until);
		if (callers->passages)
			count_innermost(counter, node, position);
	}
}

/* Entries lie all over memory. */
static inline void prefetch_entries(const struct counter *counter, uint32_t node)
{
	enum { AHEAD = 8 };
	const struct callers *callers = counter->callers;
	uint32_t position = callers->rows.starts[node];

	if (node + 2 * AHEAD >= callers->tree.nodes.count)
		return;
	const struct call_node *far = &counter->nodes[node + 2 * AHEAD],
			       *near = &counter->nodes[node + AHEAD];

	if (far->depth > CONTEXT_DEPTH)
		entry_prefetch_site(counter->finder, far->label);
	if (near->depth > CONTEXT_DEPTH)
		entry_prefetch(counter->finder->by_frame[2 * (size_t)near->label + true].entry);
	if (position == callers->rows.starts[node + 1] ||
	    position + AHEAD >= callers->rows.starts[callers->tree.nodes.count])
		return;
	prefetch_line(&callers->owners[callers->rows.order[position + AHEAD]]);
	prefetch_line(&callers->next_own_row[callers->rows.order[position + AHEAD]]);
	entry_prefetch(callers->owners[callers->rows.order[position + AHEAD / 2]]);
}

void callers_count(struct callers *callers, struct entry_finder *finder, const uint32_t *heads)
{
	struct histogram *histogram = finder->histogram;
	const struct profile *profile = histogram->profile;
	size_t events = histogram->events.count;
	size_t label_limit = MAXIMUM(profile->frames.count, finder->contexts.strings.count * events);

	call_tree_init(&callers->tree, profile,
		       &(struct call_tree_plan){ NULL, heads, (uint32_t)label_limit });
	size_t count = callers->tree.nodes.count;
	AUTO_FREE uint32_t *heights = allocate_touched(count * sizeof(*heights));
	AUTO_FREE uint64_t *latencies =
		histogram->options.layout->has_latency ? add_up_latencies(&callers->tree, profile) : NULL;
	struct counter counter = {
		callers, finder, histogram, callers->tree.nodes.items, heights, latencies
	};

	callers->rows = buckets_of(callers->tree.ends, profile->rows.count, count);
	callers->next_own_row = allocate(profile->rows.count * sizeof(uint32_t));
	callers->next_call = allocate_to_fill(count * sizeof(uint32_t));
	if (histogram->options.layout->has_children && histogram->options.call_order == CALLEE_FIRST)
		callers->passages = NEW_ARRAY(struct passage, count);
	summarise_subtrees(&counter);
	for (uint32_t node = 1; node < count; node++) {
		prefetch_entries(&counter, node);
		if (counter.nodes[node].depth > CONTEXT_DEPTH) {
			count_node(&counter, node);
		} else {
			counter.context = (uint32_t)(counter.nodes[node].label / events);
			counter.event = (uint32_t)(counter.nodes[node].label % events);
		}
	}
}

void callers_destroy(struct callers *callers)
{
	if (!callers)
		return;
	call_tree_deinit(&callers->tree);
	buckets_deinit(&callers->rows);
	free(callers->owners);
	free(callers->next_own_row);
	free(callers->first_rows);
	free(callers->next_call);
	free(callers->passages);
	free(callers);
}
