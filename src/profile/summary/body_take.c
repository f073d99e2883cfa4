/* Version 1 lacks the names of processes, the short names of binaries, the parts of ranks and the findings. */
#include "profile/summary/body.h"
#include "profile/summary/numbers.h"

#define WORD_LIMIT (UINT64_C(1) << 32)

struct parser {
	struct number_reader numbers;
	uint32_t version;
	struct reduction *out;
	struct profile *profile;
	VECTOR(const char *) strings;
};

static const char *take_string(struct parser *parser)
{
	return parser->strings.items[take_below(&parser->numbers, parser->strings.count)];
}

static void take_strings(struct parser *parser, struct number_reader *reader)
{
	VECTOR_PUSH(&parser->strings, NULL);
	for (uint32_t left = take_count(reader, 1); left && !reader->has_failed; left--)
		VECTOR_PUSH(&parser->strings, arena_copy_string(&parser->profile->arena, take_text(reader)));
}

static void take_events(struct parser *parser, struct number_reader *reader)
{
	const char *previous = NULL;

	VECTOR_RESIZE(&parser->out->events, take_count(reader, 3));
	VECTOR_FOR_EACH (event, &parser->out->events) {
		event->name = take_string(parser);
		uint32_t flags = take_below(reader, EVENT_FLAG_LIMIT);

		event->is_time = flags & EVENT_IS_TIME;
		event->has_stacks = flags & EVENT_HAS_STACKS;
		event->position = take_number(reader) - 1;
		if (name_compare(previous, event->name) >= 0)
			number_reader_fail(reader);
		previous = event->name;
		event->family = parser->profile->own_event_count++;
		VECTOR_PUSH(&parser->profile->events, *event);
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

static void take_parts(struct parser *parser, struct number_reader *reader, struct reduced_source *source)
{
	source->part_count = parser->version > 1 ? take_count(reader, 2) : 0;
	source->parts = ARENA_NEW_ARRAY(&parser->out->arena, struct source_part, source->part_count);
	for (uint32_t i = 0; i < source->part_count; i++) {
		source->parts[i].name = reduction_keep(parser->out, take_string(parser) ?: "");
		source->parts[i].time = take_number(reader);
	}
}

static void take_sources(struct parser *parser, struct number_reader *reader)
{
	struct reduction *out = parser->out;

	VECTOR_RESIZE(&out->sources, take_count(reader, 11 + 4 * out->events.count));
	VECTOR_FOR_EACH (source, &out->sources) {
		source->id = take_number(reader);
		source->rank.number = take_below(reader, WORD_LIMIT) - 1;
		source->rank.job_size = take_below(reader, WORD_LIMIT);
		source->host = take_string(parser);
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
		take_parts(parser, reader, source);
		if ((source != out->sources.items && !may_follow(source - 1, source)) ||
		    (source->rank.number != NO_RANK &&
		     !rank_is_valid(source->rank.number, source->rank.job_size)))
			number_reader_fail(reader);
	}
	if (!out->sources.count || !out->events.count)
		number_reader_fail(reader);
}

static void take_threads(struct parser *parser, struct number_reader *reader)
{
	VECTOR_RESIZE(&parser->profile->threads, take_count(reader, 3));
	VECTOR_FOR_EACH (thread, &parser->profile->threads) {
		thread->comm = take_string(parser);
		thread->pid = (int32_t)take_below(reader, WORD_LIMIT);
		thread->tid = (int32_t)take_below(reader, WORD_LIMIT);
		thread->process_comm = parser->version > 1 ? take_string(parser) : NULL;
	}
}

/* One more follows those of the file: the place of samples without frames. */
static void take_frames(struct parser *parser, struct number_reader *reader)
{
	uint32_t count = take_count(reader, 3);

	for (uint32_t i = 0; i <= count && !reader->has_failed; i++) {
		struct profile_frame *frame = ARENA_NEW(&parser->profile->arena, struct profile_frame);

		frame->number = i;
		VECTOR_PUSH(&parser->profile->frames, frame);
		if (i == count)
			break;
		frame->name = take_string(parser);
		frame->binary_path = take_string(parser);
		uint32_t flags = take_below(reader, FRAME_FLAG_LIMIT);

		frame->is_inlined = flags & FRAME_IS_INLINED;
		frame->name_is_place = flags & FRAME_NAME_IS_PLACE;
		frame->kind = (uint8_t)(parser->version > 1 ? take_below(reader, FRAME_THREAD) :
							      flags & FRAME_KIND_MASK);
		frame->binary_name = parser->version > 1 ? take_string(parser) :
				     frame->binary_path	 ? path_base_name(frame->binary_path) :
							   NULL;
	}
}

static void take_nodes(struct parser *parser, struct number_reader *reader)
{
	struct profile *profile = parser->profile;
	uint32_t depth = 0;

	VECTOR_RESIZE(&profile->stacks, (size_t)take_count(reader, 2) + 1);
	for (uint32_t i = EMPTY_STACK + 1; i < profile->stacks.count; i++, depth++) {
		uint32_t caller = i - 1;

		for (uint32_t steps = take_below(reader, (uint64_t)depth + 1); steps; steps--, depth--)
			caller = profile->stacks.items[caller].caller;
		profile->stacks.items[i] =
			(struct profile_stack){ caller, take_below(reader, profile->frames.count - 1) };
	}
}

/* By stack: its innermost frame that is no inlined function, or else its outermost. */
static uint32_t *find_places(const struct profile *profile)
{
	uint32_t *places = NEW_ARRAY(uint32_t, profile->stacks.count);

	places[EMPTY_STACK] = (uint32_t)profile->frames.count - 1;
	for (uint32_t i = EMPTY_STACK + 1; i < profile->stacks.count; i++) {
		struct profile_stack stack = profile->stacks.items[i];

		places[i] = stack.caller && stack_frame(profile, i)->is_inlined ? places[stack.caller] :
										  stack.frame;
	}
	return places;
}

static void take_entries(struct parser *parser, struct number_reader *reader)
{
	struct profile *profile = parser->profile;
	AUTO_FREE uint32_t *places = find_places(profile);
	uint32_t count = take_count(reader, 5);
	struct profile_row *rows = ARENA_NEW_ARRAY(&profile->arena, struct profile_row, count);

	VECTOR_RESERVE(&profile->rows, count);
	for (struct profile_row *row = rows; row < rows + count && !reader->has_failed; row++) {
		row->event = take_below(reader, profile->events.count);
		row->thread = take_below(reader, profile->threads.count);
		bool continues = row != rows && row[-1].event == row->event && row[-1].thread == row->thread;
		uint32_t base = continues ? row[-1].stack : 0;

		row->stack = base + take_below(reader, profile->stacks.count - base);
		row->place = profile->frames.items[places[row->stack]];
		row->tally = take_tally(reader);
		row->squares = squares_of_alike(row->tally);
		row->first_seen = profile->rows.count;
		tally_add(&profile->events.items[row->event].total, row->tally);
		VECTOR_PUSH(&profile->rows, row);
	}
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

/* Rising keys rule out a function that comes twice, whose sources would count twice. */
static bool has_higher_key(const struct reduced_function *a, const struct reduced_function *b)
{
	return (COMPARE(a->event, b->event)	       ?:
			name_compare(a->name, b->name) ?:
							 name_compare(a->binary, b->binary)) > 0;
}

static void take_functions(struct parser *parser, struct number_reader *reader)
{
	struct reduction *out = parser->out;

	for (uint32_t left = take_count(reader, 8); left && !reader->has_failed; left--) {
		struct reduced_function *function = ARENA_NEW(&out->arena, struct reduced_function);

		function->event = take_below(reader, out->events.count);
		function->name = take_string(parser);
		function->binary = take_string(parser);
		function->source_count = take_below(reader, out->sources.count + 1);
		take_moments(&function->self, function->source_count, out, reader);
		take_moments(&function->with_callees, function->source_count, out, reader);
		if (out->functions.count && !has_higher_key(function, VECTOR_LAST(&out->functions)))
			number_reader_fail(reader);
		VECTOR_PUSH(&out->functions, function);
	}
}

static void take_findings(struct parser *parser, struct number_reader *reader)
{
	for (uint32_t left = parser->version > 1 ? take_count(reader, 2) : 0; left && !reader->has_failed;
	     left--) {
		struct reduced_finding *finding = reduction_finding(parser->out, take_string(parser) ?: "");

		finding->samples = take_number(reader);
	}
}

static const char *take_lists(struct parser *parser)
{
	static const struct {
		void (*take)(struct parser *parser, struct number_reader *reader);
		const char *problem;
	} lists[] = {
		{ take_strings, "its strings are not valid" },
		{ take_events, "its events are not valid" },
		{ take_sources, "its ranks are not valid" },
		{ take_threads, "its threads are not valid" },
		{ take_frames, "its frames are not valid" },
		{ take_nodes, "its stacks are not valid" },
		{ take_entries, "its samples are not valid" },
		{ take_functions, "its functions are not valid" },
		{ take_findings, "its notes are not valid" },
	};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		lists[i].take(parser, &parser->numbers);
		if (parser->numbers.has_failed)
			return lists[i].problem;
	}
	return parser->numbers.position != parser->numbers.end ? "more follows its last list" : NULL;
}

static bool entries_match_totals(const struct reduction *reduction)
{
	for (size_t i = 0; i < reduction->events.count; i++) {
		struct tally total = reduction_total(reduction, i),
			     sum = reduction->profile->events.items[i].total;

		if (total.samples != sum.samples || total.weight != sum.weight ||
		    total.samples == UINT64_MAX || total.weight == UINT64_MAX)
			return false;
	}
	return true;
}

const char *body_take(struct reduction *out, struct span body, uint32_t version)
{
	struct parser parser = { number_reader_over(body.data, body.size), version, out,
				 out->profile = NEW(struct profile) };
	const char *problem = take_lists(&parser);

	VECTOR_DEINIT(&parser.strings);
	return problem ?: entries_match_totals(out) ? NULL : "its stacks do not add up to its totals";
}
