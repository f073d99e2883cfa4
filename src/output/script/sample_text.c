#include "output/script/sample_text.h"

#include <ctype.h>

#include "output/script/code_text.h"
#include "output/script/frame_text.h"
#include "output/script/trace_text.h"
#include "perfdata/data_source.h"
#include "perfdata/registers.h"
#include "replay/resolver.h"

#define BRANCH_FIELDS (FIELD(BRANCHES) | FIELD(BRANCH_SYMBOLS) | FIELD(BRANCH_OFFSETS))
#define INSTRUCTION_FIELDS (FIELD(INSTRUCTION) | FIELD(INSTRUCTION_LENGTH) | FIELD(DISASSEMBLY))
#define FIELDS_BEFORE_PLACE                                                                 \
	(FIELD(ADDRESS) | FIELD(DATA_SOURCE) | FIELD(WEIGHT) | FIELD(INSTRUCTION_LATENCY) | \
	 FIELD(RETIRE_LATENCY) | FIELD(CGROUP))
#define FIELDS_AFTER_PLACE                                                                              \
	(FIELD(INTERRUPT_REGISTERS) | FIELD(USER_REGISTERS) | BRANCH_FIELDS | FIELD(PHYSICAL_ADDRESS) | \
	 FIELD(DATA_PAGE_SIZE) | FIELD(CODE_PAGE_SIZE) | INSTRUCTION_FIELDS | PATH_FIELDS)

static bool is_software_event(const struct event *event, uint64_t config)
{
	return event->attribute.type == PERF_TYPE_SOFTWARE && event->attribute.config == config;
}

static void add_data_address(const struct script_style *style, const struct item *item, uint64_t fields,
			     struct buffer *out)
{
	buffer_add_hex(out, item->sample.address, 16);
	if (!is_software_event(item->event, PERF_COUNT_SW_PAGE_FAULTS) &&
	    !is_software_event(item->event, PERF_COUNT_SW_PAGE_FAULTS_MIN) &&
	    !is_software_event(item->event, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		return;
	if (!(fields & (FIELD(SYMBOL) | FIELD(BINARY))))
		return;
	const struct frame *frame =
		resolver_frame_in_any_mode(item->resolver, item->thread, item->sample.address);

	if (fields & FIELD(SYMBOL)) {
		buffer_add_char(out, ' ');
		frame_print_symbol(frame, fields & FIELD(SYMBOL_OFFSET), out);
	}
	if (fields & FIELD(BINARY)) {
		buffer_add_char(out, ' ');
		frame_print_binary(style, frame, fields, out);
	}
}

static void add_data_source(uint64_t source, struct buffer *out, struct growing_column *column)
{
	size_t start = out->size;

	buffer_add_hex(out, source, 16);
	buffer_add_char(out, ' ');
	data_source_describe(out, source);
	*column = (struct growing_column){ out->size, out->size - start };
}

static __attribute__((noinline)) void add_before_place(const struct script_style *style,
						       const struct item *item, uint64_t fields,
						       struct buffer *out, struct growing_column *column)
{
	if (fields & FIELD(ADDRESS))
		add_data_address(style, item, fields, out);
	if (fields & FIELD(DATA_SOURCE))
		add_data_source(item->sample.data_source, out, column);
	if (fields & FIELD(WEIGHT))
		buffer_add_unsigned(out, item->sample.weight, 16);
	if (fields & FIELD(INSTRUCTION_LATENCY))
		buffer_add_unsigned(out, item->sample.instruction_latency, 16);
	if (fields & FIELD(RETIRE_LATENCY))
		buffer_add_unsigned(out, item->sample.pipeline_cycles, 16);
	column->cgroup_place = out->size;
}

static void add_registers(unsigned machine, const struct registers *registers, struct buffer *out)
{
	if (!registers->values)
		return;
	buffer_add_string(out, " ABI:");
	buffer_add_unsigned(out, registers->abi, 0);
	buffer_add_char(out, ' ');
	registers_describe(out, registers, machine);
}

/* Of the three forms, perf prints only the first that is asked for. */
static void add_branch_end(const struct script_style *style, const struct item *item, uint64_t fields,
			   uint64_t address, struct buffer *out)
{
	bool is_plain = fields & FIELD(BRANCHES);
	const struct frame *frame = is_plain && !(fields & FIELD(BINARY)) ?
					    NULL :
					    resolver_frame_in_any_mode(item->resolver, item->thread, address);

	if (!is_plain && fields & FIELD(BRANCH_SYMBOLS)) {
		frame_print_symbol(frame, true, out);
	} else {
		buffer_add(out, "0x", 2);
		buffer_add_hex(
			out,
			is_plain || !frame->mapping ?
				address :
				address - frame->mapping->start +
					(frame->mapping->is_identity ? 0 : frame->mapping->page_offset),
			0);
	}
	if (fields & FIELD(BINARY))
		frame_print_binary(style, frame, fields, out);
	buffer_add_char(out, '/');
}

static void add_branches(const struct script_style *style, const struct item *item, uint64_t fields,
			 struct buffer *out)
{
	for (size_t i = 0; i < item->sample.branch_count; i++) {
		const struct branch_entry *branch = &item->sample.branches[i];
		const char *type = branch_type_name(branch);
		char flags[] = {
			branch->flags & BRANCH_MISPREDICTED ? 'M' :
			branch->flags & BRANCH_PREDICTED    ? 'P' :
							      '-',
			'/',
			branch->flags & BRANCH_IN_TRANSACTION ? 'X' : '-',
			'/',
			branch->flags & BRANCH_ABORT ? 'A' : '-',
			'/',
		};

		if (fields & FIELD(BRANCHES) || !(fields & FIELD(BRANCH_SYMBOLS)))
			buffer_add_char(out, ' ');
		add_branch_end(style, item, fields, branch->from, out);
		add_branch_end(style, item, fields, branch->to, out);
		buffer_add(out, flags, sizeof(flags));
		buffer_add_unsigned(out, branch_cycles(branch), 0);
		buffer_add_char(out, '/');
		buffer_add_string(out, type);
		buffer_add_char(out, ' ');
	}
}

static bool is_printable_string(struct span raw)
{
	size_t length = strnlen((const char *)raw.data, raw.size);

	for (size_t i = 0; i < raw.size; i++)
		if (i < length ? !isprint(raw.data[i]) && !isspace(raw.data[i]) : raw.data[i])
			return false;
	return length && length < raw.size;
}

static void add_bpf_output(struct span raw, struct buffer *out)
{
	enum { ROW = 8 };

	buffer_add_char(out, '\n');
	for (size_t row = 0; row < raw.size; row += ROW) {
		buffer_printf(out, "%17s %04zx:", row ? "" : "BPF output:", row);
		for (size_t i = row; i < row + ROW; i++)
			buffer_printf(out, i < raw.size ? " %02x" : "   ", i < raw.size ? raw.data[i] : 0);
		buffer_add_string(out, "  ");
		for (size_t i = row; i < MINIMUM(row + ROW, raw.size); i++)
			buffer_add_char(out, isprint(raw.data[i]) ? (char)raw.data[i] : '.');
		buffer_add_char(out, '\n');
	}
	if (raw.size && is_printable_string(raw))
		buffer_printf(out, "%17s \"%s\"\n", "BPF string:", (const char *)raw.data);
}

static __attribute__((noinline)) void add_after_place(const struct script_style *style,
						      const struct item *item, uint64_t fields,
						      struct buffer *out)
{
	const struct sample *sample = &item->sample;

	if (fields & FIELD(INTERRUPT_REGISTERS))
		add_registers(style->machine, &sample->interrupt_registers, out);
	if (fields & FIELD(USER_REGISTERS))
		add_registers(style->machine, &sample->user_registers, out);
	if (fields & BRANCH_FIELDS)
		add_branches(style, item, fields, out);
	if (fields & FIELD(BPF_OUTPUT) && is_software_event(item->event, PERF_COUNT_SW_BPF_OUTPUT))
		add_bpf_output(sample->raw, out);
	if (fields & INSTRUCTION_FIELDS)
		code_text_print_instruction(style, item, out);
	if (fields & PATH_FIELDS)
		code_text_print_path(style, item, out);
	if (fields & FIELD(PHYSICAL_ADDRESS))
		buffer_add_hex(out, sample->physical_address, 16);
	if (fields & FIELD(DATA_PAGE_SIZE)) {
		buffer_add_char(out, ' ');
		page_size_describe(out, sample->data_page_size);
	}
	if (fields & FIELD(CODE_PAGE_SIZE)) {
		buffer_add_char(out, ' ');
		page_size_describe(out, sample->code_page_size);
	}
}

static inline void add_period(struct sample_text_cache *cache, uint64_t period, struct buffer *out)
{
	enum { WIDTH = 10 };

	if (cache->period == period && cache->period_text[WIDTH] == ' ') {
		buffer_add_short(out, cache->period_text, WIDTH + 1, sizeof(cache->period_text));
		return;
	}
	size_t start = out->size;

	buffer_add_unsigned(out, period, WIDTH);
	buffer_add_char(out, ' ');
	cache->period = period;
	memcpy(cache->period_text, out->data + start, WIDTH + 1);
}

void sample_text_print(const struct script_style *style, struct sample_text_cache *cache,
		       const struct item *item, struct buffer *out, struct growing_column *column)
{
	const struct event_style *own = style_of(style, item);
	uint64_t fields = own->fields;

	if (fields & FIELD(PERIOD))
		add_period(cache, item->sample.period, out);
	if (fields & FIELD(EVENT) && LIKELY(own->label_length <= USUAL_LABEL))
		buffer_add_short(out, own->label, own->label_length, USUAL_LABEL);
	else if (fields & FIELD(EVENT))
		buffer_add(out, own->label, own->label_length);
	if (own->format)
		trace_text_print(style, item, out);
	if (fields & FIELDS_BEFORE_PLACE)
		add_before_place(style, item, fields, out, column);
	if (fields & FIELD(IP))
		frames_print(style, &cache->stacks, item, out);
	if (fields & FIELDS_AFTER_PLACE || (item->sample.raw.size && !own->format))
		add_after_place(style, item, fields, out);
	buffer_add_char(out, '\n');
}
