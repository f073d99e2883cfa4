/* Decoding samples. Pointers in the result point into the record and live as long as it. */
#pragma once

#include "base/error.h"
#include "perfdata/event.h"

struct branch_entry {
	uint64_t from, to;
	uint64_t flags; /* as a little-endian host lays out struct perf_branch_entry's bits */
} __attribute__((packed, may_alias));

enum { BRANCH_MISPREDICTED = 1, BRANCH_PREDICTED = 2, BRANCH_IN_TRANSACTION = 4, BRANCH_ABORT = 8 };

static inline unsigned branch_cycles(const struct branch_entry *entry)
{
	return entry->flags >> 4 & 0xffff;
}

static inline unsigned branch_type(const struct branch_entry *entry)
{
	return entry->flags >> 20 & 0xf;
}

/* "COND", "CALL" and so on, or "" if the kind was not recorded. */
const char *branch_type_name(const struct branch_entry *entry);

struct registers {
	uint64_t abi; /* PERF_SAMPLE_REGS_ABI_NONE: there are none */
	uint64_t mask; /* `values` has one for each set bit */
	const unaligned_u64 *values;
};

/* What PERF_SAMPLE_READ or a READ record holds; see counter_values_at. */
struct counter_values {
	uint64_t format; /* the attribute's read_format */
	uint64_t count, time_enabled, time_running;
	const unaligned_u64 *words;
};

struct counter_value {
	uint64_t value, id, lost;
};

/* A field that was not recorded is 0, except where noted. */
struct sample {
	uint64_t ip, address;
	uint64_t time; /* or NO_TIME */
	uint64_t period; /* or the attribute's fixed period */
	uint64_t id, stream_id; /* or UINT64_MAX */
	int32_t pid, tid; /* or -1 */
	uint32_t cpu; /* or NO_CPU */
	uint16_t misc;
	uint8_t cpu_mode;

	uint32_t callchain_count, branch_count;
	const unaligned_u64 *callchain; /* with the PERF_CONTEXT_ markers */
	struct span raw; /* in the recording's byte order */
	const struct branch_entry *branches;
	uint64_t branch_hardware_index;
	struct counter_values counters;
	struct registers user_registers, interrupt_registers;
	struct span user_stack; /* the part that was filled, in the recording's byte order */
	uint64_t weight;
	uint16_t instruction_latency, pipeline_cycles;
	uint64_t data_source, transaction, physical_address, cgroup, data_page_size, code_page_size;
};

#define NO_TIME UINT64_MAX
#define NO_CPU UINT32_MAX

MUST_USE struct error *sample_decode(const struct event *event, const struct record *record,
				     struct sample *out);

/* A quick test that finds most damage: do the fixed fields fit, and a call chain or raw data after them? */
static inline bool sample_seems_whole(const struct event *event, const struct record *record)
{
	size_t size = record_body_size(record), end = event->offsets.end;

	if (size < end)
		return false;
	if (event_has(event, PERF_SAMPLE_READ))
		return true;
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		return size - end >= 8 && load_u64(record->body + end) < (size - end) / 8;
	return !event_has(event, PERF_SAMPLE_RAW) ||
	       (size - end >= 4 && load_u32(record->body + end) <= size - end - 4);
}

#define SAMPLE_FIXED_FIELDS                                                                                \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | \
	 PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

/* Whether that test covers all of the event's fields. */
static inline bool sample_check_is_complete(const struct event *event)
{
	uint64_t rest = event->attribute.sample_type & ~(uint64_t)SAMPLE_FIXED_FIELDS;

	return !rest || rest == PERF_SAMPLE_CALLCHAIN || rest == PERF_SAMPLE_RAW;
}

/* Completes it for a tracepoint with a call chain. Such a sample must seem whole. */
static inline bool sample_is_whole_stack_and_raw(const struct event *event, const struct record *record)
{
	if ((event->attribute.sample_type & ~(uint64_t)SAMPLE_FIXED_FIELDS) !=
	    (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW))
		return false;
	size_t size = record_body_size(record);
	size_t raw = event->offsets.end + 8 + 8 * (size_t)load_u64(record->body + event->offsets.end);

	return size - raw >= 4 && load_u32(record->body + raw) <= size - raw - 4;
}

static inline uint64_t word_or(const uint8_t *fields, uint8_t offset, uint64_t otherwise)
{
	return offset == NO_FIELD ? otherwise : load_u64(fields + offset);
}

/* Sets the fields that have offsets, and clears the others. */
static inline void sample_decode_fixed(const struct event *event, const struct record *record,
				       const struct sample_offsets *offsets, const uint8_t *fields,
				       struct sample *restrict out)
{
	enum { REST = offsetof(struct sample, callchain_count), PART = 16 };

	/* In parts, which are vector moves: as a whole it becomes a slow string instruction. */
#pragma GCC unroll 16
	for (size_t at = REST; at < sizeof(*out); at += PART)
		memset((char *)out + at, 0, MINIMUM(sizeof(*out) - at, (size_t)PART));
	out->ip = word_or(fields, offsets->ip, 0);
	out->address = word_or(fields, offsets->address, 0);
	out->time = word_or(fields, offsets->time, NO_TIME);
	out->period = word_or(fields, offsets->period, event->attribute.sample_period);
	out->id = word_or(fields, offsets->id, UINT64_MAX);
	out->stream_id = word_or(fields, offsets->stream_id, UINT64_MAX);
	store_u64(&out->pid, word_or(fields, offsets->thread, UINT64_MAX));
	out->cpu = offsets->cpu == NO_FIELD ? NO_CPU : load_u32(fields + offsets->cpu);
	out->misc = record->misc;
	out->cpu_mode = record_cpu_mode(record);
}

/* sample_decode without a call, for an event whose check is complete. Returns false if the sample is not whole. */
static inline bool sample_decode_plain(const struct event *event, const struct record *record,
				       struct sample *restrict out)
{
	const uint8_t *rest = record->body + event->offsets.end;

	if (!sample_seems_whole(event, record))
		return false;
	sample_decode_fixed(event, record, &event->offsets, record->body, out);
	if (event_has(event, PERF_SAMPLE_CALLCHAIN)) {
		out->callchain_count = (uint32_t)load_u64(rest);
		out->callchain = (const unaligned_u64 *)(rest + 8);
	} else if (event_has(event, PERF_SAMPLE_RAW)) {
		out->raw = (struct span){ rest + 4, load_u32(rest) };
	}
	return true;
}

/* The time of any kernel record, or NO_TIME. A sample must seem whole. */
static inline uint64_t record_time(const struct event *event, const struct record *record)
{
	if (LIKELY(record->type == PERF_RECORD_SAMPLE))
		return event->offsets.time == NO_FIELD ? NO_TIME :
							 load_u64(record->body + event->offsets.time);
	if (event->trailer.time == NO_FIELD || record_body_size(record) < event->trailer_size)
		return NO_TIME;
	return load_u64(record->body + record_body_size(record) - event->trailer_size + event->trailer.time);
}

/* Decodes the ids at the end of any other kernel record: thread, time, id and CPU. */
void sample_decode_trailer(const struct event *event, const struct record *record, struct sample *out);

static inline size_t counter_time_words(uint64_t format)
{
	return !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) + !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static inline size_t counter_value_words(uint64_t format)
{
	return 1 + !!(format & PERF_FORMAT_ID) + !!(format & READ_FORMAT_LOST);
}

struct cursor;
MUST_USE struct error *counter_values_read(struct cursor *cursor, uint64_t format,
					   struct counter_values *out);
struct counter_value counter_values_at(const struct counter_values *values, size_t index);

/* Where the call chain has its PERF_CONTEXT_USER marker, or else its length. */
static inline uint32_t sample_user_part(const struct sample *sample)
{
	uint32_t i = 0;

	while (i < sample->callchain_count && sample->callchain[i] != (uint64_t)PERF_CONTEXT_USER)
		i++;
	return i;
}

/* Whether the copied stack is as long as it may be, so that the real one may go on beyond it. */
static inline bool sample_stack_is_full(const struct event *event, const struct sample *sample)
{
	/* The kernel shortens a copy so that the record fits. There is always room for this much. */
	const uint32_t surely_fitting = 60000;

	return sample->user_stack.size >= event->attribute.sample_stack_user ||
	       sample->user_stack.size >= surely_fitting;
}

/* `number` is the architecture's PERF_REG_ number. */
static inline bool registers_get(const struct registers *registers, unsigned number, uint64_t *out)
{
	if (!registers->values || number >= 64 || !(registers->mask >> number & 1))
		return false;
	*out = registers->values[__builtin_popcountll(registers->mask & ((UINT64_C(1) << number) - 1))];
	return true;
}
