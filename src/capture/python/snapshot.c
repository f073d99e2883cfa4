#include "capture/python/snapshot.h"

#include "capture/record/registers.h"
#include "unwind/architecture.h"

void python_sample_set_frames(struct python_sample *sample, const struct python_codes *codes,
			      const struct python_frame *frames, uint32_t count, struct arena *arena)
{
	struct known_frame *known = count ? ARENA_NEW_ARRAY(arena, struct known_frame, count) : NULL;

	for (uint32_t i = 0; i < count; i++) {
		const struct python_code *code = python_codes_find(codes, frames[i].code);

		if (!code)
			return;
		known[i] = (struct known_frame){ python_code_address(code, MAXIMUM(frames[i].offset, -1)),
						 frames[i].address, frames[i].anchor, frames[i].is_entry };
	}
	sample->frames = known;
	sample->frame_count = count;
}

struct python_snapshot *python_snapshot_read(struct python_process *process, const void *body, size_t size,
					     struct arena *arena)
{
	struct python_snapshot *snapshot = ARENA_NEW(arena, struct python_snapshot);
	const struct agent_snapshot *header = &snapshot->header;
	const struct python_frame *frames = (const void *)((const struct agent_snapshot *)body + 1);

	if (size < sizeof(*header))
		return NULL;
	memcpy(&snapshot->header, body, sizeof(*header));
	if (header->frame_count > PYTHON_MOST_FRAMES ||
	    header->frame_count * sizeof(*frames) + header->stack_size > size - sizeof(*header))
		return NULL;
	snapshot->sample.stack =
		(struct span){ (const uint8_t *)(frames + header->frame_count), header->stack_size };
	python_sample_set_frames(&snapshot->sample, &process->codes, frames, header->frame_count, arena);
	sightings_add(&process->sightings, &process->codes, frames, header->frame_count, header->frame_count);
	return snapshot;
}

static bool has_register_of(const struct agent_snapshot *snapshot, const struct sample *sample,
			    unsigned number)
{
	uint64_t value;

	return registers_get(&sample->user_registers, number, &value) && value == snapshot->registers[number];
}

bool python_snapshot_caused(const struct agent_snapshot *snapshot, const struct sample *sample)
{
	enum { RETURN_NANOSECONDS = 2000 };
	const struct architecture *architecture =
		architecture_find(registers_machine(), PERF_SAMPLE_REGS_ABI_64);

	if (sample->time + SNAPSHOT_REACH < snapshot->time ||
	    sample->time > snapshot->end_time + SNAPSHOT_REACH)
		return false;
	if (sample->time + RETURN_NANOSECONDS >= snapshot->time &&
	    sample->time <= snapshot->end_time + RETURN_NANOSECONDS)
		return true;
	return has_register_of(snapshot, sample,
			       architecture->sample_registers[architecture->program_counter]) &&
	       has_register_of(snapshot, sample, architecture->sample_registers[architecture->stack_pointer]);
}

static void set_field(struct record *record, uint8_t offset, uint64_t value)
{
	if (offset != NO_FIELD)
		store_u64(record->body + offset, value);
}

const struct record *python_snapshot_record(const struct python_snapshot *snapshot,
					    const struct planned_event *event, int32_t pid, int32_t tid,
					    uint64_t period, struct arena *arena)
{
	enum { CHAIN_COUNT, ABI, FIRST_REGISTER };
	const struct architecture *architecture =
		architecture_find(registers_machine(), PERF_SAMPLE_REGS_ABI_64);
	const struct sample_offsets *offsets = &event->written->offsets;
	const uint64_t *registers = snapshot->header.registers, mask = event->attribute.sample_regs_user;
	/* The last word says that no stack was copied. */
	size_t size = sizeof(struct record) + offsets->end +
		      (FIRST_REGISTER + (size_t)__builtin_popcountll(mask) + 1) * sizeof(uint64_t);
	struct record *record = arena_allocate(arena, size);
	unaligned_u64 *word = (unaligned_u64 *)(record->body + offsets->end) + ABI;

	*record = (struct record){ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, (uint16_t)size };
	set_field(record, offsets->ip,
		  registers[architecture->sample_registers[architecture->program_counter]]);
	set_field(record, offsets->time, snapshot->header.time);
	set_field(record, offsets->id, event->stored->ids.items[0]);
	set_field(record, offsets->stream_id, event->stored->ids.items[0]);
	set_field(record, offsets->period, period);
	store_u32(record->body + offsets->thread, (uint32_t)pid);
	store_u32(record->body + offsets->thread + sizeof(pid), (uint32_t)tid);
	if (offsets->cpu != NO_FIELD)
		store_u32(record->body + offsets->cpu, snapshot->header.cpu);
	*word++ = PERF_SAMPLE_REGS_ABI_64;
	for (unsigned number = 0; number < AGENT_REGISTERS; number++)
		if (mask >> number & 1)
			*word++ = registers[number];
	return record;
}
