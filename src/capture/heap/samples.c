#include "capture/heap/samples.h"

#include "capture/agent/heap_protocol.h"
#include "capture/record/registers.h"
#include "perfdata/write/records.h"

void heap_event_decide(const struct plan *plan, struct planned_event *event)
{
	struct perf_event_attr *attribute = &event->attribute;

	event->call_graph = (struct call_graph){ CALL_GRAPH_UNWIND, HEAP_STACK_BYTES };
	attribute->inherit = attribute->sample_id_all = 1;
	attribute->sample_period = record_options_heap_interval(plan->options);
	attribute->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
				 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
				 PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT;
	attribute->sample_regs_user = registers_for_unwinding();
	attribute->sample_stack_user = HEAP_STACK_BYTES;
}

static void put_registers(struct buffer *out, uint64_t mask, const uint64_t *registers)
{
	put_u64(out, PERF_SAMPLE_REGS_ABI_64);
	for (; mask; mask &= mask - 1)
		put_u64(out, registers[__builtin_ctzll(mask)]);
}

void heap_sample_put(struct buffer *out, const struct planned_event *planned,
		     const struct heap_sample *sample)
{
	const struct event *event = sample->registers ? planned->written : planned->stored;
	const struct sample_offsets *offsets = &event->offsets;
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, sample->misc);

	buffer_add_repeated(out, 0, offsets->end);
	char *body = out->data + start + sizeof(struct record);

	store_u64(body + offsets->id, planned->stored->ids.items[0]);
	store_u64(body + offsets->ip, sample->chain.size ? load_u64(sample->chain.data) : 0);
	store_u32(body + offsets->thread, (uint32_t)sample->pid);
	store_u32(body + offsets->thread + sizeof(uint32_t), (uint32_t)sample->tid);
	store_u64(body + offsets->time, sample->time);
	store_u64(body + offsets->address, sample->address);
	store_u64(body + offsets->period, sample->estimate);
	put_u64(out, sample->chain.size ? 1 + sample->chain.size / sizeof(uint64_t) : 0);
	if (sample->chain.size)
		put_u64(out, (uint64_t)PERF_CONTEXT_USER);
	buffer_add(out, sample->chain.data, sample->chain.size);
	if (sample->registers) {
		put_registers(out, event->attribute.sample_regs_user, sample->registers);
		put_u64(out, 0);
	}
	put_u64(out, sample->size);
	record_end(out, start);
}
