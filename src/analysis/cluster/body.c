#include "analysis/cluster/body.h"

#include "analysis/cluster/numbers.h"

enum { EVENT_IS_TIME = 1, EVENT_HAS_STACKS = 2, EVENT_FLAG_LIMIT = 4 };

#define WORD_LIMIT (UINT64_C(1) << 32)

static void put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_number(out, numbers[i]);
}

#define PUT(out, ...) \
	put_numbers(out, (const uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

static void put_strings(const struct reduction *reduction, struct buffer *out)
{
	put_number(out, reduction->strings.count - 1);
	for (size_t i = NO_STRING + 1; i < reduction->strings.count; i++)
		put_text(out, reduction->strings.items[i]);
}

static void take_strings(struct reduction *out, struct number_reader *reader)
{
	VECTOR_PUSH(&out->strings, NULL);
	for (uint32_t left = take_count(reader, 1); left && !reader->has_failed; left--)
		VECTOR_PUSH(&out->strings, arena_copy_string(&out->arena, take_text(reader)));
}

static void put_events(const struct reduction *reduction, struct buffer *out)
{
	put_number(out, reduction->events.count);
	VECTOR_FOR_EACH (event, &reduction->events)
		PUT(out, event->name, event->is_time * EVENT_IS_TIME | event->has_stacks * EVENT_HAS_STACKS,
		    event->first_seen + 1);
}

static void take_events(struct reduction *out, struct number_reader *reader)
{
	const char *previous = NULL;

	VECTOR_RESIZE(&out->events, take_count(reader, 3));
	VECTOR_FOR_EACH (event, &out->events) {
		event->name = take_below(reader, out->strings.count);
		uint32_t flags = take_below(reader, EVENT_FLAG_LIMIT);
		const char *name = reduction_string(out, event->name);

		event->is_time = flags & EVENT_IS_TIME;
		event->has_stacks = flags & EVENT_HAS_STACKS;
		event->first_seen = take_number(reader) - 1;
		if (!name || (previous && strcmp(previous, name) >= 0))
			number_reader_fail(reader);
		previous = name;
	}
}

static void put_sources(const struct reduction *reduction, struct buffer *out)
{
	put_number(out, reduction->sources.count);
	VECTOR_FOR_EACH (source, &reduction->sources) {
		PUT(out, source->id, source->rank.number + 1, source->rank.job_size, source->host,
		    source->pid, source->lost, source->is_cut_short, source->wall.certainty,
		    source->wall.value, source->cpu.certainty, source->cpu.value);
		for (size_t i = 0; i < reduction->events.count; i++) {
			const struct source_event *event = &source->events[i];

			PUT(out, event->sampled.samples, event->sampled.weight, event->counted.certainty,
			    event->counted.value);
		}
	}
}

static struct amount take_amount(struct number_reader *reader)
{
	enum certainty certainty = take_below(reader, AMOUNT_EXACT + 1);

	return (struct amount){ take_number(reader), certainty };
}

static struct tally take_tally(struct number_reader *reader)
{
	uint64_t samples = take_number(reader);

	return (struct tally){ samples, take_number(reader) };
}

static bool may_follow(const struct reduced_source *previous, const struct reduced_source *source)
{
	return source->rank.number == NO_RANK ? source_compare(previous, source) < 0 :
						previous->rank.number < source->rank.number;
}

static void take_sources(struct reduction *out, struct number_reader *reader)
{
	VECTOR_RESIZE(&out->sources, take_count(reader, 11 + 4 * out->events.count));
	VECTOR_FOR_EACH (source, &out->sources) {
		source->id = take_number(reader);
		source->rank.number = take_below(reader, WORD_LIMIT) - 1;
		source->rank.job_size = take_below(reader, WORD_LIMIT);
		source->host = take_below(reader, out->strings.count);
		source->pid = take_below(reader, WORD_LIMIT);
		source->lost = take_number(reader);
		source->is_cut_short = take_below(reader, 2);
		source->wall = take_amount(reader);
		source->cpu = take_amount(reader);
		source->events = ARENA_NEW_ARRAY(&out->arena, struct source_event, out->events.count);
		for (size_t i = 0; i < out->events.count; i++) {
			source->events[i].sampled = take_tally(reader);
			source->events[i].counted = take_amount(reader);
		}
		if ((source != out->sources.items && !may_follow(source - 1, source)) ||
		    (source->rank.number != NO_RANK &&
		     !rank_is_valid(source->rank.number, source->rank.job_size)))
			number_reader_fail(reader);
	}
	if (!out->sources.count || !out->events.count)
		number_reader_fail(reader);
}

static void put_threads(const struct reduction *reduction, struct buffer *out)
{
	put_number(out, reduction->threads.count);
	VECTOR_FOR_EACH (thread, &reduction->threads)
		PUT(out, thread->comm, (uint32_t)thread->pid, (uint32_t)thread->tid);
}

static void take_threads(struct reduction *out, struct number_reader *reader)
{
	VECTOR_RESIZE(&out->threads, take_count(reader, 3));
	VECTOR_FOR_EACH (thread, &out->threads) {
		thread->comm = take_below(reader, out->strings.count);
		thread->pid = (int32_t)take_below(reader, WORD_LIMIT);
		thread->tid = (int32_t)take_below(reader, WORD_LIMIT);
	}
}

static void put_frames(const struct reduction *reduction, struct buffer *out)
{
	put_number(out, reduction->frames.count);
	VECTOR_FOR_EACH (frame, &reduction->frames)
		PUT(out, frame->name, frame->binary, frame->flags);
}

static void take_frames(struct reduction *out, struct number_reader *reader)
{
	VECTOR_RESIZE(&out->frames, take_count(reader, 3));
	VECTOR_FOR_EACH (frame, &out->frames) {
		frame->name = take_below(reader, out->strings.count);
		frame->binary = take_below(reader, out->strings.count);
		frame->flags = take_below(reader, FRAME_FLAG_LIMIT);
		if ((frame->flags & FRAME_KIND_MASK) > CODE_JIT)
			number_reader_fail(reader);
	}
}

static void put_nodes(const struct reduction *reduction, struct buffer *out)
{
	const struct reduced_node *nodes = reduction->nodes.items;

	put_number(out, reduction->nodes.count - 1);
	for (size_t i = ROOT_NODE + 1; i < reduction->nodes.count; i++)
		PUT(out, nodes[i - 1].depth + 1 - nodes[i].depth, nodes[i].frame);
}

static void take_nodes(struct reduction *out, struct number_reader *reader)
{
	VECTOR_RESIZE(&out->nodes, (size_t)take_count(reader, 2) + 1);
	struct reduced_node *nodes = out->nodes.items;

	for (uint32_t i = ROOT_NODE + 1; i < out->nodes.count; i++) {
		uint32_t parent = i - 1;

		for (uint32_t steps = take_below(reader, (uint64_t)nodes[parent].depth + 1); steps; steps--)
			parent = nodes[parent].parent;
		nodes[i] = (struct reduced_node){ parent, take_below(reader, out->frames.count),
						  nodes[parent].depth + 1 };
	}
}

static bool continues_run(const struct reduced_entry *entry, const struct reduced_entry *first)
{
	return entry != first && entry[-1].event == entry->event && entry[-1].thread == entry->thread;
}

static void put_entries(const struct reduction *reduction, struct buffer *out)
{
	put_number(out, reduction->entries.count);
	VECTOR_FOR_EACH (entry, &reduction->entries) {
		uint32_t base = continues_run(entry, reduction->entries.items) ? entry[-1].node : 0;

		PUT(out, entry->event, entry->thread, entry->node - base, entry->tally.samples,
		    entry->tally.weight);
	}
}

static void take_entries(struct reduction *out, struct number_reader *reader)
{
	VECTOR_RESIZE(&out->entries, take_count(reader, 5));
	VECTOR_FOR_EACH (entry, &out->entries) {
		entry->event = take_below(reader, out->events.count);
		entry->thread = take_below(reader, out->threads.count);
		uint32_t base = continues_run(entry, out->entries.items) ? entry[-1].node : 0;

		entry->node = base + take_below(reader, out->nodes.count - base);
		entry->tally = take_tally(reader);
	}
}

/* With one source, the other moments follow from the sum. */
static void put_moments(const struct moments *moments, uint32_t source_count, struct buffer *out)
{
	PUT(out, moments->sum, moments->slowest);
	if (source_count > 1)
		PUT(out, moments->least, moments->most, (uint64_t)moments->squares,
		    (uint64_t)(moments->squares >> 64));
}

static void take_moments(struct moments *moments, uint32_t source_count, const struct reduction *reduction,
			 struct number_reader *reader)
{
	moments->sum = moments->least = moments->most = take_number(reader);
	moments->slowest = take_below(reader, reduction->sources.count);
	moments->squares = (unsigned __int128)moments->sum * moments->sum;
	if (source_count == 1)
		return;
	moments->least = take_number(reader);
	moments->most = take_number(reader);
	moments->squares = take_number(reader);
	moments->squares |= (unsigned __int128)take_number(reader) << 64;
	if (!source_count || moments->least > moments->most || moments->most > moments->sum)
		number_reader_fail(reader);
}

static void put_functions(const struct reduction *reduction, struct buffer *out)
{
	put_number(out, reduction->functions.count);
	VECTOR_FOR_EACH (function, &reduction->functions) {
		PUT(out, function->event, function->name, function->binary, function->source_count);
		put_moments(&function->self, function->source_count, out);
		put_moments(&function->with_callees, function->source_count, out);
	}
}

/* Rising keys rule out a function that comes twice, whose sources would count twice. */
static bool has_higher_key(const struct reduced_function *a, const struct reduced_function *b)
{
	return (COMPARE(a->event, b->event)	  ?:
			COMPARE(a->name, b->name) ?:
						    COMPARE(a->binary, b->binary)) > 0;
}

static void take_functions(struct reduction *out, struct number_reader *reader)
{
	VECTOR_RESIZE(&out->functions, take_count(reader, 8));
	VECTOR_FOR_EACH (function, &out->functions) {
		function->event = take_below(reader, out->events.count);
		function->name = take_below(reader, out->strings.count);
		function->binary = take_below(reader, out->strings.count);
		function->source_count = take_below(reader, out->sources.count + 1);
		take_moments(&function->self, function->source_count, out, reader);
		take_moments(&function->with_callees, function->source_count, out, reader);
		if (function != out->functions.items && !has_higher_key(function, function - 1))
			number_reader_fail(reader);
	}
}

static const struct {
	void (*put)(const struct reduction *reduction, struct buffer *out);
	void (*take)(struct reduction *out, struct number_reader *reader);
	const char *problem;
} lists[] = {
	{ put_strings, take_strings, "its strings are not valid" },
	{ put_events, take_events, "its events are not valid" },
	{ put_sources, take_sources, "its ranks are not valid" },
	{ put_threads, take_threads, "its threads are not valid" },
	{ put_frames, take_frames, "its frames are not valid" },
	{ put_nodes, take_nodes, "its stacks are not valid" },
	{ put_entries, take_entries, "its samples are not valid" },
	{ put_functions, take_functions, "its functions are not valid" },
};

void body_put(const struct reduction *reduction, struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		lists[i].put(reduction, out);
}

static bool entries_match_totals(const struct reduction *reduction)
{
	AUTO_FREE struct tally *sums = NEW_ARRAY(struct tally, reduction->events.count);

	VECTOR_FOR_EACH (entry, &reduction->entries)
		tally_add(&sums[entry->event], entry->tally);
	for (size_t i = 0; i < reduction->events.count; i++) {
		struct tally total = reduction_total(reduction, i);

		if (total.samples != sums[i].samples || total.weight != sums[i].weight ||
		    total.samples == UINT64_MAX || total.weight == UINT64_MAX)
			return false;
	}
	return true;
}

const char *body_take(struct reduction *out, struct span body)
{
	struct number_reader reader = number_reader_over(body.data, body.size);

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		lists[i].take(out, &reader);
		if (reader.has_failed)
			return lists[i].problem;
	}
	if (reader.position != reader.end)
		return "more follows its last list";
	return entries_match_totals(out) ? NULL : "its stacks do not add up to its totals";
}
