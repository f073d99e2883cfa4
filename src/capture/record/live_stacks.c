#include "capture/record/live_stacks.h"

#include <inttypes.h>

#include "capture/python/splice.h"
#include "capture/record/crew.h"
#include "capture/record/registers.h"
#include "perfdata/spare_stack.h"
#include "perfdata/write/records.h"
#include "replay/chain_builder.h"
#include "replay/machine_records.h"
#include "unwind/unwinder.h"

enum {
	MOST_FRAMES = 1024,
	MOST_SPLICED_FRAMES = MOST_FRAMES + PYTHON_MOST_FRAMES,
	MOST_STACK_BYTES = 65528,
	WORD = sizeof(uint64_t)
};

/* What one thread needs for itself. */
struct live_unwinder {
	struct unwinder *unwinder;
	uint64_t samples, cut_short;
	uint32_t stack_size;
	bool starts_interpreted, awaits_tables; /* the latest stack */
	enum stack_end end; /* of the latest stack */
	uint64_t addresses[MOST_SPLICED_FRAMES];
	/* For samples of Python. */
	uint64_t native_addresses[MOST_FRAMES];
	struct frame_state states[MOST_FRAMES];
};

struct live_stacks {
	struct graveyard graveyard;
	struct machine machine;
	struct binary_store *binaries;
	struct jit_timeline jit;
	struct unwind_tables *tables;
	uint64_t retired_batches;
	struct live_unwinder *members[CREW_MOST_MEMBERS]; /* each made by its thread, at its first sample */
};

struct live_stacks *live_stacks_create(const struct plan *plan, const char *cache_folder,
				       struct held_files *held)
{
	struct recorded_system system = { .machine = registers_machine(),
					  .is_in_progress = true,
					  .held = held };
	struct live_stacks *stacks = NEW(struct live_stacks);

	stacks->binaries = binary_store_create(
		&(struct symbol_options){ .cache_folder = cache_folder, .force = true }, &system, NULL);
	machine_init(&stacks->machine, stacks->binaries, &stacks->graveyard);
	jit_timeline_init(&stacks->jit, &plan->events.items[0]->attribute, true, stacks->binaries);
	stacks->tables = unwind_tables_create();
	return stacks;
}

void live_stacks_destroy(struct live_stacks *stacks)
{
	if (!stacks)
		return;
	for (size_t i = 0; i < COUNT_OF(stacks->members); i++) {
		if (stacks->members[i])
			unwinder_destroy(stacks->members[i]->unwinder);
		free(stacks->members[i]);
	}
	unwind_tables_destroy(stacks->tables);
	jit_timeline_deinit(&stacks->jit);
	machine_deinit(&stacks->machine);
	graveyard_deinit(&stacks->graveyard);
	binary_store_destroy(stacks->binaries);
	free(stacks);
}

void live_stacks_follow(struct live_stacks *stacks, const struct record *record)
{
	bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;

	jit_timeline_observe(&stacks->jit, record, NO_TIME);
	/* Kernel stacks come as chains already. */
	if (is_mapping ? record_cpu_mode(record) == PERF_RECORD_MISC_USER :
			 record->type != PERF_RECORD_KSYMBOL)
		error_discard(machine_apply(&stacks->machine, record));
}

void live_stacks_prepare(struct live_stacks *stacks, struct live_sample *sample)
{
	const struct event *layout = sample->event->written;
	const uint8_t *ids = sample->record->body + layout->offsets.thread;
	int32_t pid = (int32_t)load_u32(ids), tid = (int32_t)load_u32(ids + sizeof(pid));

	if (pid <= 0)
		return;
	machine_advance_jit(&stacks->machine, &stacks->jit, record_time(layout, sample->record));
	sample->thread = machine_view(&stacks->machine, pid, tid);
	sample->has_dump = jit_timeline_has_dump(&stacks->jit, pid);
}

void live_stacks_end_batch(struct live_stacks *stacks)
{
	stacks->graveyard.current_batch++;
}

void live_stacks_retire_batch(struct live_stacks *stacks)
{
	graveyard_release_before(&stacks->graveyard, ++stacks->retired_batches);
}

static struct live_unwinder *unwinder_of(struct live_stacks *stacks, unsigned member)
{
	struct live_unwinder **own = &stacks->members[member];

	if (UNLIKELY(!*own)) {
		*own = NEW(struct live_unwinder);
		(*own)->unwinder = unwinder_create(stacks->tables, registers_machine(), false);
	}
	return *own;
}

static uint32_t unwind(struct live_unwinder *own, const struct live_sample *live, const struct sample *sample,
		       uint32_t user_start)
{
	const struct planned_event *event = live->event;
	struct unwind_request request = {
		.event = event->written,
		.sample = sample,
		.code = thread_view_code(live->thread),
		.chain = sample->callchain + user_start,
		.chain_count = sample->callchain_count - user_start,
		.as_call_chain = true,
		.has_only_pointers = event->role == ROLE_WAITS && sample->cpu_mode == PERF_RECORD_MISC_USER,
		.states = live->python ? own->states : NULL,
	};
	uint32_t most = MINIMUM(event->call_graph.most_frames ?: MOST_FRAMES, MOST_FRAMES);
	uint64_t *addresses = live->python ? own->native_addresses : own->addresses;
	struct unwind_result result = unwinder_run(own->unwinder, &request, addresses, most);

	own->end = result.end;
	own->starts_interpreted = result.starts_interpreted;
	/* Runtimes buffer their dumps, so the newest code is not in the file yet. */
	own->awaits_tables =
		live->has_dump && result.last_binary && binary_kind(result.last_binary) == BINARY_JIT_MAP;
	own->samples += result.end != STACK_ABSENT;
	own->cut_short += result.end == STACK_CUT_SHORT;
	own->stack_size = event->attribute.sample_stack_user;
	if (!live->python || !result.count)
		return result.count;
	return python_splice(
		live->python,
		&(struct native_stack){ &request, addresses, result, live->python->interpreter },
		own->addresses,
		MINIMUM(event->call_graph.most_frames ?: MOST_SPLICED_FRAMES, MOST_SPLICED_FRAMES));
}

static void put_call_chain(struct live_unwinder *own, const struct live_sample *live,
			   const struct sample *sample, size_t start, struct buffer *out)
{
	uint32_t kept = sample_user_part(sample), unwound = 0;

	own->end = STACK_ABSENT;
	if (sample->user_registers.abi && live->thread)
		unwound = unwind(own, live, sample, MINIMUM(kept + 1, sample->callchain_count));
	if (!unwound)
		kept = sample->callchain_count;
	/* A sample that fell in an interpreter is one of the function that it ran. */
	if (unwound && sample->cpu_mode == PERF_RECORD_MISC_USER &&
	    (own->starts_interpreted || (live->python && own->addresses[0] != own->native_addresses[0])))
		store_u64(out->data + start + sizeof(struct record) + live->event->written->offsets.ip,
			  own->addresses[0]);
	put_u64(out, kept + (unwound ? 1 + unwound : 0));
	buffer_add(out, sample->callchain, (size_t)kept * WORD);
	if (unwound) {
		put_u64(out, (uint64_t)PERF_CONTEXT_USER);
		buffer_add(out, own->addresses, (size_t)unwound * WORD);
	}
}

static void put_between(struct buffer *out, const uint8_t *start, const uint8_t *end)
{
	buffer_add(out, start, (size_t)(end - start));
}

/* Raw data and branches lie between the call chain and the registers. */
static const uint8_t *start_of_registers(const struct event *event, const struct sample *sample,
					 const uint8_t *chain_end)
{
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		return (const uint8_t *)(sample->branches + sample->branch_count);
	return event_has(event, PERF_SAMPLE_RAW) ? sample->raw.data + sample->raw.size : chain_end;
}

void live_stacks_put_sample(struct live_stacks *stacks, unsigned member, const struct live_sample *live,
			    struct buffer *out)
{
	const struct planned_event *event = live->event;
	const struct record *record = live->record;
	struct live_unwinder *own = unwinder_of(stacks, member);
	struct sample sample;

	if (error_discard(sample_decode(event->written, record, &sample)))
		return;

	const uint8_t *chain = (const uint8_t *)sample.callchain,
		      *chain_end = chain + (size_t)sample.callchain_count * WORD;
	const uint8_t *registers = start_of_registers(event->written, &sample, chain_end);
	size_t register_count =
		sample.user_registers.abi ? (size_t)__builtin_popcountll(sample.user_registers.mask) : 0;
	const uint8_t *copy = registers + WORD + register_count * WORD;
	/* Its size, and unless that is 0 its bytes and the number of them that were filled. */
	const uint8_t *copy_end = copy + WORD + (load_u64(copy) ? load_u64(copy) + WORD : 0);
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, record->misc);

	put_between(out, record->body, chain - WORD);
	if (live->python && live->python->stack.data)
		sample.user_stack = live->python->stack;
	put_call_chain(own, live, &sample, start, out);
	uint16_t misc = stack_end_into_misc(own->end, record->misc);

	memcpy(out->data + start + offsetof(struct perf_event_header, misc), &misc, sizeof(misc));
	put_between(out, chain_end, event_has(event->stored, PERF_SAMPLE_REGS_USER) ? copy : registers);
	put_between(out, copy_end, record->body + record_body_size(record));
	if (own->end == STACK_NO_RULE && own->awaits_tables)
		spare_stack_put(&sample, start, out);
	record_end(out, start);
}

void live_stacks_explain(const struct live_stacks *stacks, struct notes *notes)
{
	uint64_t samples = 0, cut_short = 0;
	uint32_t stack_size = 0;

	for (size_t i = 0; i < COUNT_OF(stacks->members); i++) {
		const struct live_unwinder *own = stacks->members[i];

		if (!own)
			continue;
		samples += own->samples;
		cut_short += own->cut_short;
		stack_size = MAXIMUM(stack_size, own->stack_size);
	}
	if (cut_short * 100 <= samples)
		return;
	notes_add(notes,
		  "%" PRIu64 "%% of the stacks are longer than the %u bytes that were copied, and lack their "
		  "outer frames; %s",
		  cut_short * 100 / samples, stack_size,
		  stack_size < MOST_STACK_BYTES ? "try --call-graph unwind,65528" :
						  "build with -fno-omit-frame-pointer to go further");
}
