#include "analysis/profile/line_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { READ_SIZE = 256 * 1024, LONGEST_LINE_MEGABYTES = 16 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void line_reader_init(struct line_reader *reader, int descriptor, const char *name, struct span consumed)
{
	*reader = (struct line_reader){ .name = name, .descriptor = descriptor, .bytes_read = consumed.size };
	buffer_reserve(&reader->buffer, READ_SIZE);
	buffer_add(&reader->buffer, consumed.data, consumed.size);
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

static struct error *read_more(struct line_reader *reader)
{
	struct buffer *buffer = &reader->buffer;
	ssize_t size;

	if (reader->position) {
		buffer->size -= reader->position;
		memmove(buffer->data, buffer->data + reader->position, buffer->size);
		reader->position = 0;
	}
	do
		size = read(reader->descriptor, buffer_reserve(buffer, READ_SIZE), READ_SIZE);
	while (size < 0 && errno == EINTR);
	if (size < 0)
		return error_system(errno, "cannot read %s", reader->name);
	buffer->size += (size_t)size;
	reader->bytes_read += (size_t)size;
	reader->has_ended = !size;
	if (reader->progress)
		reader->progress(reader->progress_context, reader->bytes_read, reader->size);
	return NULL;
}

struct error *line_reader_preview(struct line_reader *reader, struct slice *out)
{
	while (!reader->has_ended && reader->buffer.size < READ_SIZE)
		TRY(read_more(reader));
	if (slice_starts_with(unread(reader), BYTE_ORDER_MARK))
		reader->position += strlen(BYTE_ORDER_MARK);
	*out = unread(reader);
	return NULL;
}

static struct slice without_return(const char *start, const char *end)
{
	while (end > start && end[-1] == '\r')
		end--;
	return (struct slice){ start, end };
}

struct slice slice_take_line(struct slice *text)
{
	const char *start = text->start, *newline = memchr(start, '\n', slice_length(*text));

	text->start = newline ? newline + 1 : text->end;
	return without_return(start, newline ?: text->end);
}

struct error *line_reader_next(struct line_reader *reader, struct slice *out)
{
	struct slice text = unread(reader);
	size_t searched = 0;
	const char *newline;

	while (!(newline = memchr(text.start + searched, '\n', slice_length(text) - searched)) &&
	       !reader->has_ended) {
		searched = slice_length(text);
		if (searched > (size_t)LONGEST_LINE_MEGABYTES << 20)
			return error_create("%s: line %" PRIu64 " is longer than %d MB", reader->name,
					    reader->line_number + 1, LONGEST_LINE_MEGABYTES);
		TRY(read_more(reader));
		text = unread(reader);
	}
	*out = text.start < text.end ? without_return(text.start, newline ?: text.end) : (struct slice){ 0 };
	reader->position = (size_t)((newline ? newline + 1 : text.end) - reader->buffer.data);
	reader->line_number++;
	return NULL;
}
