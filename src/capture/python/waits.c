#include "capture/python/waits.h"

#include "capture/record/registers.h"
#include "unwind/architecture.h"

void python_waits_hold(struct python_process *process, int32_t tid, const struct record *sample,
		       uint64_t drain)
{
	/* In 3.9 a frame does not show whose stack it is on. But each is recognised by itself, without doubt. */
	if (!process->is_readable || process->layout.minor == PYTHON_OLDEST)
		return;
	struct python_thread *thread = python_process_thread(process, tid);

	thread->wait.size = 0;
	buffer_add(&thread->wait, sample, sample->size);
	thread->wait_drain = drain;
}

bool python_waits_are_held(const struct python_process *process)
{
	HASH_TABLE_FOR_EACH (slot, &process->threads)
		if (((const struct python_thread *)slot->value)->wait.size)
			return true;
	return false;
}

/* The reading whose innermost evaluation lies nearest above the stack pointer, within the copy. */
static const struct python_reading *reading_of_wait(const struct python_process *process,
						    const struct planned_event *event,
						    const struct record *wait)
{
	const struct architecture *architecture =
		architecture_find(registers_machine(), PERF_SAMPLE_REGS_ABI_64);
	const struct python_reading *nearest = NULL;
	struct sample sample;
	uint64_t pointer;

	if (error_discard(sample_decode(event->written, wait, &sample)) ||
	    !registers_get(&sample.user_registers,
			   architecture->sample_registers[architecture->stack_pointer], &pointer))
		return NULL;
	uint64_t distance = sample.user_stack.size;

	VECTOR_FOR_EACH (slot, &process->readings) {
		const struct python_frame *entry = (*slot)->frames, *end = entry + (*slot)->count;

		while (entry < end && !entry->is_entry)
			entry++;
		if (entry < end && entry->anchor - pointer < distance) {
			distance = entry->anchor - pointer;
			nearest = *slot;
		}
	}
	return nearest;
}

const struct record *python_waits_remake(struct python_process *process, const struct plan *plan,
					 uint64_t drain, struct arena *arena, struct python_sample **out)
{
	HASH_TABLE_FOR_EACH (slot, &process->threads) {
		struct python_thread *thread = slot->value;

		if (!thread->wait.size || thread->wait_drain == drain)
			continue;
		const struct record *wait = arena_copy(arena, thread->wait.data, thread->wait.size);
		const struct python_reading *reading =
			reading_of_wait(process, plan_event_of(plan, wait), wait);

		thread->wait.size = 0;
		if (!reading)
			continue;
		*out = ARENA_NEW(arena, struct python_sample);
		python_sample_set_frames(*out, &process->codes, reading->frames, reading->count, arena);
		return wait;
	}
	return NULL;
}
