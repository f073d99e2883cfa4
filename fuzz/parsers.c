/* The targets that call a parser directly, and then use what it made. */
#include <math.h>

#include "analysis/oprofile/spec.h"
#include "capture/heap/book.h"
#include "capture/heap/message.h"
#include "capture/python/scopes.h"
#include "capture/python/snapshot.h"
#include "events/event_list.h"
#include "events/metrics/expression.h"
#include "output/sched/stats_text.h"
#include "probe/definition.h"
#include "probe/filter.h"
#include "symbols/go/table.h"
#include "symbols/x86_length.h"
#include "target.h"
#include "tracefmt/print.h"
#include "tracefmt/tracing_data.h"
#include "unwind/cfi.h"
#include "unwind/machine_state.h"

enum { PROBED_ADDRESSES = 12, FRAMES_ADDRESS = 0x100, STACK_ADDRESS = 0x7000 };

static char *copy_text(struct span input)
{
	return copy_string_part((const char *)input.data, input.size);
}

/* Takes off the front, and copies it so that a sanitizer sees a read beyond it. The caller frees it. */
static uint8_t *take_front(struct span *input, size_t *size)
{
	*size = MINIMUM(*size, input->size);
	uint8_t *front = copy_bytes(input->data, *size);

	input->data += *size;
	input->size -= *size;
	return front;
}

static uint8_t take_byte(struct span *input)
{
	if (!input->size)
		return 0;
	input->size--;
	return *input->data++;
}

static const char *any_symbol(UNUSED void *context, uint64_t address, uint64_t *offset)
{
	*offset = address & 0xff;
	return address & 1 ? NULL : "function";
}

static void print_format(const struct trace_catalog *catalog, const struct trace_format *format,
			 struct span raw)
{
	struct trace_printer printer = { .catalog = catalog, .find_symbol = any_symbol };
	AUTO_BUFFER text = { 0 };

	trace_print(&printer, format, raw, &text);
	printer.prefers_short_forms = true;
	trace_print(&printer, format, raw, &text);
	for (size_t i = 0; i < format->field_count; i++) {
		text.size = 0;
		trace_print_raw_field(&format->fields[i], raw, &text);
		trace_print_field_name(&printer, format, &format->fields[i], raw, &text);
	}
}

/* A byte for the machine, a byte for the size of a sample's raw data, that data, and a format or section. */
void fuzz_tracepoint(struct span input)
{
	uint8_t machine = take_byte(&input);
	size_t raw_size = take_byte(&input);
	AUTO_FREE uint8_t *raw = take_front(&input, &raw_size);
	AUTO_TRACE_CATALOG catalog = { 0 };
	struct trace_format *format;

	if (input.size && *input.data == *TRACING_DATA_MAGIC)
		error_discard(trace_catalog_parse(&catalog, input, NULL));
	else if (!error_discard(trace_format_parse(&catalog.arena, machine & 4 ? "sched" : "kmem", input,
						   (struct trace_machine){ machine & 1, machine & 2 ? 4 : 8 },
						   &format)))
		VECTOR_PUSH(&catalog.formats, format);
	VECTOR_FOR_EACH (each, &catalog.formats)
		print_format(&catalog, *each, (struct span){ raw, raw_size });
}

void fuzz_event(struct span input)
{
	AUTO_FREE char *text = copy_text(input);
	AUTO_EVENT_LIST list = { 0 };

	/* Such an event has libdw read whatever file it names; fuzz_probe covers what follows the name. */
	if (strstr(text, "probe:"))
		return;
	if (!error_discard(event_list_parse(&list, text)))
		error_discard(event_list_add_filter(&list, "pid > 1"));
}

/* The metrics m0 to m9 are the input's lines. */
static const char *formula_of(void *context, const char *name)
{
	const struct string_list *lines = context;
	size_t index = name[0] == 'm' && name[1] && !name[2] ? (size_t)(name[1] - '0') : SIZE_MAX;

	return index < lines->count ? lines->items[index] : NULL;
}

static struct error *any_fact(UNUSED void *context, const char *name, const char *argument, double *out)
{
	*out = (double)(strlen(argument ?: name) % 3);
	return *name == 'x' ? error_create("%s is not known", name) : NULL;
}

void fuzz_metric(struct span input)
{
	AUTO_FREE char *text = copy_text(input);
	AUTO_STRING_LIST lines = { 0 };
	CLEANUP(expression_deinit) struct expression expression = { 0 };

	string_list_split(&lines, text, "\n");
	if (!lines.count ||
	    error_discard(expression_compile(&expression, lines.items[0],
					     &(struct expression_scope){ &lines, formula_of, any_fact })))
		return;
	const double usual[] = { 3, 0, -1, 1e300, NAN };
	AUTO_FREE double *values = allocate_zeroed(expression.events.count, sizeof(*values));

	for (size_t i = 0; i < expression.events.count; i++)
		values[i] = usual[i % COUNT_OF(usual)];
	expression_value_for(&expression, values);
}

/* The small languages of the command line: probes, ranges of lines, name filters, OProfile's selections. */
void fuzz_probe(struct span input)
{
	AUTO_FREE char *text = copy_text(input);
	AUTO_PROBE_DEFINITION definition = { 0 };
	CLEANUP(line_range_deinit) struct line_range range = { 0 };
	CLEANUP(profile_specs_deinit) struct profile_specs specs = { 0 };
	AUTO_STRING_LIST words = { 0 };

	error_discard(probe_definition_parse(&definition, text));
	error_discard(line_range_parse(&range, text));
	if (!error_discard(name_filter_check(text)))
		name_filter_accepts(text, "get_value", "_Z9get_valuev");
	string_list_split(&words, text, " ");
	if (!error_discard(profile_specs_parse(&specs, words.items, (int)words.count)))
		profile_spec_keeps_image(&specs.items[0], "/bin/app", "/lib/libc.so");
}

static void evaluate(struct span expression, const struct cfi_table *table)
{
	struct stack_copy stack = { table->frames.bytes, STACK_ADDRESS, table->address_size, table->swap };
	struct register_set registers = { 0 };
	uint64_t cfa = STACK_ADDRESS, value;

	for (unsigned number = 0; number < UNWIND_REGISTER_LIMIT - 1; number++)
		register_set_put(&registers, number, STACK_ADDRESS + 8 * number);
	dwarf_expression_evaluate(expression, NULL, &registers, &stack, &value);
	dwarf_expression_evaluate(expression, &cfa, &registers, &stack, &value);
}

static void use_rule_at(const struct cfi_table *table, uint64_t address)
{
	struct cfi_function function;
	struct unwind_rule rule;

	if (!cfi_table_find(table, address, &function) ||
	    !cfi_function_rule(&function, address % 4 ? &architecture_x86_64 : &architecture_ppc64, address,
			       &rule) ||
	    rule.kind != RULE_RECOVER)
		return;
	for (unsigned i = 0; i <= rule.count; i++) {
		const struct recovery *recovery = i < rule.count ? &rule.recoveries[i] : &rule.cfa;

		if (recovery->kind == RECOVER_AT_EXPRESSION || recovery->kind == RECOVER_FROM_EXPRESSION)
			evaluate((struct span){ rule.expressions + recovery->value, recovery->detail },
				 table);
	}
}

/* A byte of flags, a byte for the size of .eh_frame_hdr, that section, and .eh_frame or .debug_frame. */
void fuzz_unwind(struct span input)
{
	uint8_t flags = take_byte(&input);
	size_t header_size = take_byte(&input);
	AUTO_FREE uint8_t *header = take_front(&input, &header_size);
	CLEANUP(cfi_table_deinit)
	struct cfi_table table = {
		.frames = { input, FRAMES_ADDRESS },
		.header = { { header, header_size }, 0 },
		.is_debug_frame = flags & 1,
		.swap = flags & 2,
		.address_size = flags & 4 ? 4 : 8,
	};

	cfi_table_frames_address(&table);
	cfi_table_prepare(&table);
	for (uint64_t i = 0; i < PROBED_ADDRESSES; i++) {
		use_rule_at(&table, 2 * i * i);
		if (i < table.index.count)
			use_rule_at(&table, table.index.items[i].start + i);
	}
	evaluate(table.header.bytes, &table);
	x86_instruction_length(header, header_size, table.address_size == 8);
}

/* A .gopclntab, which also serves as the data of its functions. */
void fuzz_go(struct span input)
{
	struct source_frame frames[SOURCE_MOST_FRAMES];
	struct go_function function;
	struct go_table table;
	int32_t size;

	if (!go_table_init(&table, input, false) && !go_table_init(&table, input, true))
		return;
	table.function_data = input;
	for (uint64_t i = 0; i < PROBED_ADDRESSES; i++) {
		if (!go_table_function(&table, i % table.function_count, &function) ||
		    !go_function_frame_size(&table, &function, function.start + i, &size))
			continue;
		for (size_t count = go_table_find_source(&table, function.start + i, frames); count--;)
			if (strlen(frames[count].function ?: function.name) +
				    strlen(frames[count].file ?: "") >
			    2 * input.size)
				abort();
	}
}

static void receive_as_lane(struct span input, agent_receiver *receive, void *context)
{
	AUTO_FREE struct agent_channel *channel =
		aligned_alloc(_Alignof(struct agent_channel), sizeof(*channel));

	memset(channel->lanes, 0, sizeof(channel->lanes));
	channel->lanes[0].head = MINIMUM(input.size, AGENT_LANE_BYTES);
	memcpy(channel->bytes[0], input.data, channel->lanes[0].head);
	agent_link_receive(&(struct agent_link){ .channel = channel }, receive, context);
}

static void receive_heap_message(void *book, uint32_t type, const void *body, size_t size)
{
	AUTO_FREE void *copy = copy_bytes(body, size);
	AUTO_FREE struct agent_snapshot *snapshot = NULL;
	struct heap_stack *stack = NULL;
	struct heap_message message;
	AUTO_BUFFER samples = { 0 };

	if (type != AGENT_HEAP || !heap_message_read(copy, size, &message, &snapshot))
		return;
	/* The last words of the copied stack stand in for what the unwinder would make of it. */
	if (snapshot) {
		const uint8_t *start = (const uint8_t *)((const struct python_frame *)(snapshot + 1) +
							 snapshot->frame_count);
		size_t length = MINIMUM(snapshot->stack_size / sizeof(uint64_t), 4) * sizeof(uint64_t);

		stack = heap_book_stack(book, (struct span){ start + snapshot->stack_size - length, length },
					0);
	}
	heap_book_apply(book, &message, stack, &samples);
}

/* The input is a lane of the heap's channel. Its messages go on into the books. */
void fuzz_heap(struct span input)
{
	struct record_options options = { 0 };
	struct plan plan = { &options };
	struct planned_event event = { ROLE_HEAP };
	struct heap_book book = { &plan, 1 };
	AUTO_BUFFER samples = { 0 };

	heap_event_decide(&plan, &event);
	event.attribute.size = sizeof(event.attribute);
	event.attribute.sample_type |= PERF_SAMPLE_ID;
	event.stored = event_create(&event.attribute, sizeof(event.attribute), 0);
	VECTOR_PUSH(&event.stored->ids, 1);
	for (size_t kind = 0; kind < HEAP_KINDS; kind++)
		plan.heap_events[kind] = &event;
	receive_as_lane(input, receive_heap_message, &book);
	heap_book_close(&book, UINT64_MAX, &samples);
	heap_book_deinit(&book);
	event_destroy(event.stored);
}

static void receive_message(void *context, uint32_t type, const void *body, size_t size)
{
	struct python_process *process = context;
	AUTO_FREE void *copy = copy_bytes(body, size);
	struct arena arena = { 0 };

	if (type == AGENT_PYTHON_CODE)
		python_codes_add(&process->codes, copy, size);
	else
		python_snapshot_read(process, copy, size, &arena);
	arena_deinit(&arena);
}

/* The input is both a lane of the agent's channel and a source file. */
void fuzz_python(struct span input)
{
	struct python_functions functions = { 0 };
	struct python_process *process = python_process_create(&functions, 0);
	struct python_scopes scopes = { 0 };
	AUTO_BUFFER text = { 0 };

	receive_as_lane(input, receive_message, process);
	python_process_destroy(process);
	python_functions_deinit(&functions);

	python_scopes_read(&scopes, input);
	for (uint32_t line = 1; line < PROBED_ADDRESSES; line++)
		python_scopes_qualify(&scopes, line % 2 ? "<lambda>" : "f", line, &text);
	python_scopes_deinit(&scopes);
}

void fuzz_schedstat(struct span input)
{
	AUTO_FREE char *text = copy_string_part((const char *)input.data, input.size);
	AUTO_SCHEDSTAT stats = { 0 };
	AUTO_BUFFER report = { 0 };

	if (!error_discard(schedstat_parse(&stats, text)))
		schedstat_add_report(&report, &stats, false);
}
