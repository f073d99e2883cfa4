#include "capture/waits/stretches.h"

#include "perfdata/write/records.h"

enum { MOST_SUMMED_BYTES = 16 << 20 };

static void set_field(uint8_t *body, uint8_t offset, uint64_t value)
{
	if (offset != NO_FIELD)
		store_u64(body + offset, value);
}

static void put_stack(struct buffer *out, struct span stack)
{
	size_t size = stack.size / sizeof(uint64_t) * sizeof(uint64_t);

	put_u64(out, size);
	if (!size)
		return;
	buffer_add(out, stack.data, size);
	put_u64(out, size);
}

void stretch_put_sample(struct buffer *out, const struct event *event, const struct sample *sample)
{
	const struct sample_offsets *offsets = &event->offsets;
	const struct registers *registers = &sample->user_registers;
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	buffer_add_repeated(out, 0, offsets->end);
	uint8_t *body = (uint8_t *)out->data + start + sizeof(struct record);

	set_field(body, offsets->id, sample->id);
	set_field(body, offsets->ip, sample->ip);
	set_field(body, offsets->time, sample->time);
	set_field(body, offsets->address, sample->address);
	store_u32(body + offsets->thread, (uint32_t)sample->pid);
	store_u32(body + offsets->thread + sizeof(uint32_t), (uint32_t)sample->tid);
	if (offsets->cpu != NO_FIELD)
		store_u32(body + offsets->cpu, sample->cpu);
	put_u64(out, sample->callchain_count);
	buffer_add(out, sample->callchain, sample->callchain_count * sizeof(uint64_t));
	if (event_has(event, PERF_SAMPLE_REGS_USER)) {
		put_u64(out, registers->abi);
		buffer_add(out, registers->values,
			   (size_t)__builtin_popcountll(registers->mask) * sizeof(uint64_t));
	}
	if (event_has(event, PERF_SAMPLE_STACK_USER))
		put_stack(out, sample->user_stack);
	if (event_has(event, PERF_SAMPLE_CGROUP))
		put_u64(out, 0);
	record_end(out, start);
}

static void make_from_chain(const struct event *event, const struct stretch *stretch, struct buffer *out)
{
	struct sample sample = { .pid = stretch->pid,
				 .tid = stretch->tid,
				 .cpu = stretch->cpu,
				 .callchain = (const void *)stretch->chain.data,
				 .callchain_count = (uint32_t)(stretch->chain.size / sizeof(uint64_t)) };

	if (sample.callchain_count > 1)
		sample.ip = sample.callchain[1];
	stretch_put_sample(out, event, &sample);
}

static bool is_same_record(const void *value, const void *wanted)
{
	const struct record *a = (const void *)((const uint64_t *)value + 1), *b = wanted;

	return a->size == b->size && !memcmp(a, b, a->size);
}

/* A sum is its nanoseconds and then its sample, whose time and period are 0. */
static void add_to_sum(struct stretches *stretches, const struct buffer *sample,
		       const struct stretch *stretch)
{
	uint64_t hash = hash_bytes(0, sample->data, sample->size);
	uint64_t *sum = hash_table_find(&stretches->sums, hash, is_same_record, sample->data);

	if (!sum) {
		sum = allocate_zeroed(1, sizeof(*sum) + sample->size);
		memcpy(sum + 1, sample->data, sample->size);
		hash_table_add(&stretches->sums, hash, sum);
		stretches->summed_bytes += sample->size;
	}
	*sum += stretch->length;
	if (stretches->summed_bytes > MOST_SUMMED_BYTES)
		stretches_flush(stretches, stretch->end);
}

void stretches_add(struct stretches *stretches, const struct stretch *stretch)
{
	const struct event *event = stretches->plan->stretch_events[stretch->kind]->stored;
	struct wait_detail detail = stretch->detail;

	detail.is_sum = stretch->length < stretches->plan->options->off_cpu_threshold;
	struct buffer *out = detail.is_sum ? &stretches->scratch : stretches->out;

	stretches->scratch.size = 0;
	size_t start = out->size;

	if (stretch->sample && stretch->sample->size)
		buffer_add(out, stretch->sample->data, stretch->sample->size);
	else
		make_from_chain(event, stretch, out);
	if (out->size == start)
		return;
	uint8_t *body = (uint8_t *)out->data + start + sizeof(struct record);

	set_field(body, event->offsets.id, event->ids.items[0]);
	set_field(body, event->offsets.time, detail.is_sum ? 0 : stretch->end);
	set_field(body, event->offsets.period, detail.is_sum ? 0 : stretch->length);
	set_field(body, event->offsets.stream_id, wait_detail_pack(detail));
	if (stretch->kind != STRETCH_BLOCKED)
		set_field(body, event->offsets.address, 0);
	if (detail.is_sum)
		add_to_sum(stretches, out, stretch);
}

void stretches_flush(struct stretches *stretches, uint64_t time)
{
	const struct sample_offsets *offsets =
		&stretches->plan->stretch_events[STRETCH_BLOCKED]->stored->offsets;

	HASH_TABLE_FOR_EACH (slot, &stretches->sums) {
		uint64_t *sum = slot->value;
		struct record *record = (void *)(sum + 1);

		set_field(record->body, offsets->time, time);
		set_field(record->body, offsets->period, *sum);
		buffer_add(stretches->out, record, record->size);
	}
	hash_table_deinit_freeing(&stretches->sums);
	stretches->summed_bytes = 0;
}

void stretches_deinit(struct stretches *stretches)
{
	hash_table_deinit_freeing(&stretches->sums);
	buffer_deinit(&stretches->scratch);
}
