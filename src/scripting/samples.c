#include "scripting/samples.h"

#include "perfdata/data_source.h"
#include "perfdata/registers.h"
#include "replay/resolver.h"

bool event_has_code_address(const struct event *event)
{
	uint64_t config = event->attribute.config;

	return event_has(event, PERF_SAMPLE_ADDR) && event->attribute.type == PERF_TYPE_SOFTWARE &&
	       (config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

uint64_t item_data_source(const struct item *item)
{
	if (event_has(item->event, PERF_SAMPLE_DATA_SRC))
		return item->sample.data_source;
	return PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |
	       PERF_MEM_S(TLB, NA);
}

bool field_is_text(const struct trace_field *field)
{
	return field->is_string && strstr(field->type, "char") && !strstr(field->type, "unsigned");
}

bool field_holds_text(const struct trace_field *field, struct span raw)
{
	if (!field_is_text(field))
		return false;
	if (field->place == TRACE_FIELD_FIXED || field->place == TRACE_FIELD_TAIL)
		return true;
	struct span bytes = trace_field_bytes(field, raw);

	if (!bytes.size)
		return true;
	if (bytes.data[bytes.size - 1])
		return false;
	for (const uint8_t *at = bytes.data; *at; at++)
		if (*at < ' ' && (*at < '\t' || *at > '\r'))
			return false;
	return true;
}

static void leave_frame(const struct item *item, uint64_t address, struct buffer *output)
{
	struct frame *frame = resolver_frame_in_any_mode(item->resolver, item->thread, address);

	buffer_add(output, &frame, sizeof(frame));
}

void sample_resolve_extras(const struct item *item, struct buffer *output)
{
	if (event_has_code_address(item->event))
		leave_frame(item, item->sample.address, output);
	for (size_t i = 0; i < item->sample.branch_count; i++) {
		leave_frame(item, item->sample.branches[i].from, output);
		leave_frame(item, item->sample.branches[i].to, output);
	}
}

static struct script_place *take_place(struct places *places, const char **extras)
{
	struct frame *frame;

	memcpy(&frame, *extras, sizeof(frame));
	*extras += sizeof(frame);
	return &places_get(places, frame)->shown;
}

static void build_stack(struct sample_builder *builder, struct places *places, const struct item *item,
			struct script_sample *out)
{
	bool with_lines = builder->wants_source_lines && item->sample.user_stack.size;

	if (!item->stack || !event_has(item->event, PERF_SAMPLE_CALLCHAIN))
		return;
	VECTOR_RESERVE(&builder->stack, item->stack->count);
	for (size_t i = 0; i < item->stack->count; i++) {
		struct place *place = places_get(places, item->stack->frames[i]);

		if (with_lines && !place->has_source_line)
			places_add_source_line(places, place);
		builder->stack.items[i] = &place->shown;
	}
	out->stack = builder->stack.items;
	out->stack_count = item->stack->count;
}

static void build_branches(struct sample_builder *builder, struct places *places, const char **extras,
			   struct script_sample *out)
{
	VECTOR_RESERVE(&builder->branches, out->sample->branch_count);
	for (size_t i = 0; i < out->sample->branch_count; i++) {
		builder->branches.items[i].entry = out->sample->branches[i];
		builder->branches.items[i].from = take_place(places, extras);
		builder->branches.items[i].to = take_place(places, extras);
	}
	out->branches = builder->branches.items;
}

static void build_counters(struct sample_builder *builder, struct script_sample *out)
{
	const struct counter_values *values = &out->sample->counters;

	out->counter_count = values->count ?: 1;
	VECTOR_RESERVE(&builder->counters, out->counter_count);
	builder->counters.items[0] = (struct counter_value){ 0 };
	for (size_t i = 0; i < values->count; i++)
		builder->counters.items[i] = counter_values_at(values, i);
	out->counters = builder->counters.items;
}

static struct script_value field_value(const struct trace_field *field, struct span raw)
{
	if (!field->is_array)
		return (struct script_value){ field->is_signed ? SCRIPT_SIGNED : SCRIPT_UNSIGNED,
					      (uint64_t)trace_field_integer(field, raw) };
	if (field_holds_text(field, raw))
		return (struct script_value){ SCRIPT_TEXT, 0, trace_field_text(field, raw) };
	return (struct script_value){ SCRIPT_BYTES, 0, trace_field_bytes(field, raw) };
}

static void build_fields(struct sample_builder *builder, const struct trace_format *format,
			 struct script_sample *out)
{
	size_t common = format->common_field_count;

	out->common_pid = out->sample->tid;
	for (size_t i = common; i--;)
		if (text_equal(format->fields[i].name, "common_pid")) {
			out->common_pid = (int32_t)trace_field_integer(&format->fields[i], out->sample->raw);
			break;
		}
	VECTOR_RESERVE(&builder->fields, format->field_count - common);
	for (size_t i = common; i < format->field_count; i++)
		builder->fields.items[i - common] = field_value(&format->fields[i], out->sample->raw);
	out->fields = builder->fields.items;
}

static const char *registers_text(struct buffer *text, const struct registers *registers, unsigned machine)
{
	if (!registers->values)
		return "";
	text->size = 0;
	registers_describe(text, registers, machine);
	return buffer_string(text);
}

static const char *data_source_text(struct sample_builder *builder, uint64_t data_source)
{
	if (UNLIKELY(data_source != builder->data_source || !builder->data_source_text.size)) {
		builder->data_source = data_source;
		builder->data_source_text.size = 0;
		data_source_describe(&builder->data_source_text, data_source);
		buffer_string(&builder->data_source_text);
	}
	return builder->data_source_text.data;
}

void sample_build(struct sample_builder *builder, struct places *places, const struct script_event *event,
		  const struct item *item, const char **extras, struct script_sample *out)
{
	const struct sample *sample = &item->sample;

	*out = (struct script_sample){
		.event = event,
		.record = item->record,
		.sample = sample,
		.comm = item->thread->comm,
		.location = &places_get(places, item->location)->shown,
		.data_source = item_data_source(item),
		.data_source_text = data_source_text(builder, item_data_source(item)),
		.interrupt_registers = registers_text(&builder->interrupt_registers,
						      &sample->interrupt_registers, builder->machine),
		.user_registers =
			registers_text(&builder->user_registers, &sample->user_registers, builder->machine),
	};
	if (event_has_code_address(item->event))
		out->data_place = take_place(places, extras);
	build_branches(builder, places, extras, out);
	build_stack(builder, places, item, out);
	build_counters(builder, out);
	if (event->format)
		build_fields(builder, event->format, out);
}

void sample_builder_deinit(struct sample_builder *builder)
{
	VECTOR_DEINIT(&builder->stack);
	VECTOR_DEINIT(&builder->branches);
	VECTOR_DEINIT(&builder->counters);
	VECTOR_DEINIT(&builder->fields);
	buffer_deinit(&builder->data_source_text);
	buffer_deinit(&builder->interrupt_registers);
	buffer_deinit(&builder->user_registers);
}
