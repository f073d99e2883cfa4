#include "analysis/profile/line_reader.h"

#include <inttypes.h>

enum { READ_SIZE = 256 * 1024, LONGEST_LINE_MEGABYTES = 16 };

void line_reader_init(struct line_reader *reader, int descriptor, const char *name, struct span consumed)
{
	*reader = (struct line_reader){ .name = name };
	buffer_reserve(&reader->buffer, READ_SIZE);
	input_stream_init(&reader->stream, descriptor, name, consumed);
}

void line_reader_deinit(struct line_reader *reader)
{
	input_stream_deinit(&reader->stream);
	buffer_deinit(&reader->buffer);
}

static struct slice unread(const struct line_reader *reader)
{
	return (struct slice){ reader->buffer.data + reader->position,
			       reader->buffer.data + reader->buffer.size };
}

static struct error *read_more(struct line_reader *reader)
{
	struct buffer *buffer = &reader->buffer;

	if (reader->position) {
		buffer->size -= reader->position;
		memmove(buffer->data, buffer->data + reader->position, buffer->size);
		reader->position = 0;
	}
	TRY(input_stream_read_text(&reader->stream, buffer));
	if (reader->progress)
		reader->progress(reader->progress_context, reader->stream.bytes_read, reader->size);
	return NULL;
}

struct error *line_reader_preview(struct line_reader *reader, struct slice *out)
{
	while (!reader->stream.has_ended && reader->buffer.size < READ_SIZE)
		TRY(read_more(reader));
	*out = unread(reader);
	return NULL;
}

struct slice slice_take_line(struct slice *text)
{
	const char *start = text->start, *newline = memchr(start, '\n', slice_length(*text));

	text->start = newline ? newline + 1 : text->end;
	return (struct slice){ start, newline ?: text->end };
}

struct error *line_reader_next(struct line_reader *reader, struct slice *out)
{
	struct slice text = unread(reader);
	size_t searched = 0;
	const char *newline;

	while (!(newline = memchr(text.start + searched, '\n', slice_length(text) - searched)) &&
	       !reader->stream.has_ended) {
		searched = slice_length(text);
		if (searched > (size_t)LONGEST_LINE_MEGABYTES << 20)
			return error_create("%s: line %" PRIu64 " is longer than %d MB", reader->name,
					    reader->line_number + 1, LONGEST_LINE_MEGABYTES);
		TRY(read_more(reader));
		text = unread(reader);
	}
	*out = text.start < text.end ? (struct slice){ text.start, newline ?: text.end } :
				       (struct slice){ 0 };
	reader->position = (size_t)((newline ? newline + 1 : text.end) - reader->buffer.data);
	reader->line_number++;
	return NULL;
}
