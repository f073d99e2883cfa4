/* One line for each sample: JSON Lines and CSV. */

#include "base/escape.h"
#include "output/export/format.h"
#include "output/export/frame_memo.h"
#include "replay/kernel_names.h"
#include "tracefmt/print.h"

struct row_writer {
	struct sink *sink;
	struct trace_catalog catalog;
};

static struct error *write_output(void *context, struct buffer *output)
{
	return sink_flush(((struct row_writer *)context)->sink, output);
}

static struct error *write_rows(const struct export_job *job,
				struct error *(*print)(void *, struct item *, struct buffer *))
{
	struct row_writer writer = { job->sink };
	struct consumer consumer = {
		.context = &writer,
		.needs = NEED_STACK | NEED_SYMBOLS,
		.work = print,
		.commit_output = write_output,
	};

	notes_add_error(job->notes, trace_catalog_read(&writer.catalog, job->recording, job->notes));
	struct error *error = job->run(job->context, &consumer);

	trace_catalog_deinit(&writer.catalog);
	return error;
}

static void add_address(struct json *json, const char *key, uint64_t address)
{
	buffer_add_string(json_value(json, key), "\"0x");
	buffer_add_hex(json->out, address, 0);
	buffer_add_char(json->out, '"');
}

static void add_json_frame(const struct frame *frame, struct buffer *out)
{
	struct json json = { out };

	json_open(&json, NULL, '{');
	add_address(&json, "ip", frame->address);
	json_text(&json, "function", frame->name);
	json_text(&json, "binary", frame->binary ? binary_name(frame->binary) : NULL);
	if (frame->is_inlined)
		json_bool(&json, "inlined", true);
	json_close(&json, '}');
}

static void add_integer(const struct trace_field *field, int64_t value, struct json *json)
{
	if (field->is_signed)
		json_signed(json, NULL, value);
	else
		json_unsigned(json, NULL, (uint64_t)value);
}

static void add_json_field(const struct trace_field *field, struct span raw, struct json *json)
{
	struct span bytes = field->is_string ? trace_field_text(field, raw) : trace_field_bytes(field, raw);

	json_key(json, field->name);
	if (field->is_string) {
		json_text_part(json, NULL, (const char *)bytes.data ?: "", bytes.size);
	} else if (field->is_array) {
		json_open(json, NULL, '[');
		for (size_t i = 0; i < bytes.size / MAXIMUM(field->element_size, 1); i++)
			add_integer(field, trace_field_element(field, bytes, i), json);
		json_close(json, ']');
	} else {
		add_integer(field, trace_field_integer(field, raw), json);
	}
}

static struct error *print_json_line(void *context, struct item *item, struct buffer *out)
{
	const struct trace_format *format =
		trace_catalog_format_of(&((struct row_writer *)context)->catalog, item->event);
	const struct sample *sample = &item->sample;
	struct json json = { out };

	json_open(&json, NULL, '{');
	json_unsigned_or_null(&json, "time_ns", sample->time != NO_TIME, sample->time);
	json_text(&json, "event", item->event->name);
	json_text(&json, "comm", item->thread->comm);
	json_unsigned_or_null(&json, "pid", sample->pid >= 0, (uint64_t)sample->pid);
	json_unsigned_or_null(&json, "tid", sample->tid >= 0, (uint64_t)sample->tid);
	json_unsigned_or_null(&json, "cpu", sample->cpu != NO_CPU, sample->cpu);
	json_unsigned(&json, "period", sample->period);
	if (event_has(item->event, PERF_SAMPLE_ADDR))
		add_address(&json, "address", sample->address);
	if (format) {
		json_open(&json, "fields", '{');
		for (size_t i = format->common_field_count; i < format->field_count; i++)
			add_json_field(&format->fields[i], sample->raw, &json);
		json_close(&json, '}');
	}
	json_open(&json, "stack", '[');
	for (uint32_t i = 0; i < item->stack->count; i++)
		frame_memo_print(item, item->stack->frames[i], add_json_frame, json_value(&json, NULL));
	json_close(&json, ']');
	json_close(&json, '}');
	buffer_add_char(out, '\n');
	return NULL;
}

struct error *export_json_lines(const struct export_job *job)
{
	return write_rows(job, print_json_line);
}

static void add_cell_text(struct buffer *out, const char *text, size_t length)
{
	for (const char *quote; (quote = memchr(text, '"', length));
	     length -= (size_t)(quote + 1 - text), text = quote + 1) {
		escape_terminal(out, text, (size_t)(quote - text));
		buffer_add_string(out, "\"\"");
	}
	escape_terminal(out, text, length);
}

/* Spreadsheets run a cell that starts with one of these, and show one behind an apostrophe as text. */
static void open_cell(struct buffer *out, const char *text)
{
	char first = text[strspn(text, " ")];

	buffer_add_string(out, first && strchr("=+-@", first) ? ",\"'" : ",\"");
}

static void add_cell(struct buffer *out, const char *text)
{
	open_cell(out, text);
	add_cell_text(out, text, strlen(text));
	buffer_add_char(out, '"');
}

static const char *cell_name(const struct frame *frame)
{
	return frame->name ?: "[unknown]";
}

/* A semicolon separates frames, so one within a name becomes a colon, as in folded stacks. */
static void add_csv_frame(const struct frame *frame, struct buffer *out)
{
	size_t start = out->size;

	add_cell_text(out, cell_name(frame), strlen(cell_name(frame)));
	for (size_t i = start; i < out->size; i++)
		out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
}

static void add_stack_cells(const struct item *item, struct buffer *out)
{
	const struct stack *stack = item->stack;
	const struct frame *innermost = stack->count ? stack->frames[0] : NULL;

	open_cell(out, innermost ? cell_name(innermost) : "");
	if (innermost)
		frame_memo_print(item, stack->frames[0], add_csv_frame, out);
	buffer_add_char(out, '"');
	add_cell(out, innermost && innermost->binary ? binary_name(innermost->binary) : "");
	open_cell(out, innermost ? cell_name(stack->frames[stack->count - 1]) : "");
	for (uint32_t i = stack->count; i--;) {
		frame_memo_print(item, stack->frames[i], add_csv_frame, out);
		buffer_add_repeated(out, ';', i > 0);
	}
	buffer_add_char(out, '"');
}

static struct error *print_csv_line(void *context, struct item *item, struct buffer *out)
{
	const struct trace_catalog *catalog = &((struct row_writer *)context)->catalog;
	const struct trace_format *format = trace_catalog_format_of(catalog, item->event);
	const struct sample *sample = &item->sample;
	AUTO_BUFFER trace = { 0 };

	if (sample->time != NO_TIME)
		buffer_add_unsigned(out, sample->time, 0);
	add_cell(out, item->event->name);
	add_cell(out, item->thread->comm);
	for (size_t i = 0; i < 3; i++) {
		int32_t id = (int32_t[]){ sample->pid, sample->tid, (int32_t)sample->cpu }[i];

		buffer_add_char(out, ',');
		if (id >= 0)
			buffer_add_unsigned(out, (uint64_t)id, 0);
	}
	buffer_add_char(out, ',');
	buffer_add_unsigned(out, sample->period, 0);
	buffer_add_string(out, ",0x");
	buffer_add_hex(out, sample->ip, 0);
	add_stack_cells(item, out);
	if (format)
		trace_print(&(struct trace_printer){ catalog, item_find_kernel_symbol, item }, format,
			    sample->raw, &trace);
	add_cell(out, format ? buffer_string(&trace) : "");
	buffer_add_char(out, '\n');
	return NULL;
}

struct error *export_csv(const struct export_job *job)
{
	static const char heading[] =
		"time_ns,event,comm,pid,tid,cpu,period,ip,function,binary,stack,trace\n";

	TRY(sink_write(job->sink, heading, strlen(heading)));
	return write_rows(job, print_csv_line);
}
