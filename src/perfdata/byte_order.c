#include "perfdata/byte_order.h"

#include "perfdata/sample.h"

/* Swaps fields one after the other, and stops quietly at the end: decoding reports a short record. */
struct swapper {
	uint8_t *next, *end;
};

/* Each digit is a field's size, '.' passes over four bytes, and '*' is words to the end. */
static const char *const layouts[RECORD_TYPE_LIMIT] = {
	[PERF_RECORD_MMAP] = "44888",
	[PERF_RECORD_LOST] = "88",
	[PERF_RECORD_COMM] = "44",
	[PERF_RECORD_EXIT] = "44448",
	[PERF_RECORD_THROTTLE] = "888",
	[PERF_RECORD_UNTHROTTLE] = "888",
	[PERF_RECORD_FORK] = "44448",
	[PERF_RECORD_READ] = "44*",
	[PERF_RECORD_MMAP2] = "44888448844",
	[PERF_RECORD_AUX] = "888",
	[PERF_RECORD_ITRACE_START] = "44",
	[PERF_RECORD_LOST_SAMPLES] = "8",
	[PERF_RECORD_SWITCH_CPU_WIDE] = "44",
	[PERF_RECORD_NAMESPACES] = "44*",
	[PERF_RECORD_KSYMBOL] = "8422",
	[PERF_RECORD_BPF_EVENT] = "224",
	[PERF_RECORD_CGROUP] = "8",
	[PERF_RECORD_TEXT_POKE] = "822",
	[RECORD_CALLCHAIN_DEFERRED] = "*",
	[RECORD_HEADER_EVENT_TYPE] = "8",
	[RECORD_HEADER_BUILD_ID] = "4",
	[RECORD_ID_INDEX] = "*",
	[RECORD_AUXTRACE_INFO] = "44*",
	[RECORD_STAT_CONFIG] = "*",
	[RECORD_STAT] = "844888",
	[RECORD_STAT_ROUND] = "88",
	[RECORD_EVENT_UPDATE] = "88",
	[RECORD_TIME_CONV] = "88888",
	[RECORD_HEADER_FEATURE] = "8",
};

#define MMAP2_WITH_BUILD_ID "44888......44"
#define ATTRIBUTE_LAYOUT "448888..44888844842244*"
enum { ATTRIBUTE_FLAGS_OFFSET = 40, THREAD_MAP_NAME_SIZE = 16 };

static void skip(struct swapper *swapper, uint64_t size)
{
	swapper->next += MINIMUM(size, (uint64_t)(swapper->end - swapper->next));
}

/* Returns the field's value, or 0 at the end. */
static uint64_t swap_field(struct swapper *swapper, size_t size)
{
	uint8_t *field = swapper->next;

	skip(swapper, size);
	if ((size_t)(swapper->next - field) < size)
		return 0;
	for (size_t i = 0; i < size / 2; i++) {
		uint8_t byte = field[i];

		field[i] = field[size - 1 - i];
		field[size - 1 - i] = byte;
	}
	return size == 8 ? load_u64(field) : size == 4 ? load_u32(field) : load_u16(field);
}

static void swap_array(struct swapper *swapper, uint64_t count, size_t size)
{
	for (; count && swapper->next < swapper->end; count--)
		swap_field(swapper, size);
}

static void swap_layout(struct swapper *swapper, const char *layout)
{
	for (; layout && *layout; layout++) {
		if (*layout == '*')
			swap_array(swapper, UINT64_MAX, 8);
		else if (*layout == '.')
			skip(swapper, 4);
		else
			swap_field(swapper, (size_t)(*layout - '0'));
	}
}

void attribute_swap(uint8_t *attribute, size_t size)
{
	swap_layout(&(struct swapper){ attribute, attribute + size }, ATTRIBUTE_LAYOUT);
	/* Bit-fields fill each byte from its other end. */
	for (size_t i = ATTRIBUTE_FLAGS_OFFSET; i < MINIMUM(size, (size_t)ATTRIBUTE_FLAGS_OFFSET + 8); i++) {
		unsigned reversed = 0;

		for (unsigned bit = 0; bit < 8; bit++)
			reversed |= (attribute[i] >> bit & 1U) << (7 - bit);
		attribute[i] = (uint8_t)reversed;
	}
	/* That also reversed the one field of two bits. */
	struct perf_event_attr flags = { 0 };

	memcpy(&flags, attribute, MINIMUM(size, (size_t)PERF_ATTR_SIZE_VER0));
	flags.precise_ip = (flags.precise_ip >> 1 | flags.precise_ip << 1) & 3;
	memcpy(attribute, &flags, MINIMUM(size, (size_t)PERF_ATTR_SIZE_VER0));
}

/* A big-endian writer fills the word from its top. */
static uint64_t branch_flags_from_big_endian(uint64_t flags)
{
	static const unsigned widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };
	uint64_t result = 0;

	for (unsigned i = 0, position = 0; i < COUNT_OF(widths); position += widths[i++])
		result |= (flags >> (64 - position - widths[i]) & ((1U << widths[i]) - 1)) << position;
	return result;
}

static void swap_branches(struct swapper *swapper, uint64_t options)
{
	uint64_t count = swap_field(swapper, 8);

	swap_array(swapper, !!(options & PERF_SAMPLE_BRANCH_HW_INDEX), 8);
	for (uint64_t i = 0;
	     i < count && swapper->end - swapper->next >= (ptrdiff_t)sizeof(struct branch_entry); i++) {
		swap_array(swapper, 2, 8);
		uint64_t flags = swap_field(swapper, 8);

		store_u64(swapper->next - 8,
			  HOST_IS_BIG_ENDIAN ? flags : branch_flags_from_big_endian(flags));
	}
	if (options & BRANCH_SAMPLE_COUNTERS)
		swap_array(swapper, count, 8);
}

static void swap_counters(struct swapper *swapper, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? swap_field(swapper, 8) : 1;

	swap_array(swapper, counter_time_words(format) + count * counter_value_words(format), 8);
}

static void swap_ids(struct swapper *swapper, const struct event *event, const uint64_t *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (event_has(event, fields[i]))
			swap_layout(swapper, fields[i] & (PERF_SAMPLE_TID | PERF_SAMPLE_CPU) ? "44" : "8");
}

static void swap_sample(struct swapper *swapper, const struct event *event)
{
	const struct perf_event_attr *attribute = &event->attribute;

	swap_ids(swapper, event, sample_fixed_fields, COUNT_OF(sample_fixed_fields));
	if (event_has(event, PERF_SAMPLE_READ))
		swap_counters(swapper, attribute->read_format);
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		swap_array(swapper, swap_field(swapper, 8), 8);
	if (event_has(event, PERF_SAMPLE_RAW))
		skip(swapper, swap_field(swapper, 4));
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		swap_branches(swapper, attribute->branch_sample_type);
	if (event_has(event, PERF_SAMPLE_REGS_USER) && swap_field(swapper, 8))
		swap_array(swapper, (uint64_t)__builtin_popcountll(attribute->sample_regs_user), 8);
	if (event_has(event, PERF_SAMPLE_STACK_USER))
		skip(swapper, swap_field(swapper, 8));
	swap_layout(swapper, "*");
}

static void swap_cpu_map(struct swapper *swapper)
{
	enum { LIST, MASK, RANGE };
	uint64_t kind = swap_field(swapper, 2);

	if (kind == LIST) {
		swap_array(swapper, swap_field(swapper, 2), 2);
	} else if (kind == MASK) {
		uint64_t count = swap_field(swapper, 2);
		bool is_wide = swap_field(swapper, 2) == 8;

		skip(swapper, is_wide ? 4 : 0);
		swap_array(swapper, count, is_wide ? 8 : 4);
	} else if (kind == RANGE) {
		skip(swapper, 2);
		swap_layout(swapper, "22");
	}
}

static void swap_tool_record(struct swapper *swapper, const struct record *record)
{
	if (record->type < RECORD_TYPE_LIMIT)
		swap_layout(swapper, layouts[record->type]);
	bool is_update = record->type == RECORD_EVENT_UPDATE && swapper->next < swapper->end;

	if (is_update && load_u64(record->body) == EVENT_UPDATE_SCALE)
		swap_field(swapper, 8);
	if (record->type == RECORD_CPU_MAP || (is_update && load_u64(record->body) == EVENT_UPDATE_CPUS))
		swap_cpu_map(swapper);
	if (record->type != RECORD_THREAD_MAP)
		return;
	for (swap_field(swapper, 8); swapper->next < swapper->end; skip(swapper, THREAD_MAP_NAME_SIZE))
		swap_field(swapper, 8);
}

void record_swap(const struct recording *recording, struct record *record)
{
	swap_layout(&(struct swapper){ (uint8_t *)record, record->body }, "422");
	struct swapper body = { record->body, record->body + record_body_size(record) };

	if (record->type >= RECORD_FIRST_TOOL_TYPE) {
		swap_tool_record(&body, record);
		return;
	}
	if (!recording->events.count)
		return;
	const struct event *event = recording_event_of_foreign(recording, record);

	if (!event)
		event = recording->events.items[0];
	if (record->type == PERF_RECORD_SAMPLE) {
		swap_sample(&body, event);
		return;
	}
	struct swapper trailer = { body.end - MINIMUM((size_t)event->trailer_size, record_body_size(record)),
				   body.end };
	bool has_build_id =
		record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID;

	body.end = trailer.next;
	swap_layout(&body, has_build_id ? MMAP2_WITH_BUILD_ID : layouts[record->type]);
	swap_ids(&trailer, event, trailer_fields, COUNT_OF(trailer_fields));
}
