/*
 * Each worker fills a profile of its own. A frame's memo is its frame there, and a stack's memo is
 * the entry that last counted it, so the usual sample costs two comparisons and two additions.
 */
#include "analysis/profile/collector.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/source.h"
#include "unwind/tables.h"

struct known_thread {
	const char *comm; /* the replay's string */
	const struct profile_thread *thread;
};

struct worker {
	struct profile profile;
	struct unwind_tables *tables; /* if the profile finds functions */
	VECTOR(const struct profile_event *) events; /* by index in the recording */
	VECTOR(struct known_thread) threads; /* by number in the replay */
	VECTOR(const struct profile_frame *) path;
	VECTOR(struct profile_frame) binaries; /* by number: the part of a frame that its binary decides */
};

static void *worker_create(void *context)
{
	const struct profile *profile = context;
	struct worker *worker = NEW(struct worker);

	worker->profile.keeps_addresses = profile->keeps_addresses;
	worker->profile.keeps_source_lines = profile->keeps_source_lines;
	worker->profile.finds_functions = profile->finds_functions;
	if (profile->finds_functions)
		worker->tables = unwind_tables_create();
	return worker;
}

static const struct profile_event *event_of(struct worker *worker, const struct item *item)
{
	if (UNLIKELY(item->event->index >= worker->events.count))
		VECTOR_RESIZE(&worker->events, item->event->index + 1);
	const struct profile_event **event = &worker->events.items[item->event->index];

	if (UNLIKELY(!*event))
		*event = profile_event(&worker->profile, profile_string(&worker->profile, item->event->name),
				       item->number);
	return *event;
}

static const struct profile_thread *thread_of(struct worker *worker, const struct item *item)
{
	const struct thread_view *view = item->thread;

	if (UNLIKELY(view->number >= worker->threads.count))
		VECTOR_RESIZE(&worker->threads, view->number + 1);
	struct known_thread *known = &worker->threads.items[view->number];

	if (UNLIKELY(known->comm != view->comm || known->thread->pid != item->sample.pid)) {
		struct profile_thread thread = { profile_string(&worker->profile, view->comm),
						 item->sample.pid, item->sample.tid };

		*known = (struct known_thread){ view->comm, profile_thread(&worker->profile, thread) };
	}
	return known->thread;
}

static struct profile_frame frame_in_binary(struct worker *worker, struct binary *binary)
{
	if (!binary)
		return (struct profile_frame){ 0 };
	if (binary_number(binary) >= worker->binaries.count)
		VECTOR_RESIZE(&worker->binaries, binary_number(binary) + 1);
	struct profile_frame *known = &worker->binaries.items[binary_number(binary)];

	if (!known->binary) {
		known->binary = profile_string(&worker->profile, binary_name(binary));
		known->kind = code_kind_of_binary(known->binary);
	}
	return *known;
}

static const char *source_line_of(struct worker *worker, const struct frame *frame)
{
	struct source_frame source =
		binary_source_at(frame->binary, frame->source_offset, frame->inline_depth);
	AUTO_FREE char *text =
		source.file ? format_string("%s:%" PRIu32, path_base_name(source.file), source.line) : NULL;

	return profile_string(&worker->profile, text);
}

static const struct profile_frame *frame_of(struct worker *worker, const struct frame *frame,
					    uint64_t address)
{
	struct profile_frame result = frame_in_binary(worker, frame->binary);

	result.name = profile_string(&worker->profile, frame->name);
	result.address = address;
	result.is_inlined = frame->is_inlined;
	if (worker->profile.keeps_source_lines)
		result.source_line = source_line_of(worker, frame);
	return profile_frame(&worker->profile, result);
}

/* Returns NULL if the unwind tables do not cover the offset. */
static const struct profile_frame *function_round(struct worker *worker, struct binary *binary,
						  uint64_t offset)
{
	struct profile_frame result = frame_in_binary(worker, binary);
	uint64_t start;

	if (!unwind_tables_function_start(worker->tables, binary, offset, &start))
		return NULL;
	AUTO_FREE char *name = format_string("[%s+0x%" PRIx64 "]", path_base_name(result.binary), start);

	result.name = profile_string(&worker->profile, name);
	return profile_frame(&worker->profile, result);
}

/* Sets the memo too, unless the answer depends on `is_caller`: a call may be a function's last instruction. */
static const struct profile_frame *resolve(struct worker *worker, struct frame *frame, bool is_caller)
{
	const struct profile_frame *here = NULL, *before = NULL;

	if (worker->tables && !frame->name && frame->binary && binary_kind(frame->binary) == BINARY_FILE) {
		here = function_round(worker, frame->binary, frame->offset);
		before = function_round(worker, frame->binary, frame->offset - 1);
	}
	const struct profile_frame *result =
		(is_caller ? before : here) ?: frame_of(worker, frame, frame->offset);

	if (here == before)
		frame->memo = (void *)result;
	return result;
}

static const struct profile_stack *stack_of(struct worker *worker, const struct stack *stack)
{
	worker->path.count = 0;
	for (uint32_t i = stack->count; i-- > 0;) {
		struct frame *frame = stack->frames[i];
		/* The kernel was entered at an instruction, not from a call. */
		bool is_caller = i && stack->frames[i - 1]->cpu_mode == frame->cpu_mode;

		VECTOR_PUSH(&worker->path, frame->memo ?: resolve(worker, frame, is_caller));
	}
	return profile_stack(&worker->profile, worker->path.items, worker->path.count);
}

/*
 * The stack of a sample without a call chain, where that is not simply its location's frame; or
 * NULL. `script` gives such a location's address at run time, and a caller's as an offset.
 */
static const struct profile_stack *special_stack_of(struct worker *worker, const struct item *item)
{
	if (event_has(item->event, PERF_SAMPLE_CALLCHAIN))
		return NULL;
	if (item->event->attribute.type == PERF_TYPE_TRACEPOINT || !event_has(item->event, PERF_SAMPLE_IP))
		return profile_stack(&worker->profile, NULL, 0);
	if (!worker->profile.keeps_addresses || item->stack->count != 1 || item->stack->frames[0]->name)
		return NULL;
	const struct profile_frame *frame = frame_of(worker, item->stack->frames[0], item->sample.ip);

	return profile_stack(&worker->profile, &frame, 1);
}

const struct profile_entry *profile_collector_count(void *state, const struct item *item)
{
	/* A consumer that is built on this one may ask for other records. */
	if (!item_is_sample(item))
		return NULL;
	struct worker *worker = state;
	const struct profile_event *event = event_of(worker, item);
	const struct profile_thread *thread = thread_of(worker, item);
	const struct profile_stack *special = special_stack_of(worker, item);
	struct profile_entry *entry = item->stack->memo;

	if (special)
		entry = profile_entry(&worker->profile, event, thread, special);
	else if (!entry || entry->thread != thread || entry->event != event)
		item->stack->memo = entry =
			profile_entry(&worker->profile, event, thread,
				      entry ? entry->stack : stack_of(worker, item->stack));
	bool is_tracepoint = item->event->attribute.type == PERF_TYPE_TRACEPOINT;

	tally_add(&entry->tally, (struct tally){ 1, is_tracepoint ? 1 : item->sample.period });
	return entry;
}

static struct error *work(void *state, struct item *item, UNUSED struct buffer *output)
{
	profile_collector_count(state, item);
	return NULL;
}

static void worker_finish(void *context, void *state)
{
	struct profile *profile = context;
	struct worker *worker = state;

	if (profile->entries.count) {
		profile_merge(profile, &worker->profile);
		profile_deinit(&worker->profile);
	} else {
		profile_deinit(profile);
		*profile = worker->profile;
	}
	if (worker->tables)
		unwind_tables_destroy(worker->tables);
	VECTOR_DEINIT(&worker->events);
	VECTOR_DEINIT(&worker->threads);
	VECTOR_DEINIT(&worker->path);
	VECTOR_DEINIT(&worker->binaries);
	free(worker);
}

struct consumer profile_collector(struct profile *profile)
{
	return (struct consumer){
		.context = profile,
		.needs = NEED_STACK | NEED_SYMBOLS,
		.worker_create = worker_create,
		.work = work,
		.worker_finish = worker_finish,
	};
}
