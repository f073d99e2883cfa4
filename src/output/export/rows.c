/* One line for each sample, or for each stack of an input without samples: JSON Lines and CSV. */

#include "base/escape.h"
#include "output/export/format.h"
#include "output/export/frame_memo.h"
#include "replay/frame_code.h"
#include "replay/kernel_names.h"
#include "tracefmt/print.h"

struct row_writer {
	const struct export_job *job;
	struct trace_catalog catalog;
};

static struct error *write_output(void *context, struct buffer *output)
{
	return sink_flush(((struct row_writer *)context)->job->sink, output);
}

static struct error *write_rows(const struct export_job *job,
				struct error *(*print)(void *, struct item *, struct buffer *))
{
	struct row_writer writer = { job };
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

/* "PATH:LINE", or NULL. Free it. */
static char *line_of(const struct frame *frame)
{
	unsigned line;
	const char *file = code_source_line(frame, &line);

	return file ? format_string("%s:%u", file, line) : NULL;
}

static void end_json_frame(struct json *json, struct profile_frame frame)
{
	json_text(json, "function", frame.name);
	json_text(json, "binary", frame.binary_path);
	if (frame.is_inlined)
		json_bool(json, "inlined", true);
	if (frame.source_line)
		json_text(json, "line", frame.source_line);
	json_close(json, '}');
}

static void add_json_frame_at(const struct frame *frame, const char *line, struct buffer *out)
{
	struct json json = { out };

	json_open(&json, NULL, '{');
	add_address(&json, "ip", frame->address);
	end_json_frame(&json,
		       (struct profile_frame){ frame->name, frame->binary ? binary_name(frame->binary) : NULL,
					       .source_line = line, .is_inlined = frame->is_inlined });
}

static void add_json_frame(const struct frame *frame, struct buffer *out)
{
	add_json_frame_at(frame, NULL, out);
}

static void add_json_frame_and_line(const struct frame *frame, struct buffer *out)
{
	AUTO_FREE char *line = line_of(frame);

	add_json_frame_at(frame, line, out);
}

/* What a row says beside its stack. Ids that are not known are negative. */
struct row_head {
	uint64_t time;
	const char *event, *comm;
	int32_t pid, tid, cpu;
	uint64_t period;
};

static struct row_head head_of_sample(const struct item *item)
{
	const struct sample *sample = &item->sample;

	return (struct row_head){ sample->time, item->event->name,    item->thread->comm, sample->pid,
				  sample->tid,	(int32_t)sample->cpu, sample->period };
}

static struct row_head head_of_total(const struct profile *profile, const struct profile_row *row)
{
	const struct profile_thread *thread = row_thread(profile, row);

	return (struct row_head){ NO_TIME,	    profile->events.items[row->event].name,
				  thread->comm,	    thread->pid,
				  thread->tid,	    -1,
				  row->tally.weight };
}

static void begin_json_row(struct json *json, struct row_head head, uint32_t rank)
{
	json_open(json, NULL, '{');
	json_unsigned_or_null(json, "time_ns", head.time != NO_TIME, head.time);
	json_text(json, "event", head.event);
	json_text(json, "comm", head.comm);
	json_unsigned_or_null(json, "pid", head.pid >= 0, (uint64_t)head.pid);
	json_unsigned_or_null(json, "tid", head.tid >= 0, (uint64_t)head.tid);
	json_unsigned_or_null(json, "cpu", head.cpu >= 0, (uint64_t)head.cpu);
	json_unsigned(json, "period", head.period);
	json_unsigned_or_null(json, "rank", rank != NO_RANK, rank);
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
	const struct row_writer *writer = context;
	const struct trace_format *format = trace_catalog_format_of(&writer->catalog, item->event);
	const struct sample *sample = &item->sample;
	struct json json = { out };

	begin_json_row(&json, head_of_sample(item), writer->job->rank);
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
		frame_memo_print(item, item->stack->frames[i],
				 writer->job->has_lines ? add_json_frame_and_line : add_json_frame,
				 json_value(&json, NULL));
	json_close(&json, ']');
	json_close(&json, '}');
	buffer_add_char(out, '\n');
	return NULL;
}

struct error *export_json_lines(const struct export_job *job)
{
	return write_rows(job, print_json_line);
}

typedef void total_printer(const struct export_job *job, const struct profile *profile,
			   const struct profile_row *row, struct buffer *out);

static struct error *write_totals(const struct export_job *job, const struct profile *profile, uint32_t event,
				  total_printer *print)
{
	AUTO_BUFFER out = { 0 };

	VECTOR_FOR_EACH (row, &profile->rows) {
		if (event == NO_EVENT || row_is_of(profile, *row, event))
			print(job, profile, *row, &out);
		TRY(sink_flush_if_full(job->sink, &out));
	}
	return sink_flush(job->sink, &out);
}

static void print_json_total(const struct export_job *job, const struct profile *profile,
			     const struct profile_row *row, struct buffer *out)
{
	struct json json = { out };

	begin_json_row(&json, head_of_total(profile, row), job->rank);
	json_unsigned(&json, "samples", row->tally.samples);
	json_open(&json, "stack", '[');
	STACK_FOR_EACH (stack, profile, row->stack) {
		json_open(&json, NULL, '{');
		end_json_frame(&json, *stack_frame(profile, stack));
	}
	json_close(&json, ']');
	json_close(&json, '}');
	buffer_add_char(out, '\n');
}

struct error *export_json_totals(const struct export_job *job, const struct profile *profile, uint32_t event)
{
	return write_totals(job, profile, event, print_json_total);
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
static void add_csv_name(const char *name, struct buffer *out)
{
	size_t start = out->size;

	add_cell_text(out, name, strlen(name));
	for (size_t i = start; i < out->size; i++)
		out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
}

static void add_csv_frame(const struct frame *frame, struct buffer *out)
{
	add_csv_name(cell_name(frame), out);
}

static void add_id_cell(struct buffer *out, int32_t id)
{
	buffer_add_char(out, ',');
	if (id >= 0)
		buffer_add_unsigned(out, (uint64_t)id, 0);
}

static void begin_csv_row(struct buffer *out, struct row_head head)
{
	if (head.time != NO_TIME)
		buffer_add_unsigned(out, head.time, 0);
	add_cell(out, head.event);
	add_cell(out, head.comm ?: "");
	add_id_cell(out, head.pid);
	add_id_cell(out, head.tid);
	add_id_cell(out, head.cpu);
	buffer_add_char(out, ',');
	buffer_add_unsigned(out, head.period, 0);
	buffer_add_char(out, ',');
}

static void end_csv_row(struct buffer *out, const char *trace, const char *line, uint32_t rank,
			uint64_t samples)
{
	add_cell(out, trace);
	add_cell(out, line ?: "");
	add_id_cell(out, (int32_t)rank);
	buffer_add_char(out, ',');
	buffer_add_unsigned(out, samples, 0);
	buffer_add_char(out, '\n');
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
	const struct row_writer *writer = context;
	const struct trace_catalog *catalog = &writer->catalog;
	const struct trace_format *format = trace_catalog_format_of(catalog, item->event);
	const struct sample *sample = &item->sample;
	AUTO_FREE char *line =
		writer->job->has_lines && item->stack->count ? line_of(item->stack->frames[0]) : NULL;
	AUTO_BUFFER trace = { 0 };

	begin_csv_row(out, head_of_sample(item));
	buffer_add_string(out, "0x");
	buffer_add_hex(out, sample->ip, 0);
	add_stack_cells(item, out);
	if (format)
		trace_print(&(struct trace_printer){ catalog, item_find_kernel_symbol, item }, format,
			    sample->raw, &trace);
	end_csv_row(out, format ? buffer_string(&trace) : "", line, writer->job->rank, 1);
	return NULL;
}

static const char csv_heading[] =
	"time_ns,event,comm,pid,tid,cpu,period,ip,function,binary,stack,trace,line,rank,samples\n";

struct error *export_csv(const struct export_job *job)
{
	TRY(sink_write(job->sink, csv_heading, strlen(csv_heading)));
	return write_rows(job, print_csv_line);
}

/* With the frames from the last of those numbers to the first. */
static void add_path_cell(const struct profile *profile, const uint32_t *frames, size_t count,
			  struct buffer *out)
{
	open_cell(out, count ? profile->frames.items[frames[count - 1]]->name ?: "" : "");
	while (count--) {
		add_csv_name(profile->frames.items[frames[count]]->name ?: "[unknown]", out);
		buffer_add_repeated(out, ';', count > 0);
	}
	buffer_add_char(out, '"');
}

static void print_csv_total(const struct export_job *job, const struct profile *profile,
			    const struct profile_row *row, struct buffer *out)
{
	const struct profile_frame *innermost = row->stack ? stack_frame(profile, row->stack) : row->place;
	AUTO_NUMBERS frames = { 0 };

	stack_list_frames(profile, row->stack, &frames);
	begin_csv_row(out, head_of_total(profile, row));
	add_path_cell(profile, frames.items, !!frames.count, out);
	add_cell(out, innermost->binary_path ?: "");
	add_path_cell(profile, frames.items, frames.count, out);
	end_csv_row(out, "", innermost->source_line, job->rank, row->tally.samples);
}

struct error *export_csv_totals(const struct export_job *job, const struct profile *profile, uint32_t event)
{
	TRY(sink_write(job->sink, csv_heading, strlen(csv_heading)));
	return write_totals(job, profile, event, print_csv_total);
}
