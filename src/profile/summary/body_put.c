/* Each list is put in the one order that its contents decide, and refers to earlier ones by place in that order. */
#include "profile/call_tree.h"
#include "profile/summary/body.h"
#include "profile/summary/numbers.h"

struct writer {
	const struct reduction *reduction;
	const struct profile *profile;
	struct buffer *out;
	struct string_pool strings;
	struct renumbering string_ids, threads, frames;
};

struct entry {
	uint32_t event, thread, node;
	struct tally tally;
};

static void put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_number(out, numbers[i]);
}

#define PUT(out, ...) \
	put_numbers(out, (const uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

static void use_string(struct writer *writer, const char *text)
{
	if (text)
		string_pool_add_string(&writer->strings, text);
}

static uint64_t string_id(const struct writer *writer, const char *text)
{
	return text ? 1 + renumbered(&writer->string_ids,
				     pooled_number(string_pool_find(&writer->strings, text, strlen(text)))) :
		      0;
}

static int compare_frames(const void *left, const void *right)
{
	const struct profile_frame *a = *(const struct profile_frame *const *)left;
	const struct profile_frame *b = *(const struct profile_frame *const *)right;

	return name_compare(a->name, b->name)			    ?:
		       name_compare(a->binary_path, b->binary_path) ?:
		       name_compare(a->binary_name, b->binary_name) ?:
		       COMPARE(a->kind, b->kind)		    ?:
		       a->is_inlined - b->is_inlined		    ?:
								      a->name_is_place - b->name_is_place;
}

/* Only those that the rows' stacks have. */
static void choose_frames(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE bool *has_stack = NEW_ARRAY(bool, profile->stacks.count),
		       *has_frame = NEW_ARRAY(bool, profile->frames.count);
	VECTOR(const struct profile_frame *) used = { 0 };

	VECTOR_FOR_EACH (row, &profile->rows)
		for (uint32_t stack = (*row)->stack; stack && !has_stack[stack];
		     stack = profile->stacks.items[stack].caller)
			has_stack[stack] = has_frame[profile->stacks.items[stack].frame] = true;
	VECTOR_FOR_EACH (frame, &profile->frames)
		if (has_frame[(*frame)->number])
			VECTOR_PUSH(&used, *frame);
	VECTOR_SORT(&used, compare_frames);
	VECTOR_FOR_EACH (frame, &used) {
		renumber(&writer->frames, (*frame)->number);
		use_string(writer, (*frame)->name);
		use_string(writer, (*frame)->binary_path);
		use_string(writer, (*frame)->binary_name);
	}
	VECTOR_DEINIT(&used);
}

static void put_strings(struct writer *writer)
{
	const struct reduction *reduction = writer->reduction;

	VECTOR_FOR_EACH (text, &reduction->strings.strings)
		use_string(writer, *text);
	VECTOR_FOR_EACH (thread, &writer->threads.numbers) {
		use_string(writer, writer->profile->threads.items[*thread].comm);
		use_string(writer, writer->profile->threads.items[*thread].process_comm);
	}
	struct string_list sorted = { (char **)writer->strings.strings.items, writer->strings.strings.count };

	string_list_sort(&sorted);
	put_number(writer->out, sorted.count);
	VECTOR_FOR_EACH (text, &sorted) {
		renumber(&writer->string_ids, pooled_number(*text));
		put_text(writer->out, *text);
	}
}

static void put_events(const struct writer *writer)
{
	put_number(writer->out, writer->reduction->events.count);
	VECTOR_FOR_EACH (event, &writer->reduction->events)
		PUT(writer->out, string_id(writer, event->name),
		    event->is_time * EVENT_IS_TIME | event->has_stacks * EVENT_HAS_STACKS,
		    event->position + 1);
}

static void put_sources(const struct writer *writer)
{
	const struct reduction *reduction = writer->reduction;
	struct buffer *out = writer->out;

	put_number(out, reduction->sources.count);
	VECTOR_FOR_EACH (source, &reduction->sources) {
		PUT(out, source->id, source->rank.number + 1, source->rank.job_size,
		    string_id(writer, source->host), source->pid, source->lost, source->is_cut_short,
		    source->wall.certainty, source->wall.value, source->cpu.certainty, source->cpu.value);
		for (size_t i = 0; i < reduction->events.count; i++) {
			const struct source_event *event = &source->events[i];

			PUT(out, event->sampled.samples, event->sampled.weight, event->counted.certainty,
			    event->counted.value);
		}
		put_number(out, source->part_count);
		for (uint32_t i = 0; i < source->part_count; i++)
			PUT(out, string_id(writer, source->parts[i].name), source->parts[i].time);
	}
}

static void put_threads(const struct writer *writer)
{
	put_number(writer->out, writer->threads.numbers.count);
	VECTOR_FOR_EACH (number, &writer->threads.numbers) {
		const struct profile_thread *thread = &writer->profile->threads.items[*number];

		PUT(writer->out, string_id(writer, thread->comm), (uint32_t)thread->pid,
		    (uint32_t)thread->tid, string_id(writer, thread->process_comm));
	}
}

static void put_frames(const struct writer *writer)
{
	put_number(writer->out, writer->frames.numbers.count);
	VECTOR_FOR_EACH (number, &writer->frames.numbers) {
		const struct profile_frame *frame = writer->profile->frames.items[*number];

		PUT(writer->out, string_id(writer, frame->name), string_id(writer, frame->binary_path),
		    frame->is_inlined * FRAME_IS_INLINED | frame->name_is_place * FRAME_NAME_IS_PLACE,
		    frame->kind, string_id(writer, frame->binary_name));
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->event, b->event) ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->node, b->node);
}

/* A row's place follows from its stack, so no two rows make the same entry. */
static void put_entries(const struct writer *writer, const uint32_t *ends)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE struct entry *entries = NEW_ARRAY(struct entry, profile->rows.count);

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = profile->rows.items[i];

		entries[i] = (struct entry){ reduction_find_event(writer->reduction,
								  profile->events.items[row->event].name),
					     renumbered(&writer->threads, row->thread), ends[i], row->tally };
	}
	qsort(entries, profile->rows.count, sizeof(*entries), compare_entries);
	put_number(writer->out, profile->rows.count);
	for (const struct entry *entry = entries; entry < entries + profile->rows.count; entry++) {
		bool continues = entry != entries && entry[-1].event == entry->event &&
				 entry[-1].thread == entry->thread;

		PUT(writer->out, entry->event, entry->thread, entry->node - (continues ? entry[-1].node : 0),
		    entry->tally.samples, entry->tally.weight);
	}
}

/* The tree's labels are the frames' ids plus 1. */
static void put_stacks(struct writer *writer)
{
	AUTO_CALL_TREE tree;

	VECTOR_RESIZE(&writer->frames.ids, writer->profile->frames.count);
	call_tree_init(&tree, writer->profile,
		       &(struct call_tree_plan){ writer->frames.ids.items, NULL,
						 (uint32_t)writer->frames.numbers.count + 1 });
	put_number(writer->out, tree.nodes.count - 1);
	for (const struct call_node *node = tree.nodes.items + 1; node < tree.nodes.items + tree.nodes.count;
	     node++)
		PUT(writer->out, node[-1].depth + 1 - node->depth, node->label - 1);
	put_entries(writer, tree.ends);
}

/* With one source, the other moments follow from the sum. */
static void put_moments(const struct moments *moments, uint32_t source_count, struct buffer *out)
{
	PUT(out, moments->sum, moments->slowest);
	if (source_count > 1)
		PUT(out, moments->least, moments->most, (uint64_t)moments->squares,
		    (uint64_t)(moments->squares >> 64));
}

static void put_functions(const struct writer *writer)
{
	put_number(writer->out, writer->reduction->functions.count);
	VECTOR_FOR_EACH (each, &writer->reduction->functions) {
		const struct reduced_function *function = *each;

		PUT(writer->out, function->event, string_id(writer, function->name),
		    string_id(writer, function->binary), function->source_count);
		put_moments(&function->self, function->source_count, writer->out);
		put_moments(&function->with_callees, function->source_count, writer->out);
	}
}

void body_put(const struct reduction *reduction, struct buffer *out)
{
	struct writer writer = { reduction, reduction->profile, out };

	renumber_threads(&writer.threads, writer.profile);
	choose_frames(&writer);
	put_strings(&writer);
	put_events(&writer);
	put_sources(&writer);
	put_threads(&writer);
	put_frames(&writer);
	put_stacks(&writer);
	put_functions(&writer);
	put_number(out, reduction->findings.count);
	VECTOR_FOR_EACH (finding, &reduction->findings)
		PUT(out, string_id(&writer, (*finding)->text), (*finding)->samples);
	string_pool_deinit(&writer.strings);
	renumbering_deinit(&writer.string_ids);
	renumbering_deinit(&writer.threads);
	renumbering_deinit(&writer.frames);
}
