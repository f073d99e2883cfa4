#include "rewriting/chain_conversion.h"

#include "perfdata/write/records.h"

#define COPIED_STATE (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

static bool is_converted(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_CALLCHAIN) &&
	       (event->attribute.sample_type & COPIED_STATE) == COPIED_STATE;
}

void converted_events_copy(struct converted_events *events, const struct recording *recording)
{
	events->copies = NEW_ARRAY(struct event, recording->events.count);
	events->pointers = NEW_ARRAY(struct event *, recording->events.count);
	for (size_t i = 0; i < recording->events.count; i++) {
		struct event *copy = events->pointers[i] = &events->copies[i];

		*copy = *recording->events.items[i];
		copy->leader = &events->copies[copy->leader->index];
	}
}

struct error *converted_events_init(struct converted_events *events, const struct recording *recording)
{
	bool has_any = false;

	converted_events_copy(events, recording);
	for (size_t i = 0; i < recording->events.count; i++) {
		struct event *copy = &events->copies[i];

		if (!is_converted(copy))
			continue;
		if (event_has(copy, PERF_SAMPLE_READ))
			return error_create(
				"--convert-callchain: the samples of %s read counters, and are not converted; brisk reads them as they are",
				copy->name);
		has_any = true;
		copy->attribute.sample_type &= ~(uint64_t)COPIED_STATE;
		copy->attribute.sample_regs_user = copy->attribute.sample_stack_user = 0;
		copy->attribute.exclude_callchain_user = 0;
	}
	return has_any ?
		       NULL :
		       error_create("%s has no copies of stacks to convert; --call-graph dwarf records them",
				    recording->name);
}

void converted_events_deinit(struct converted_events *events)
{
	free(events->copies);
	free(events->pointers);
}

static void put_chain(const struct item *item, struct buffer *out)
{
	size_t count_place = out->size;
	bool has_marker = false;

	put_u64(out, 0);
	buffer_add(out, item->sample.callchain, sample_user_part(&item->sample) * sizeof(uint64_t));
	for (uint32_t i = 0; i < item->stack->count; i++) {
		const struct frame *frame = item->stack->frames[i];

		if (frame->cpu_mode != PERF_RECORD_MISC_USER || frame->is_inlined)
			continue;
		if (!has_marker)
			put_u64(out, (uint64_t)PERF_CONTEXT_USER);
		has_marker = true;
		put_u64(out, frame->address);
	}
	uint64_t count = (out->size - count_place) / sizeof(uint64_t) - 1;

	memcpy(out->data + count_place, &count, sizeof(count));
}

/* Raw data and branches may lie between the chain and the registers. The sample is known to be whole. */
static const uint8_t *skip_to_registers(const struct item *item, const uint8_t *next)
{
	uint64_t branch_type = item->event->attribute.branch_sample_type;
	size_t entry_size = sizeof(struct branch_entry) + (branch_type & BRANCH_SAMPLE_COUNTERS ? 8 : 0);

	if (event_has(item->event, PERF_SAMPLE_RAW))
		next += sizeof(uint32_t) + load_u32(next);
	if (event_has(item->event, PERF_SAMPLE_BRANCH_STACK))
		next += (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX ? 16 : 8) +
			item->sample.branch_count * entry_size;
	return next;
}

static const uint8_t *skip_copied_state(const struct event *event, const uint8_t *next)
{
	size_t registers =
		load_u64(next) ? (size_t)__builtin_popcountll(event->attribute.sample_regs_user) : 0;

	next += (1 + registers) * sizeof(uint64_t);
	return next + (load_u64(next) ? load_u64(next) + 16 : 8);
}

void chain_conversion_put(const struct item *item, struct buffer *out)
{
	const struct record *record = item->record;

	if (!item_is_sample(item) || !is_converted(item->event)) {
		buffer_add(out, record, record->size);
		return;
	}
	const uint8_t *chain = record->body + item->event->offsets.end;
	const uint8_t *after_chain = chain + (1 + (size_t)item->sample.callchain_count) * sizeof(uint64_t);
	const uint8_t *registers = skip_to_registers(item, after_chain);
	const uint8_t *rest = skip_copied_state(item->event, registers);
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, record->misc);

	buffer_add(out, record->body, (size_t)(chain - record->body));
	put_chain(item, out);
	buffer_add(out, after_chain, (size_t)(registers - after_chain));
	buffer_add(out, rest, (size_t)(record->body + record_body_size(record) - rest));
	record_end(out, start);
}
