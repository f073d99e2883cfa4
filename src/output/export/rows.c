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

static void add_json_frame(const struct frame *frame, struct buffer *out)
{
	buffer_add_string(out, "{\"ip\":\"0x");
	buffer_add_hex(out, frame->address, 0);
	buffer_add_string(out, "\",\"function\":");
	export_add_json(out, frame->name);
	buffer_add_string(out, ",\"binary\":");
	export_add_json(out, frame->binary ? binary_name(frame->binary) : NULL);
	buffer_add_string(out, frame->is_inlined ? ",\"inlined\":true}" : "}");
}

static void add_integer(const struct trace_field *field, int64_t value, struct buffer *out)
{
	if (field->is_signed)
		buffer_add_signed(out, value, 0);
	else
		buffer_add_unsigned(out, (uint64_t)value, 0);
}

static void add_json_field(const struct trace_field *field, struct span raw, struct buffer *out)
{
	struct span bytes = field->is_string ? trace_field_text(field, raw) : trace_field_bytes(field, raw);

	if (field->is_string) {
		buffer_add_char(out, '"');
		escape_json_document(out, (const char *)bytes.data, bytes.size);
		buffer_add_char(out, '"');
	} else if (field->is_array) {
		buffer_add_char(out, '[');
		for (size_t i = 0; i < bytes.size / MAXIMUM(field->element_size, 1); i++) {
			buffer_add_repeated(out, ',', i > 0);
			add_integer(field, trace_field_element(field, bytes, i), out);
		}
		buffer_add_char(out, ']');
	} else {
		add_integer(field, trace_field_integer(field, raw), out);
	}
}

static void add_json_fields(const struct trace_format *format, struct span raw, struct buffer *out)
{
	buffer_add_string(out, ",\"fields\":{");
	for (size_t i = format->common_field_count; i < format->field_count; i++) {
		buffer_add_repeated(out, ',', i > format->common_field_count);
		export_add_json(out, format->fields[i].name);
		buffer_add_char(out, ':');
		add_json_field(&format->fields[i], raw, out);
	}
	buffer_add_char(out, '}');
}

static void add_optional(struct buffer *out, bool is_known, uint64_t value, const char *otherwise)
{
	if (is_known)
		buffer_add_unsigned(out, value, 0);
	else
		buffer_add_string(out, otherwise);
}

static struct error *print_json_line(void *context, struct item *item, struct buffer *out)
{
	const struct trace_format *format =
		trace_catalog_format_of(&((struct row_writer *)context)->catalog, item->event);
	const struct sample *sample = &item->sample;

	buffer_add_string(out, "{\"time_ns\":");
	add_optional(out, sample->time != NO_TIME, sample->time, "null");
	buffer_add_string(out, ",\"event\":");
	export_add_json(out, item->event->name);
	buffer_add_string(out, ",\"comm\":");
	export_add_json(out, item->thread->comm);
	buffer_add_string(out, ",\"pid\":");
	add_optional(out, sample->pid >= 0, (uint64_t)sample->pid, "null");
	buffer_add_string(out, ",\"tid\":");
	add_optional(out, sample->tid >= 0, (uint64_t)sample->tid, "null");
	buffer_add_string(out, ",\"cpu\":");
	add_optional(out, sample->cpu != NO_CPU, sample->cpu, "null");
	buffer_add_string(out, ",\"period\":");
	buffer_add_unsigned(out, sample->period, 0);
	if (event_has(item->event, PERF_SAMPLE_ADDR)) {
		buffer_add_string(out, ",\"address\":\"0x");
		buffer_add_hex(out, sample->address, 0);
		buffer_add_char(out, '"');
	}
	if (format)
		add_json_fields(format, sample->raw, out);
	buffer_add_string(out, ",\"stack\":[");
	for (uint32_t i = 0; i < item->stack->count; i++) {
		buffer_add_repeated(out, ',', i > 0);
		frame_memo_print(item, item->stack->frames[i], add_json_frame, out);
	}
	buffer_add_string(out, "]}\n");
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

	add_optional(out, sample->time != NO_TIME, sample->time, "");
	add_cell(out, item->event->name);
	add_cell(out, item->thread->comm);
	for (size_t i = 0; i < 3; i++) {
		int32_t id = (int32_t[]){ sample->pid, sample->tid, (int32_t)sample->cpu }[i];

		buffer_add_char(out, ',');
		add_optional(out, id >= 0, (uint64_t)id, "");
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
