#include "output/report/raw_dump.h"

#include <inttypes.h>

#include "output/report/record_details.h"
#include "perfdata/data_source.h"
#include "perfdata/registers.h"

enum { BYTES_PER_LINE = 16 };

static void add_bytes(struct buffer *out, const struct record *record)
{
	const uint8_t *bytes = (const uint8_t *)record;

	buffer_printf(out, ".\n. ... raw event: size %u bytes\n", record->size);
	for (size_t start = 0; start < record->size; start += BYTES_PER_LINE) {
		size_t count = MINIMUM(record->size - start, (size_t)BYTES_PER_LINE);

		buffer_add_string(out, ".  ");
		buffer_add_hex_zero_padded(out, start, 4);
		buffer_add_string(out, ": ");
		for (size_t i = 0; i < count; i++) {
			buffer_add_char(out, ' ');
			buffer_add_hex_zero_padded(out, bytes[start + i], 2);
		}
		buffer_add_repeated(out, ' ', 2 + 3 * (BYTES_PER_LINE - count));
		for (size_t i = start; i < start + count; i++)
			buffer_add_char(out, bytes[i] >= ' ' && bytes[i] <= '~' ? (char)bytes[i] : '.');
		buffer_add_repeated(out, ' ', BYTES_PER_LINE - count);
		buffer_add_char(out, '\n');
	}
	buffer_add_char(out, '\n');
}

static void add_call_chain(struct buffer *out, const struct sample *sample)
{
	buffer_printf(out, "... FP chain: nr:%" PRIu32 "\n", sample->callchain_count);
	for (uint32_t i = 0; i < sample->callchain_count; i++) {
		buffer_add_string(out, "..... ");
		buffer_add_unsigned(out, i, 2);
		buffer_add_string(out, ": ");
		buffer_add_hex_zero_padded(out, sample->callchain[i], 16);
		buffer_add_char(out, '\n');
	}
}

static void add_branches(struct buffer *out, const struct sample *sample)
{
	static const char *const types[16] = { "",	 "COND",      "UNCOND",	  "IND",
					       "CALL",	 "IND_CALL",  "RET",	  "SYSCALL",
					       "SYSRET", "COND_CALL", "COND_RET", "ERET",
					       "IRQ",	 "SERROR",    "NO_TX",	  "" };

	buffer_printf(out, "... branch stack: nr:%" PRIu32 "\n", sample->branch_count);
	for (uint32_t i = 0; i < sample->branch_count; i++) {
		const struct branch_entry *branch = &sample->branches[i];
		uint64_t flags = branch->flags;

		buffer_printf(out,
			      "..... %2" PRIu32 ": %016" PRIx64 " -> %016" PRIx64
			      " %u cycles %c%c%c%c %x %s\n",
			      i, branch->from, branch->to, branch_cycles(branch),
			      flags & BRANCH_MISPREDICTED ? 'M' : ' ', flags & BRANCH_PREDICTED ? 'P' : ' ',
			      flags & BRANCH_ABORT ? 'A' : ' ', flags & BRANCH_IN_TRANSACTION ? 'T' : ' ',
			      (unsigned)(flags >> 33), types[branch_type(branch)]);
	}
}

static void add_registers(struct buffer *out, const char *kind, const struct registers *registers,
			  unsigned machine)
{
	char name[REGISTER_NAME_SIZE];
	uint64_t value;

	if (!registers->values)
		return;
	buffer_printf(out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, registers->mask,
		      registers->abi == PERF_SAMPLE_REGS_ABI_32 ? "32-bit" : "64-bit");
	for (unsigned number = 0; number < 64; number++)
		if (registers_get(registers, number, &value))
			buffer_printf(out, ".... %-5s 0x%016" PRIx64 "\n",
				      register_name(machine, number, name) ?: "unknown", value);
}

static void add_counters(struct buffer *out, const struct counter_values *counters)
{
	buffer_add_string(out, "... sample_read:\n");
	if (counters->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		buffer_printf(out, "...... time enabled %016" PRIx64 "\n", counters->time_enabled);
	if (counters->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		buffer_printf(out, "...... time running %016" PRIx64 "\n", counters->time_running);
	if (counters->format & PERF_FORMAT_GROUP)
		buffer_printf(out, ".... group nr %" PRIu64 "\n", counters->count);
	for (size_t i = 0; i < counters->count; i++) {
		struct counter_value counter = counter_values_at(counters, i);

		buffer_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64, counter.id, counter.value);
		if (counters->format & READ_FORMAT_LOST)
			buffer_printf(out, ", lost %" PRIu64, counter.lost);
		buffer_add_char(out, '\n');
	}
}

static void add_page_size(struct buffer *out, const char *kind, uint64_t size)
{
	buffer_printf(out, " .. %s page size: ", kind);
	page_size_describe(out, size);
	buffer_add_char(out, '\n');
}

static void add_memory_fields(struct buffer *out, const struct event *event, const struct sample *sample)
{
	if (event_has(event, PERF_SAMPLE_WEIGHT_STRUCT))
		buffer_printf(out, "... weight: %" PRIu64 ",0x%x,0x%x\n", sample->weight,
			      sample->instruction_latency, sample->pipeline_cycles);
	else if (event_has(event, PERF_SAMPLE_WEIGHT))
		buffer_printf(out, "... weight: %" PRIu64 "\n", sample->weight);
	if (event_has(event, PERF_SAMPLE_DATA_SRC))
		buffer_printf(out, " . data_src: 0x%" PRIx64 "\n", sample->data_source);
	if (event_has(event, PERF_SAMPLE_PHYS_ADDR))
		buffer_printf(out, " .. phys_addr: 0x%" PRIx64 "\n", sample->physical_address);
	if (event_has(event, PERF_SAMPLE_DATA_PAGE_SIZE))
		add_page_size(out, "data", sample->data_page_size);
	if (event_has(event, PERF_SAMPLE_CODE_PAGE_SIZE))
		add_page_size(out, "code", sample->code_page_size);
	if (event_has(event, PERF_SAMPLE_TRANSACTION))
		buffer_printf(out, "... transaction: %" PRIx64 "\n", sample->transaction);
}

static void add_sample(const struct raw_dump *dump, const struct item *item, struct buffer *out)
{
	const struct event *event = item->event->leader->attribute.sample_type & PERF_SAMPLE_READ ?
					    item->event->leader :
					    item->event;
	unsigned machine = recording_machine(dump->recording);
	struct sample sample = item->sample;

	/* An item of a group that is read has its counter's increase, not the recorded period. */
	if (event_has(event, PERF_SAMPLE_READ) && error_discard(sample_decode(event, item->record, &sample)))
		sample = item->sample;
	buffer_printf(out,
		      "PERF_RECORD_SAMPLE(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64
		      "\n",
		      item->record->misc, sample.pid, sample.tid, sample.ip, sample.period, sample.address);
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		add_call_chain(out, &sample);
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		add_branches(out, &sample);
	add_registers(out, "user", &sample.user_registers, machine);
	add_registers(out, "intr", &sample.interrupt_registers, machine);
	if (event_has(event, PERF_SAMPLE_STACK_USER))
		buffer_printf(out, "... ustack: size %zu, offset 0x%tx\n", sample.user_stack.size,
			      sample.user_stack.data ? sample.user_stack.data - item->record->body : 0);
	add_memory_fields(out, event, &sample);
	if (event_has(event, PERF_SAMPLE_READ))
		add_counters(out, &sample.counters);
}

static void add_record(const struct raw_dump *dump, const struct item *item, struct buffer *out)
{
	const struct record *record = item->record;

	buffer_printf(out, "\n%#" PRIx64 "@%s [%#x]: event: %" PRIu32 "\n", item->file_offset,
		      dump->recording->name, record->size, record->type);
	add_bytes(out, record);

	const struct event *first = dump->recording->events.items[0];
	bool has_ids = item->event && (item_is_sample(item) || first->attribute.sample_id_all);

	if (event_has(first, PERF_SAMPLE_CPU))
		buffer_printf(out, "%" PRIu32 " ",
			      has_ids && item->sample.cpu != NO_CPU ? item->sample.cpu : 0);
	if (event_has(first, PERF_SAMPLE_TIME))
		buffer_printf(out, "%" PRIu64 " ",
			      has_ids && item->sample.time != NO_TIME ? item->sample.time : 0);
	buffer_printf(out, "%#" PRIx64 " [%#x]: ", item->file_offset, record->size);
	if (item_is_sample(item))
		add_sample(dump, item, out);
	else
		record_details_print(record, out);
}

static struct error *commit(void *context, struct item *item, struct buffer *output)
{
	struct raw_dump *dump = context;

	event_statistics_add(dump->by_event, item);
	/* Each member of a group that is read is an item with the same record. */
	if (item->record != dump->last_record || item->file_offset != dump->last_offset)
		add_record(dump, item, output);
	dump->last_record = item->record;
	dump->last_offset = item->file_offset;
	if (item_is_sample(item))
		buffer_printf(output, " ... thread: %s:%d\n ...... dso: %s\n", item->thread->comm,
			      item->thread->tid,
			      item->location->binary ? binary_name(item->location->binary) : "<not found>");
	return sink_flush_if_full(dump->sink, output);
}

static struct error *commit_output(void *context, struct buffer *output)
{
	return sink_flush(((struct raw_dump *)context)->sink, output);
}

struct consumer raw_dump_consumer(struct raw_dump *dump)
{
	struct consumer consumer = {
		.context = dump,
		.needs = NEED_LOCATION,
		.commit = commit,
		.commit_output = commit_output,
	};

	for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
		consumer.record_types[type] = true;
	return consumer;
}
