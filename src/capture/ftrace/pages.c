#include "capture/ftrace/pages.h"

#include "tracefmt/tracefs.h"

/* As events/header_page and events/header_event describe them. */
struct page_header {
	uint64_t time;
	unsigned long size; /* of what follows, with flags in its upper bits */
};

struct entry_header {
	uint32_t kind : 5, time_step : 27;
};

/* A kind between the first two is a record's size in words. */
enum { KIND_LONG_RECORD = 0, KIND_PADDING = 29 };
enum { WORD = 4, SIZE_MASK = (1 << 27) - 1 };

struct error *return_format_read(struct return_format *format, const char *root)
{
	struct trace_format *parsed;
	AUTO_BUFFER text = { 0 };

	TRY(tracefs_read_format(root, "ftrace:funcgraph_exit", &text));
	TRY(trace_format_parse(&format->arena, "ftrace",
			       (struct span){ (const uint8_t *)text.data, text.size },
			       (struct trace_machine){ .long_size = sizeof(long) }, &parsed));
	format->id = parsed->id;
	format->type = trace_format_field(parsed, "common_type");
	format->function = trace_format_field(parsed, "func");
	format->call_time = trace_format_field(parsed, "calltime");
	format->return_time = trace_format_field(parsed, "rettime");
	if (!format->type || !format->function || !format->call_time || !format->return_time)
		return error_create("this kernel's funcgraph_exit has fields that brisk does not know; "
				    "`brisk ftrace trace` shows the calls as text");
	return NULL;
}

void page_add_calls(struct span page, const struct return_format *format,
		    void (*add_call)(void *context, uint64_t function, uint64_t nanoseconds), void *context)
{
	struct page_header header;
	struct entry_header entry;

	if (page.size < sizeof(header))
		return;
	memcpy(&header, page.data, sizeof(header));
	size_t end = MINIMUM(sizeof(header) + (header.size & SIZE_MASK), page.size);

	for (size_t at = sizeof(header), size; at + 2 * (size_t)WORD <= end; at += WORD + size) {
		memcpy(&entry, page.data + at, sizeof(entry));
		bool has_size_word = entry.kind == KIND_LONG_RECORD || entry.kind == KIND_PADDING;

		/* The kinds above padding only hold a time. */
		size = has_size_word		 ? load_u32(page.data + at + WORD) :
		       entry.kind > KIND_PADDING ? WORD :
						   entry.kind * WORD;
		if (size < WORD || size > end - at - WORD || (entry.kind == KIND_PADDING && !entry.time_step))
			return;
		size_t skipped = has_size_word ? WORD : 0;
		struct span record = { page.data + at + WORD + skipped, size - skipped };

		if (entry.kind >= KIND_PADDING || trace_field_unsigned(format->type, record) != format->id)
			continue;
		uint64_t start = trace_field_unsigned(format->call_time, record);
		uint64_t finish = trace_field_unsigned(format->return_time, record);

		/* A thread that moves to another CPU may meet a clock that is a little behind. */
		add_call(context, trace_field_unsigned(format->function, record),
			 finish - MINIMUM(start, finish));
	}
}
