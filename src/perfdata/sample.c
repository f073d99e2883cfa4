#include "perfdata/sample.h"

#include "base/cursor.h"

static inline struct error *read_words(struct cursor *cursor, uint64_t count, const unaligned_u64 **out)
{
	const uint8_t *bytes;

	TRY(cursor_array(cursor, count, 8, &bytes));
	*out = (const unaligned_u64 *)bytes;
	return NULL;
}

struct error *counter_values_read(struct cursor *cursor, uint64_t format, struct counter_values *out)
{
	const uint8_t *bytes;

	*out = (struct counter_values){ .format = format, .count = 1 };
	/* A group has its times before its values; a single counter has them after its value. */
	if (format & PERF_FORMAT_GROUP)
		TRY(cursor_u64(cursor, &out->count));
	else
		TRY(read_words(cursor, 1, &out->words));
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		TRY(cursor_u64(cursor, &out->time_enabled));
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		TRY(cursor_u64(cursor, &out->time_running));
	if (!(format & PERF_FORMAT_GROUP))
		return cursor_array(cursor, counter_value_words(format) - 1, 8, &bytes);
	TRY(cursor_array(cursor, out->count, 8 * counter_value_words(format), &bytes));
	out->words = (const unaligned_u64 *)bytes;
	return NULL;
}

struct counter_value counter_values_at(const struct counter_values *values, size_t index)
{
	const unaligned_u64 *word = values->words + index * counter_value_words(values->format);
	struct counter_value value = { .value = *word++ };

	if (!(values->format & PERF_FORMAT_GROUP))
		word += counter_time_words(values->format);
	if (values->format & PERF_FORMAT_ID)
		value.id = *word++;
	if (values->format & READ_FORMAT_LOST)
		value.lost = *word;
	return value;
}

static inline struct error *read_callchain(struct cursor *cursor, struct sample *out)
{
	uint64_t count;

	TRY(cursor_u64(cursor, &count));
	TRY(read_words(cursor, count, &out->callchain));
	out->callchain_count = (uint32_t)count;
	return NULL;
}

static inline struct error *read_raw(struct cursor *cursor, struct span *out)
{
	uint32_t size;

	TRY(cursor_u32(cursor, &size));
	TRY(cursor_bytes(cursor, size, &out->data));
	out->size = size;
	return NULL;
}

static struct error *read_branches(struct cursor *cursor, uint64_t options, struct sample *out)
{
	const uint8_t *bytes;
	uint64_t count;

	TRY(cursor_u64(cursor, &count));
	if (options & PERF_SAMPLE_BRANCH_HW_INDEX)
		TRY(cursor_u64(cursor, &out->branch_hardware_index));
	TRY(cursor_array(cursor, count, sizeof(*out->branches), &bytes));
	out->branches = (const struct branch_entry *)bytes;
	out->branch_count = (uint32_t)count;
	return options & BRANCH_SAMPLE_COUNTERS ? cursor_array(cursor, count, 8, &bytes) : NULL;
}

static struct error *read_registers(struct cursor *cursor, uint64_t mask, struct registers *out)
{
	TRY(cursor_u64(cursor, &out->abi));
	if (out->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return NULL;
	out->mask = mask;
	return read_words(cursor, (uint64_t)__builtin_popcountll(mask), &out->values);
}

static struct error *read_user_stack(struct cursor *cursor, struct span *out)
{
	uint64_t size, filled;

	TRY(cursor_u64(cursor, &size));
	if (!size)
		return NULL;
	TRY(cursor_bytes(cursor, size, &out->data));
	TRY(cursor_u64(cursor, &filled));
	if (filled > size)
		return error_create("its stack is said to be larger than its copy");
	out->size = (size_t)filled;
	return NULL;
}

static struct error *read_weight(struct cursor *cursor, bool is_split, struct sample *out)
{
	TRY(cursor_u64(cursor, &out->weight));
	if (is_split) {
		out->instruction_latency = (uint16_t)(out->weight >> 32);
		out->pipeline_cycles = (uint16_t)(out->weight >> 48);
		out->weight &= UINT32_MAX;
	}
	return NULL;
}

static struct error *decode_rare(const struct event *event, struct cursor *cursor, struct sample *out)
{
	const struct perf_event_attr *attribute = &event->attribute;

	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		TRY(read_branches(cursor, attribute->branch_sample_type, out));
	if (event_has(event, PERF_SAMPLE_REGS_USER))
		TRY(read_registers(cursor, attribute->sample_regs_user, &out->user_registers));
	if (event_has(event, PERF_SAMPLE_STACK_USER))
		TRY(read_user_stack(cursor, &out->user_stack));
	if (event_has(event, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		TRY(read_weight(cursor, event_has(event, PERF_SAMPLE_WEIGHT_STRUCT), out));
	if (event_has(event, PERF_SAMPLE_DATA_SRC))
		TRY(cursor_u64(cursor, &out->data_source));
	if (event_has(event, PERF_SAMPLE_TRANSACTION))
		TRY(cursor_u64(cursor, &out->transaction));
	if (event_has(event, PERF_SAMPLE_REGS_INTR))
		TRY(read_registers(cursor, attribute->sample_regs_intr, &out->interrupt_registers));
	if (event_has(event, PERF_SAMPLE_PHYS_ADDR))
		TRY(cursor_u64(cursor, &out->physical_address));
	if (event_has(event, PERF_SAMPLE_CGROUP))
		TRY(cursor_u64(cursor, &out->cgroup));
	if (event_has(event, PERF_SAMPLE_DATA_PAGE_SIZE))
		TRY(cursor_u64(cursor, &out->data_page_size));
	if (event_has(event, PERF_SAMPLE_CODE_PAGE_SIZE))
		TRY(cursor_u64(cursor, &out->code_page_size));
	return NULL;
}

struct error *sample_decode(const struct event *event, const struct record *record, struct sample *out)
{
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);

	cursor.origin = sizeof(*record);
	TRY(cursor_skip(&cursor, event->offsets.end));
	sample_decode_fixed(event, record, &event->offsets, record->body, out);
	if (event_has(event, PERF_SAMPLE_READ))
		TRY(counter_values_read(&cursor, event->attribute.read_format, &out->counters));
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		TRY(read_callchain(&cursor, out));
	if (event_has(event, PERF_SAMPLE_RAW))
		TRY(read_raw(&cursor, &out->raw));
	if (event_has(event, ~(uint64_t)(SAMPLE_FIXED_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
					 PERF_SAMPLE_RAW)))
		return decode_rare(event, &cursor, out);
	return NULL;
}

void sample_decode_trailer(const struct event *event, const struct record *record, struct sample *out)
{
	struct sample_offsets offsets = event->trailer;
	size_t size = record_body_size(record);

	if (size < event->trailer_size)
		memset(&offsets, NO_FIELD, sizeof(offsets));
	sample_decode_fixed(event, record, &offsets,
			    record->body + size - MINIMUM(size, (size_t)event->trailer_size), out);
}

const char *branch_type_name(const struct branch_entry *entry)
{
	static const char *const names[] = { "",	 "COND", "UNCOND",  "IND",    "CALL",
					     "IND_CALL", "RET",	 "SYSCALL", "SYSRET", "COND_CALL",
					     "COND_RET", "ERET", "IRQ",	    "SERROR", "NO_TX" };
	static const char *const extended_names[16] = { "FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
							"ARCH_2",     "ARCH_3",	    "ARCH_4",	  "ARCH_5" };
	const char *name = branch_type(entry) < COUNT_OF(names) ? names[branch_type(entry)] :
								  extended_names[entry->flags >> 26 & 0xf];

	return name ? name : "";
}
