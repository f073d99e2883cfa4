#include "output/trace/trace_lines.h"

#include <fnmatch.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/escape.h"
#include "output/script/frame_text.h"
#include "output/trace/call_text.h"
#include "tracefmt/print.h"

enum { RESULT_COLUMN = 69, UNFINISHED_COLUMN = 66, FRAME_INDENT = 39 };

#define ADD_TEXT(out, literal) buffer_add(out, literal, sizeof(literal) - 1)

/* Rounds as printf rounds the double, which at a tie lies a little above or below it. */
static inline uint64_t round_to_microseconds(uint64_t nanoseconds)
{
	uint64_t whole = nanoseconds / NANOSECONDS_PER_MICROSECOND,
		 rest = nanoseconds % NANOSECONDS_PER_MICROSECOND;

	if (LIKELY(rest != NANOSECONDS_PER_MICROSECOND / 2))
		return whole + (rest > NANOSECONDS_PER_MICROSECOND / 2);

	double scale = NANOSECONDS_PER_MILLISECOND, exact = (double)nanoseconds;
	double excess = fma(exact / scale, scale, -exact);

	return whole + (excess > 0 || (excess == 0 && whole % 2));
}

static inline void add_rounded_milliseconds(struct buffer *out, uint64_t nanoseconds, int digits)
{
	uint64_t microseconds = round_to_microseconds(nanoseconds);
	unsigned fraction = (unsigned)(microseconds % 1000);
	char tail[] = { '.', (char)('0' + fraction / 100), (char)('0' + fraction / 10 % 10),
			(char)('0' + fraction % 10) };

	buffer_add_unsigned(out, microseconds / 1000, digits);
	buffer_add(out, tail, sizeof(tail));
}

static void make_label(struct trace_lines *lines, const struct call_thread *thread)
{
	lines->label_comm = thread->comm;
	lines->label_tid = thread->tid;
	lines->label.size = 0;
	if (lines->options->shows_comm && thread->comm) {
		escape_terminal(&lines->label, thread->comm, strlen(thread->comm));
		buffer_add_char(&lines->label, '/');
	}
	buffer_add_signed(&lines->label, thread->tid, 0);
	buffer_add_char(&lines->label, ' ');
}

/* Either time may be NO_TIME. */
static inline void add_head(struct trace_lines *lines, const struct call_thread *thread, uint64_t time,
			    uint64_t duration, struct buffer *out)
{
	uint64_t origin = lines->options->shows_full_time ? 0 : lines->tracker->first_time;

	if (time == NO_TIME)
		ADD_TEXT(out, "         ?");
	else
		add_rounded_milliseconds(out, time > origin ? time - origin : 0, 6);
	if (UNLIKELY(lines->options->shows_cpu) && thread->cpu != NO_CPU)
		buffer_printf(out, " [%03u]", thread->cpu);
	if (duration == NO_TIME && !lines->tracker->sources.has_calls) {
		ADD_TEXT(out, " ");
	} else if (duration == NO_TIME) {
		ADD_TEXT(out, " (         ): ");
	} else {
		ADD_TEXT(out, " (");
		add_rounded_milliseconds(out, duration, 2);
		ADD_TEXT(out, " ms): ");
	}
	if (thread->comm != lines->label_comm || thread->tid != lines->label_tid || !lines->label.size)
		make_label(lines, thread);
	buffer_add(out, lines->label.data, lines->label.size);
}

static inline void pad_to(struct buffer *out, size_t column)
{
	/* A fixed size lets the compiler do without a call. */
	memset(buffer_reserve(out, RESULT_COLUMN), ' ', RESULT_COLUMN);
	out->size = MAXIMUM(out->size, column);
}

static inline void add_call(const struct trace_lines *lines, const struct call *call, size_t width,
			    struct buffer *out)
{
	size_t start = out->size;
	bool is_continued = call->entered == NO_TIME || call->is_marked;

	if (is_continued)
		ADD_TEXT(out, " ... [continued]: ");
	buffer_add(out, call->syscall->name, call->syscall->name_length);
	buffer_add_char(out, '(');
	if (is_continued)
		buffer_add_char(out, ')');
	else
		call_print_arguments(lines->tracker, call, out);
	buffer_add_char(out, ')');
	pad_to(out, start + width);
}

static bool has_stack(const struct item *item)
{
	return item && item->stack && event_has(item->event, PERF_SAMPLE_CALLCHAIN);
}

static void add_frame(const struct frame *frame, struct buffer *out)
{
	buffer_add_repeated(out, ' ', FRAME_INDENT);
	if (frame->name) {
		frame_print_symbol(frame, false, out);
	} else {
		buffer_add_char(out, '[');
		print_address(frame->offset, out);
		buffer_add_char(out, ']');
	}
	ADD_TEXT(out, " (");
	buffer_add_string(out, frame->is_inlined ? "inlined" :
			       frame->binary	 ? binary_name(frame->binary) :
						   "[unknown]");
	ADD_TEXT(out, ")\n");
}

static inline struct error *end_event(struct trace_lines *lines, const struct item *item,
				      bool with_kernel_frames, struct buffer *out)
{
	buffer_add_char(out, '\n');
	for (uint32_t i = 0; has_stack(item) && i < item->stack->count; i++)
		if (with_kernel_frames || item->stack->frames[i]->cpu_mode != PERF_RECORD_MISC_KERNEL)
			add_frame(item->stack->frames[i], out);
	return UNLIKELY(++lines->events == lines->options->most_events) ? error_stop() : NULL;
}

static bool is_too_shallow(const struct trace_lines *lines, const struct item *item)
{
	return lines->options->least_frames > (has_stack(item) ? item->stack->count : 0);
}

/* These filters need the return, so a call cannot be shown before it. */
static bool waits_for_return(const struct trace_line_options *options)
{
	return options->least_milliseconds > 0 || options->failures_only || options->least_frames;
}

static struct error *add_unfinished(struct trace_lines *lines, struct call_thread *thread, struct buffer *out)
{
	struct call *call = &thread->call;
	bool never_returns = call->syscall->result.kind == VALUE_NONE;

	if (call->is_marked || waits_for_return(lines->options))
		return NULL;
	add_head(lines, thread, call->entered, NO_TIME, out);
	add_call(lines, call, never_returns ? RESULT_COLUMN : UNFINISHED_COLUMN, out);
	buffer_add_string(out, never_returns ? " = ?" : " ...");
	call->is_marked = true;
	return end_event(lines, NULL, false, out);
}

static inline struct error *interrupt_current(struct trace_lines *lines, struct buffer *out)
{
	return lines->current ? add_unfinished(lines, TAKE(lines->current), out) : NULL;
}

static struct error *begin_call(void *context, struct call_thread *thread, struct buffer *out)
{
	struct trace_lines *lines = context;

	TRY(interrupt_current(lines, out));
	lines->current = thread;
	return NULL;
}

static inline bool is_filtered_out(const struct trace_lines *lines, const struct call *call,
				   const struct item *item)
{
	double least = lines->options->least_milliseconds * NANOSECONDS_PER_MILLISECOND;

	return (least > 0 && (!call_has_duration(call) || (double)call_duration(call) < least)) ||
	       (lines->options->failures_only && !call_error(call)) || is_too_shallow(lines, item);
}

static struct error *end_call(void *context, struct call_thread *thread, const struct item *item,
			      struct buffer *out)
{
	struct trace_lines *lines = context;
	const struct call *call = &thread->call;

	if (lines->current == thread)
		lines->current = NULL;
	if (!item)
		return add_unfinished(lines, thread, out);
	if (is_filtered_out(lines, call, item))
		return NULL;
	add_head(lines, thread, call->entered, call_has_duration(call) ? call_duration(call) : NO_TIME, out);
	add_call(lines, call, RESULT_COLUMN, out);
	ADD_TEXT(out, " = ");
	call_print_result(lines->tracker, call, out);
	return end_event(lines, item, lines->options->shows_kernel_frames, out);
}

static void add_code_address(const struct frame *frame, bool with_binary, struct buffer *out)
{
	if (with_binary && frame->binary) {
		buffer_add_string(out, binary_name(frame->binary));
		buffer_add_char(out, '@');
	}
	if (frame->symbol)
		frame_print_symbol(frame, true, out);
	else
		print_address(frame->offset, out);
}

static void add_data_address(const struct item *item, bool with_symbol, struct buffer *out)
{
	uint64_t address = item->sample.address;
	const struct mapping *mapping = thread_view_find_user(item->thread, address);
	struct frame place = { .offset = address };

	if (mapping && mapping->binary) {
		place.binary = mapping->binary;
		place.offset = binary_kind(place.binary) == BINARY_MEMORY ? address :
									    mapping_offset(mapping, address);
		place.symbol = with_symbol ? binary_find_symbol(place.binary, place.offset) : NULL;
		place.name = place.symbol ? symbol_name(place.binary, place.symbol) : NULL;
	}
	add_code_address(&place, true, out);
	ADD_TEXT(out, " (");
	buffer_add_char(out, !mapping ? '?' : mapping->protection & PROT_EXEC ? 'x' : 'd');
	buffer_add_string(out, item->sample.cpu_mode == PERF_RECORD_MISC_KERNEL ? "k)" : ".)");
}

static void add_fault(const struct trace_lines *lines, const struct item *item, bool is_major,
		      struct buffer *out)
{
	buffer_add_string(out, is_major ? "majfault [" : "minfault [");
	add_code_address(item->location, lines->options->is_verbose, out);
	ADD_TEXT(out, "] => ");
	add_data_address(item, lines->options->is_verbose, out);
}

static void add_field_value(const struct trace_lines *lines, const struct trace_format *format,
			    const struct trace_field *field, struct span raw, struct buffer *out)
{
	struct span text = trace_field_text(field, raw);

	if (field->is_string)
		print_quoted((const char *)text.data, text.size, out);
	else if (field->is_array)
		trace_print_raw_field(field, raw, out);
	else if (text_equal(field->type, "pid_t"))
		print_pid_with_name(lines->tracker, (int32_t)trace_field_integer(field, raw), out);
	else if (field->is_pointer || (!field->is_signed && trace_field_unsigned(field, raw) >> 63) ||
		 text_starts_with(field->name, "__probe_"))
		print_address(trace_field_unsigned(field, raw), out);
	else if (trace_print_field_name(&(struct trace_printer){ lines->catalog }, format, field, raw, out))
		return;
	else if (field->is_signed)
		buffer_add_signed(out, trace_field_integer(field, raw), 0);
	else
		buffer_add_unsigned(out, trace_field_unsigned(field, raw), 0);
}

static void add_fields(const struct trace_lines *lines, const struct trace_format *format, struct span raw,
		       struct buffer *out)
{
	size_t start = out->size;

	if (lines->options->uses_print_formats) {
		trace_print(&(struct trace_printer){ lines->catalog }, format, raw, out);
		return;
	}
	for (size_t i = format->common_field_count; i < format->field_count; i++) {
		const struct trace_field *field = &format->fields[i];

		if (!field->is_array && !trace_field_unsigned(field, raw))
			continue;
		if (text_equal(field->name, "__syscall_nr") && text_starts_with(format->name, "sys_enter"))
			continue;
		if (out->size != start)
			ADD_TEXT(out, ", ");
		buffer_add_string(out, field->name);
		ADD_TEXT(out, ": ");
		add_field_value(lines, format, field, raw, out);
	}
}

static struct error *add_other(void *context, struct call_thread *thread, const struct item *item,
			       const struct call_source *source, struct buffer *out)
{
	struct trace_lines *lines = context;

	if (!lines->shows_event[item->event->index] || is_too_shallow(lines, item))
		return NULL;
	if (source->kind == CALL_SOURCE_MINOR_FAULT || source->kind == CALL_SOURCE_MAJOR_FAULT) {
		add_head(lines, thread, item->sample.time, 0, out);
		add_fault(lines, item, source->kind == CALL_SOURCE_MAJOR_FAULT, out);
		return end_event(lines, item, true, out);
	}
	TRY(interrupt_current(lines, out));
	add_head(lines, thread, item->sample.time, NO_TIME, out);
	buffer_add_string(out, item->event->name);
	buffer_add_char(out, '(');
	if (source->format)
		add_fields(lines, source->format, item->sample.raw, out);
	buffer_add_char(out, ')');
	return end_event(lines, item, true, out);
}

static void add_loss(UNUSED void *context, uint64_t count, struct buffer *out)
{
	ADD_TEXT(out, "LOST ");
	buffer_add_unsigned(out, count, 0);
	ADD_TEXT(out, " events!\n");
}

static struct error *write_lines(void *tracker, struct buffer *output)
{
	const struct trace_lines *lines = ((struct call_tracker *)tracker)->listener.context;

	return output->size ? sink_flush(lines->sink, output) : NULL;
}

static bool shows_event(const struct trace_line_options *options, const struct event *event,
			enum call_source_kind kind)
{
	if (kind == CALL_SOURCE_MINOR_FAULT || kind == CALL_SOURCE_MAJOR_FAULT)
		return true;
	VECTOR_FOR_EACH (pattern, &options->event_patterns)
		if (!fnmatch(*pattern, event->name, 0))
			return true;
	return kind == CALL_SOURCE_OTHER && !options->hides_other_events;
}

struct consumer trace_lines_begin(struct trace_lines *lines, const struct recording *recording)
{
	const struct call_sources *sources = &lines->tracker->sources;
	struct consumer consumer = call_tracker_consumer(lines->tracker);

	lines->shows_event = NEW_ARRAY(bool, recording->events.count);
	VECTOR_FOR_EACH (event, &recording->events)
		lines->shows_event[(*event)->index] =
			shows_event(lines->options, *event, sources->by_event[(*event)->index].kind);
	lines->tracker->listener = (struct call_listener){ lines, begin_call, end_call, add_other, add_loss };
	if (sources->has_faults)
		consumer.needs |= NEED_LOCATION | NEED_SYMBOLS;
	if (sources->has_stacks)
		consumer.needs |= NEED_STACK | NEED_SYMBOLS;
	consumer.commit_output = write_lines;
	return consumer;
}

void trace_lines_deinit(struct trace_lines *lines)
{
	free(lines->shows_event);
	buffer_deinit(&lines->label);
}
