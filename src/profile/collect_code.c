/* From the pipeline's frames and stacks to the ledger's. */
#include <inttypes.h>

#include "profile/collector_worker.h"
#include "profile/wall_time.h"
#include "symbols/source.h"
#include "unwind/tables.h"

/* The replay's names keep their addresses, and many frames share one. */
static const char *intern_name(struct collector_worker *worker, const char *name)
{
	size_t slot = hash_pointer(0, name) % NAME_SLOTS;

	if (worker->names[slot].given != name) {
		worker->names[slot].given = name;
		worker->names[slot].interned = ledger_string(&worker->writer, name);
	}
	return worker->names[slot].interned;
}

static struct profile_frame frame_in_binary(struct collector_worker *worker, struct binary *binary)
{
	if (!binary)
		return (struct profile_frame){ 0 };
	if (binary_number(binary) >= worker->binaries.count)
		VECTOR_RESIZE(&worker->binaries, binary_number(binary) + 1);
	struct profile_frame *known = &worker->binaries.items[binary_number(binary)];

	if (!known->binary) {
		known->binary = binary;
		known->binary_path = ledger_string(&worker->writer, binary_name(binary));
		known->binary_name = ledger_string(&worker->writer, binary_short_name(binary));
		known->kind = binary_kind(binary) == BINARY_INTERPRETED ?
				      FRAME_INTERPRETED :
				      frame_kind_of_binary(known->binary_path);
	}
	return *known;
}

static const char *take_text(struct collector_worker *worker)
{
	size_t size = worker->text.size;

	worker->text.size = 0;
	return ledger_text(&worker->writer, size ? worker->text.data : NULL, size);
}

static const char *source_line_of(struct collector_worker *worker, const struct frame *frame)
{
	struct source_frame source =
		binary_source_at(frame->binary, frame->source_offset, frame->inline_depth);

	if (source.file)
		buffer_printf(&worker->text, "%s:%" PRIu32,
			      worker->options.keeps_source_paths ? source.file : path_base_name(source.file),
			      source.line);
	return take_text(worker);
}

static bool may_find_function(const struct collector_worker *worker, const struct frame *frame)
{
	return worker->tables && !frame->name && frame->binary && binary_kind(frame->binary) == BINARY_FILE;
}

static struct profile_frame describe(struct collector_worker *worker, const struct frame *frame,
				     bool is_caller)
{
	struct profile_frame result = frame_in_binary(worker, frame->binary);
	uint64_t start;

	result.name = intern_name(worker, frame->name);
	result.symbol = frame->symbol;
	result.offset = frame->offset;
	result.address = frame->address;
	result.mapping_size = frame->mapping ? frame->mapping->end - frame->mapping->start : 0;
	result.source_offset = frame->source_offset;
	result.inline_depth = frame->inline_depth;
	result.cpu_mode = frame->cpu_mode;
	result.is_inlined = frame->is_inlined;
	/* A call may be a function's last instruction. */
	if (may_find_function(worker, frame) &&
	    unwind_tables_function_start(worker->tables, frame->binary, frame->offset - is_caller, &start)) {
		buffer_printf(&worker->text, "[%s+0x%" PRIx64 "]", path_base_name(result.binary_path), start);
		result.name = take_text(worker);
		result.name_is_place = true;
	} else if (worker->options.keeps_source_lines || worker->options.keeps_source_paths) {
		result.source_line = source_line_of(worker, frame);
	}
	return result;
}

const struct profile_frame *collect_frame(struct collector_worker *worker, const struct item *item,
					  struct frame *frame, bool is_caller)
{
	struct memo *memo = memo_of_frame(worker, item, frame);

	if (UNLIKELY(!memo->frames[is_caller])) {
		memo->frames[is_caller] = ledger_frame(&worker->writer, describe(worker, frame, is_caller));
		if (!may_find_function(worker, frame))
			memo->frames[!is_caller] = memo->frames[is_caller];
		memo->number = frame->name ? memo->frames[is_caller]->number + 1 : 0;
	}
	return memo->frames[is_caller];
}

/*
 * OpenMP's entries jump on to functions that have no name in a stripped runtime, so a barrier cannot be told from
 * a lock. The program's call, through its PLT, still names the entry.
 */
static const struct profile_frame *
name_by_call(struct collector_worker *worker, const struct profile_frame *callee, const struct frame *caller)
{
	enum { X86_CALL = 0xe8 };
	struct profile_frame named = *callee;
	uint8_t call[5];

	if (!caller->binary || !frame_is_in_openmp(callee) || binary_kind(caller->binary) != BINARY_FILE ||
	    !binary_read(caller->binary, caller->offset - sizeof(call), sizeof(call), call) ||
	    *call != X86_CALL)
		return callee;
	const struct symbol *stub =
		binary_find_symbol(caller->binary, caller->offset + (uint64_t)(int32_t)load_u32(call + 1));
	const char *name = stub ? symbol_name(caller->binary, stub) : "";

	if (!strstr(name, "@plt") || !(text_starts_with(name, "GOMP_") || text_starts_with(name, "__kmpc_") ||
				       text_starts_with(name, "omp_")))
		return callee;
	named.name = ledger_text(&worker->writer, name, strcspn(name, "@"));
	named.name_is_place = false;
	return ledger_frame(&worker->writer, named);
}

static inline const struct profile_frame *call_at(struct collector_worker *worker, const struct item *item,
						  uint32_t index)
{
	struct frame *const *frames = item->stack->frames;
	/* The kernel was entered at an instruction, not from a call. */
	bool is_caller = index && frames[index - 1]->cpu_mode == frames[index]->cpu_mode;

	const struct profile_frame *frame = collect_frame(worker, item, frames[index], is_caller);

	if (UNLIKELY(!frames[index]->name) && worker->tables && index + 1 < item->stack->count &&
	    frames[index + 1]->binary != frames[index]->binary)
		return name_by_call(worker, frame, frames[index + 1]);
	return frame;
}

/* Of the stack's innermost frames, the outermost first. */
static void number_calls(struct collector_worker *worker, const struct item *item, uint32_t count,
			 uint32_t *restrict out)
{
	struct frame *const *frames = item->stack->frames;
	uint32_t generation = worker->generation;

	for (uint32_t i = 0; i < count; i++) {
		const struct memo *memo = frames[i]->memo;

		out[count - 1 - i] = LIKELY(memo && memo->generation == generation && memo->number) ?
					     memo->number - 1 :
					     call_at(worker, item, i)->number;
	}
}

/* How many of the outermost frames are the same, and have the same callee or none. */
static uint32_t count_shared(const struct recent_path *path, const struct stack *stack)
{
	uint32_t shared =
		(uint32_t)last_list_count_shared(&path->frames, stack->frames, stack->count, sizeof(void *));

	return !shared || stack->frames[stack->count - shared]->name ? shared : shared - 1;
}

static uint32_t add_stack(struct collector_worker *worker, const struct item *item)
{
	struct recent_path *path = &worker->paths[item->thread->number % PATH_SLOTS];
	const struct stack *stack = item->stack;
	uint64_t generation = resolver_generation(item->resolver);
	uint32_t shared = path->resolver_generation == generation ? count_shared(path, stack) : 0;
	uint32_t fresh = stack->count - shared;

	if (!stack->count)
		return EMPTY_STACK;
	path->resolver_generation = generation;
	VECTOR_RESERVE(&path->stacks, stack->count);
	VECTOR_RESERVE(&worker->calls, fresh);
	last_list_replace(&path->frames, stack->frames, stack->count * sizeof(void *),
			  shared * sizeof(void *));
	number_calls(worker, item, fresh, worker->calls.items);
	ledger_stacks(&worker->writer, shared ? path->stacks.items[shared - 1] : EMPTY_STACK,
		      worker->calls.items, fresh, path->stacks.items + shared);
	return path->stacks.items[stack->count - 1];
}

static uint32_t add_stack_with_branches(struct collector_worker *worker, const struct item *item)
{
	uint32_t stack = EMPTY_STACK;

	if (!item->stack->count)
		return EMPTY_STACK;
	for (uint32_t i = item->stack->count; i-- > 1;)
		stack = ledger_stack(&worker->writer, stack, call_at(worker, item, i));
	for (uint32_t i = 2 * item->sample.branch_count; i-- > 0;) {
		const struct branch_entry *branch = &item->sample.branches[i / 2];

		if (branch->to)
			stack = ledger_stack(
				&worker->writer, stack,
				collect_address(worker, item, i % 2 ? branch->from : branch->to));
	}
	return ledger_stack(&worker->writer, stack, call_at(worker, item, 0));
}

static uint32_t recorded_stack(struct collector_worker *worker, const struct item *item)
{
	if (worker->options.adds_branches)
		return add_stack_with_branches(worker, item);
	struct memo *memo = memo_of_stack(worker, item->stack);

	if (!memo->number)
		memo->number = add_stack(worker, item) + 1;
	return memo->number - 1;
}

/* For a sample without a call chain, `script` prints no place of a tracepoint, and an address at run time. */
static uint32_t printed_stack(struct collector_worker *worker, const struct item *item)
{
	if (item->event->attribute.type == PERF_TYPE_TRACEPOINT || !event_has(item->event, PERF_SAMPLE_IP))
		return EMPTY_STACK;
	if (!worker->options.keeps_addresses || item->stack->count != 1 || item->stack->frames[0]->name)
		return recorded_stack(worker, item);
	struct profile_frame frame = describe(worker, item->stack->frames[0], false);

	frame.offset = item->sample.ip;
	return ledger_stack(&worker->writer, EMPTY_STACK, ledger_frame(&worker->writer, frame));
}

void collect_code(struct collector_worker *worker, const struct item *item, struct profile_row *key)
{
	const struct sample *sample = &item->sample;
	bool has_chain =
		item->stack &&
		(event_has(item->event, PERF_SAMPLE_CALLCHAIN) || worker->options.adds_branches) &&
		(!worker->options.drops_stacks || ledger_event_has_waits(worker->writer.ledger, key->event));

	if (worker->options.grain == GRAIN_NAME) {
		key->stack = (has_chain ? recorded_stack : printed_stack)(worker, item);
		return;
	}
	if (!key->place)
		key->place = collect_frame(
			worker, item,
			item->location ?:
				resolver_frame(item->resolver, item->thread, sample->ip, sample->cpu_mode),
			false);
	key->stack = has_chain ? recorded_stack(worker, item) :
				 ledger_stack(&worker->writer, EMPTY_STACK, key->place);
}
