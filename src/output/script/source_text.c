#include "output/script/source_text.h"

#include "base/text.h"
#include "symbols/source.h"

static struct source_frame source_of(const struct frame *frame)
{
	return binary_source_at(frame->binary, frame->source_offset, frame->inline_depth);
}

static void print_address(const struct frame *frame, struct buffer *out)
{
	uint64_t address = frame->offset;
	bool is_in_file = binary_kind(frame->binary) == BINARY_FILE &&
			  binary_offset_to_address(frame->binary, frame->offset, &address);

	/* Like perf, add nothing where the line above has named the place in its file already. */
	if (is_in_file && frame->name && !text_ends_with(frame->name, "@plt"))
		return;
	buffer_add_string(out, "\n  ");
	buffer_add_string(out, binary_short_name(frame->binary));
	buffer_add_char(out, '[');
	buffer_add_hex(out, address, 0);
	buffer_add_char(out, ']');
}

void source_line_print(const struct frame *frame, bool with_full_path, struct buffer *out)
{
	struct source_frame source = source_of(frame);

	if (!source.file) {
		if (frame->binary)
			print_address(frame, out);
		return;
	}
	buffer_add_string(out, "\n  ");
	buffer_add_string(out, with_full_path ? source.file : path_base_name(source.file));
	buffer_add_char(out, ':');
	buffer_add_unsigned(out, source.line, 0);
}

void source_code_print(const struct frame *frame, uint32_t thread_number, struct hash_table *last_lines,
		       struct buffer *out)
{
	struct source_frame source = source_of(frame);
	const char *text = source.file ? binary_source_text(frame->binary, source.file, source.line) : NULL;

	if (!text || hash_table_put(last_lines, thread_number, (void *)text) == text)
		return;
	buffer_add_char(out, '|');
	buffer_add_unsigned(out, source.line, -8);
	buffer_add_char(out, ' ');
	buffer_add_string(out, text);
	buffer_add_char(out, '\n');
}
