#include "base/input_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/input_files.h"
#include "base/text.h"

enum { BLOCK_SIZE = 256 * 1024, MAGIC_SIZE = 6, LOOK_AHEAD = 2 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void input_stream_init(struct input_stream *stream, int descriptor, const char *name, struct span consumed)
{
	*stream = (struct input_stream){ name, consumed.size, .descriptor = descriptor };
	buffer_add(&stream->block, consumed.data, consumed.size);
	/* Text in a pipe says nothing of who may read it. */
	if (lseek(descriptor, 0, SEEK_CUR) >= 0)
		input_files_add(descriptor);
}

void input_stream_deinit(struct input_stream *stream)
{
	unpacker_deinit(&stream->unpacker);
	buffer_deinit(&stream->block);
	buffer_deinit(&stream->held_text);
}

static struct error *fill_block(struct input_stream *stream, size_t least)
{
	struct buffer *block = &stream->block;

	if (stream->block_start == block->size)
		stream->block_start = block->size = 0;
	while (block->size < least && !stream->descriptor_has_ended) {
		ssize_t got = read(stream->descriptor, buffer_reserve(block, BLOCK_SIZE), BLOCK_SIZE);

		if (got < 0 && errno != EINTR)
			return error_system(errno, "cannot read %s", stream->name);
		block->size += (size_t)MAXIMUM(got, 0);
		stream->bytes_read += (size_t)MAXIMUM(got, 0);
		stream->descriptor_has_ended = !got;
	}
	return NULL;
}

static struct error *unpack_more(struct input_stream *stream, struct buffer *out)
{
	struct unpacker *unpacker = &stream->unpacker;

	TRY(fill_block(stream, stream->has_begun ? 1 : MAGIC_SIZE));
	struct span input = { (const uint8_t *)buffer_string(&stream->block) + stream->block_start,
			      stream->block.size - stream->block_start };

	if (!stream->has_begun || (unpacker->is_at_end && input.size)) {
		enum packing packing = stream->has_begun ? unpacker->packing : packing_of_file(input);

		unpacker_deinit(unpacker);
		unpacker_init(unpacker, packing);
		stream->has_begun = true;
	}
	if (!unpacker->packing || unpacker->is_at_end) {
		buffer_add(out, input.data, input.size);
		stream->block_start = stream->block.size;
		stream->has_ended = stream->descriptor_has_ended;
		return NULL;
	}
	struct error *error = unpacker_step(unpacker, &input, BLOCK_SIZE, out);

	stream->block_start = stream->block.size - input.size;
	return error_prefix(error, "%s", stream->name);
}

struct error *input_stream_read(struct input_stream *stream, struct buffer *out)
{
	buffer_add(out, stream->held_text.data, stream->held_text.size);
	stream->held_text.size = 0;
	return stream->has_ended ? NULL : unpack_more(stream, out);
}

struct error *input_stream_peek(struct input_stream *stream, size_t size, struct span *out)
{
	while (stream->held_text.size < size && !stream->has_ended)
		TRY(unpack_more(stream, &stream->held_text));
	*out = (struct span){ (const uint8_t *)stream->held_text.data, stream->held_text.size };
	return NULL;
}

static struct error *check_is_text(const struct input_stream *stream, const char *text, size_t size)
{
	size_t length = strlen(text);
	const char *start = stream->text_offset ? "" : text;

	if (text_starts_with(start, "\xff\xfe") || text_starts_with(start, "\xfe\xff"))
		return error_create("%s is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`",
				    stream->name);
	if (text_starts_with(start, "BZh") && start[3] && text_starts_with(start + 4, "1AY&SY"))
		return error_create("%s is compressed with bzip2; unpack it with `bzip2 -d`", stream->name);
	if (length < size)
		return error_create("%s is not text: byte %" PRIu64
				    " is a NUL, as in binary files and UTF-16; save it as UTF-8",
				    stream->name, stream->text_offset + length + 1);
	return NULL;
}

/* Takes `size` bytes or a few more, and returns how many. The text goes on to a NUL. */
static size_t add_clean(const char *text, size_t size, struct buffer *out)
{
	const char *next = text, *end = text + size;

	while (next < end) {
		size_t plain = strcspn(next, "\r\xef");

		plain = MINIMUM(plain, (size_t)(end - next));
		buffer_add(out, next, plain);
		next += plain;
		if (next == end)
			break;
		/* Text that was converted twice ends its lines with CR CR LF. */
		if (text_starts_with(next, BYTE_ORDER_MARK))
			next += strlen(BYTE_ORDER_MARK) - 1;
		else if (*next != '\r')
			buffer_add_char(out, *next);
		else if (next[1] != '\n' && !text_starts_with(next, "\r\r\n"))
			buffer_add_char(out, '\n');
		next++;
	}
	return (size_t)(next - text);
}

struct error *input_stream_read_text(struct input_stream *stream, struct buffer *out)
{
	struct buffer *held = &stream->held_text;

	if (!stream->has_ended)
		TRY(unpack_more(stream, held));
	TRY(check_is_text(stream, buffer_string(held), held->size));
	size_t kept = stream->has_ended ? 0 : MINIMUM(held->size, (size_t)LOOK_AHEAD);
	size_t taken = add_clean(held->data, held->size - kept, out);

	stream->text_offset += taken;
	held->size -= taken;
	memmove(held->data, held->data + taken, held->size);
	return NULL;
}

struct error *file_read_text(const char *path, size_t limit, struct buffer *out)
{
	AUTO_CLOSE int descriptor = -1;
	AUTO_INPUT_STREAM stream = { path };

	TRY(file_open_regular(path, &descriptor));
	stream.descriptor = descriptor;
	while (!stream.has_ended) {
		TRY(input_stream_read_text(&stream, out));
		if (stream.text_offset > limit)
			return error_create("%s: is larger than the limit of %zu bytes", path, limit);
	}
	return NULL;
}
