#include "analysis/cluster/combiner.h"

/* Where the items of an added reduction are in the sum. */
struct translation {
	uint32_t *strings, *threads, *frames, *nodes;
	uint32_t first_source;
};

void combiner_init(struct combiner *combiner, bool keeps_thread_ids)
{
	*combiner = (struct combiner){ .keeps_thread_ids = keeps_thread_ids };
	VECTOR_PUSH(&combiner->sum.strings, NULL);
	VECTOR_PUSH(&combiner->sum.nodes, (struct reduced_node){ 0 });
}

static void forget_indexes(struct combiner *combiner)
{
	free(TAKE(combiner->threads.slots));
	free(TAKE(combiner->frames.slots));
	free(TAKE(combiner->nodes.slots));
	free(TAKE(combiner->entries.slots));
	free(TAKE(combiner->functions.slots));
	VECTOR_DEINIT(&combiner->hints);
}

void combiner_deinit(struct combiner *combiner)
{
	forget_indexes(combiner);
	reduction_deinit(&combiner->sum);
	string_pool_deinit(&combiner->strings);
	*combiner = (struct combiner){ 0 };
}

uint32_t combiner_string(struct combiner *combiner, const char *text)
{
	if (!text)
		return NO_STRING;
	const char *pooled = string_pool_add_string(&combiner->strings, text);
	uint32_t number = pooled_number(pooled) + 1;

	if (number == combiner->sum.strings.count)
		VECTOR_PUSH(&combiner->sum.strings, pooled);
	return number;
}

uint32_t combiner_thread(struct combiner *combiner, struct reduced_thread thread)
{
	if (!combiner->keeps_thread_ids)
		thread.pid = thread.tid = PROFILE_NO_ID;
	return KEY_INDEX_INTERN(&combiner->threads, &combiner->sum.threads, thread);
}

uint32_t combiner_frame(struct combiner *combiner, struct reduced_frame frame)
{
	return KEY_INDEX_INTERN(&combiner->frames, &combiner->sum.frames, frame);
}

uint32_t combiner_node(struct combiner *combiner, uint32_t parent, uint32_t frame)
{
	struct reduced_node node = { parent, frame, combiner->sum.nodes.items[parent].depth + 1 };

	return KEY_INDEX_INTERN(&combiner->nodes, &combiner->sum.nodes, node);
}

uint32_t combiner_function(struct combiner *combiner, uint32_t event, uint32_t name, uint32_t binary)
{
	struct reduced_function function = { event, name, binary };

	return KEY_INDEX_INTERN(&combiner->functions, &combiner->sum.functions, function);
}

static uint32_t find_entry(struct combiner *combiner, uint32_t event, uint32_t thread, uint32_t node)
{
	struct reduced_entry empty = { event, thread, node };

	return KEY_INDEX_INTERN(&combiner->entries, &combiner->sum.entries, empty);
}

void combiner_add_entry(struct combiner *combiner, struct reduced_entry entry)
{
	uint32_t index = find_entry(combiner, entry.event, entry.thread, entry.node);

	tally_add(&combiner->sum.entries.items[index].tally, entry.tally);
}

static bool have_same_events(const struct reduction *a, const struct reduction *b)
{
	if (a->events.count != b->events.count)
		return false;
	for (size_t i = 0; i < a->events.count; i++)
		if (!text_equal(reduction_event_name(a, i), reduction_event_name(b, i)))
			return false;
	return true;
}

static void add_events(struct reduction *sum, const struct reduction *more, const struct translation *to)
{
	for (size_t i = 0; i < more->events.count; i++) {
		const struct reduced_event *theirs = &more->events.items[i];

		if (i == sum->events.count)
			VECTOR_PUSH(&sum->events, *theirs);
		struct reduced_event *ours = &sum->events.items[i];

		ours->name = to->strings[theirs->name];
		ours->is_time |= theirs->is_time;
		ours->has_stacks |= theirs->has_stacks;
		ours->first_seen = MINIMUM(ours->first_seen, theirs->first_seen);
	}
}

static void add_sources(struct reduction *sum, const struct reduction *more, const struct translation *to)
{
	VECTOR_FOR_EACH (theirs, &more->sources) {
		struct reduced_source source = *theirs;

		source.host = to->strings[source.host];
		source.events =
			arena_copy(&sum->arena, source.events, more->events.count * sizeof(*source.events));
		VECTOR_PUSH(&sum->sources, source);
	}
}

static void add_nodes(struct combiner *combiner, const struct reduction *more, const struct translation *to)
{
	VECTOR_RESIZE(&combiner->hints, combiner->sum.nodes.count + more->nodes.count);
	for (size_t i = ROOT_NODE + 1; i < more->nodes.count; i++) {
		const struct reduced_node *node = &more->nodes.items[i];
		uint32_t parent = to->nodes[node->parent], frame = to->frames[node->frame];
		uint32_t *hint = &combiner->hints.items[to->nodes[i - 1]].next_node;
		const struct reduced_node *guess = &combiner->sum.nodes.items[*hint];

		if (*hint == ROOT_NODE || guess->parent != parent || guess->frame != frame)
			*hint = combiner_node(combiner, parent, frame);
		to->nodes[i] = *hint;
	}
}

static void add_entries(struct combiner *combiner, const struct reduction *more, const struct translation *to)
{
	VECTOR_FOR_EACH (entry, &more->entries) {
		uint32_t thread = to->threads[entry->thread], node = to->nodes[entry->node];
		uint32_t *hint = &combiner->hints.items[node].entry;
		const struct reduced_entry *guess =
			*hint < combiner->sum.entries.count ? &combiner->sum.entries.items[*hint] : NULL;

		if (!guess || guess->node != node || guess->thread != thread || guess->event != entry->event)
			*hint = find_entry(combiner, entry->event, thread, node);
		tally_add(&combiner->sum.entries.items[*hint].tally, entry->tally);
	}
}

static void add_stacks(struct combiner *combiner, const struct reduction *more, const struct translation *to)
{
	for (size_t i = 0; i < more->threads.count; i++) {
		struct reduced_thread thread = more->threads.items[i];

		thread.comm = to->strings[thread.comm];
		to->threads[i] = combiner_thread(combiner, thread);
	}
	for (size_t i = 0; i < more->frames.count; i++) {
		struct reduced_frame frame = more->frames.items[i];

		frame.name = to->strings[frame.name];
		frame.binary = to->strings[frame.binary];
		to->frames[i] = combiner_frame(combiner, frame);
	}
	add_nodes(combiner, more, to);
	add_entries(combiner, more, to);
}

static void add_moments(struct moments *ours, struct moments theirs, bool is_first,
			const struct reduced_source *sources, uint32_t first_source)
{
	theirs.slowest += first_source;
	if (is_first) {
		*ours = theirs;
		return;
	}
	if (theirs.most > ours->most ||
	    (theirs.most == ours->most &&
	     source_compare(&sources[theirs.slowest], &sources[ours->slowest]) < 0))
		ours->slowest = theirs.slowest;
	ours->sum = add_saturating(ours->sum, theirs.sum);
	ours->squares += theirs.squares;
	ours->least = MINIMUM(ours->least, theirs.least);
	ours->most = MAXIMUM(ours->most, theirs.most);
}

static void add_functions(struct combiner *combiner, const struct reduction *more,
			  const struct translation *to)
{
	const struct reduced_source *sources = combiner->sum.sources.items;

	VECTOR_FOR_EACH (theirs, &more->functions) {
		uint32_t index = combiner_function(combiner, theirs->event, to->strings[theirs->name],
						   to->strings[theirs->binary]);
		struct reduced_function *ours = &combiner->sum.functions.items[index];
		bool is_first = !ours->source_count;

		add_moments(&ours->self, theirs->self, is_first, sources, to->first_source);
		add_moments(&ours->with_callees, theirs->with_callees, is_first, sources, to->first_source);
		ours->source_count += theirs->source_count;
	}
}

bool combiner_add(struct combiner *combiner, const struct reduction *more)
{
	if (!more->sources.count)
		return true;
	if (combiner->sum.sources.count && !have_same_events(&combiner->sum, more))
		return false;
	AUTO_FREE uint32_t *strings = NEW_ARRAY(uint32_t, more->strings.count);
	AUTO_FREE uint32_t *threads = NEW_ARRAY(uint32_t, more->threads.count);
	AUTO_FREE uint32_t *frames = NEW_ARRAY(uint32_t, more->frames.count);
	AUTO_FREE uint32_t *nodes = NEW_ARRAY(uint32_t, more->nodes.count);
	struct translation to = { strings, threads, frames, nodes, (uint32_t)combiner->sum.sources.count };

	for (size_t i = 0; i < more->strings.count; i++)
		strings[i] = combiner_string(combiner, more->strings.items[i]);
	add_events(&combiner->sum, more, &to);
	add_sources(&combiner->sum, more, &to);
	add_stacks(combiner, more, &to);
	add_functions(combiner, more, &to);
	return true;
}

void combiner_finish(struct combiner *combiner, struct reduction *out)
{
	forget_indexes(combiner);
	*out = combiner->sum;
	combiner->sum = (struct reduction){ 0 };
	for (size_t i = NO_STRING + 1; i < out->strings.count; i++)
		out->strings.items[i] = arena_copy_string(&out->arena, out->strings.items[i]);
	reduction_sort(out);
}
