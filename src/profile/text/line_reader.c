#include "profile/text/line_reader.h"

#include <inttypes.h>

enum { READ_SIZE = 256 * 1024, LONGEST_LINE_MEGABYTES = 16 };

void line_reader_init(struct line_reader *reader, struct input_stream *stream)
{
	*reader = (struct line_reader){ .name = stream->name, .stream = stream };
	buffer_reserve(&reader->buffer, READ_SIZE);
}

void line_reader_deinit(struct line_reader *reader)
{
	buffer_deinit(&reader->buffer);
}

static struct slice unread(const struct line_reader *reader)
{
	return (struct slice){ reader->buffer.data + reader->position,
			       reader->buffer.data + reader->buffer.size };
}

/* The length of the colour code that begins at `text`, or 0. A NUL follows somewhere. */
static size_t colour_code_length(const char *text)
{
	size_t length = text[0] == '\033' && text[1] == '[' ? 2 + strspn(text + 2, "0123456789;") : 0;

	return length && (text[length] == 'm' || text[length] == 'K') ? length + 1 : 0;
}

static void clean_whole_lines(struct line_reader *reader, size_t old_size)
{
	struct buffer *buffer = &reader->buffer;
	char *start = (char *)buffer_string(buffer) + reader->cleaned, *rest = buffer->data + buffer->size;
	char *newline = memrchr(buffer->data + old_size, '\n', buffer->size - old_size);
	char *end = reader->has_ended ? rest : newline ? newline + 1 : start, *to = end;

	if (reader->cleans &&
	    (memchr(start, '\033', (size_t)(end - start)) || memchr(start, '\xa0', (size_t)(end - start)))) {
		for (const char *from = to = start; from < end;) {
			size_t skipped = colour_code_length(from);

			if (from[0] == '\xc2' && from[1] == '\xa0' && (skipped = 2))
				*to++ = ' ';
			else if (!skipped)
				*to++ = *from++;
			from += skipped;
		}
		memmove(to, end, (size_t)(rest - end));
		buffer->size -= (size_t)(end - to);
	}
	reader->cleaned = (size_t)(to - buffer->data);
}

static struct error *read_more(struct line_reader *reader)
{
	struct buffer *buffer = &reader->buffer;

	if (reader->position) {
		buffer->size -= reader->position;
		memmove(buffer->data, buffer->data + reader->position, buffer->size);
		reader->cleaned -= reader->position;
		reader->position = 0;
	}
	size_t old_size = buffer->size;

	TRY(input_stream_read_text(reader->stream, buffer));
	reader->has_ended = reader->stream->has_ended;
	clean_whole_lines(reader, old_size);
	if (reader->progress)
		reader->progress(reader->progress_context, reader->stream->bytes_read, reader->size);
	return NULL;
}

struct error *line_reader_preview(struct line_reader *reader, struct slice *out)
{
	while (!reader->has_ended && reader->buffer.size < READ_SIZE)
		TRY(read_more(reader));
	*out = unread(reader);
	return NULL;
}

struct slice line_reader_clean(struct line_reader *reader)
{
	reader->cleans = true;
	reader->cleaned = 0;
	clean_whole_lines(reader, 0);
	return unread(reader);
}

struct slice slice_take_line(struct slice *text)
{
	const char *start = text->start, *newline = memchr(start, '\n', slice_length(*text));

	text->start = newline ? newline + 1 : text->end;
	return (struct slice){ start, newline ?: text->end };
}

struct error *line_reader_next(struct line_reader *reader, struct slice *out)
{
	while (reader->position == reader->cleaned && !reader->has_ended) {
		if (slice_length(unread(reader)) > (size_t)LONGEST_LINE_MEGABYTES << 20)
			return error_create("%s: line %" PRIu64 " is longer than %d MB", reader->name,
					    reader->line_number + 1, LONGEST_LINE_MEGABYTES);
		TRY(read_more(reader));
	}
	struct slice text = unread(reader);

	*out = text.start < text.end ? slice_take_line(&text) : (struct slice){ 0 };
	reader->position = (size_t)(text.start - reader->buffer.data);
	reader->line_number++;
	return NULL;
}
