#include "symbols/elf/decompress.h"

#include <limits.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum { LEAST_ROOM = 64 * 1024, XZ_MEMORY_LIMIT = 256 << 20 };

enum packing packing_of_file(struct span start)
{
	if (start.size < 6)
		return PACKING_NONE;
	if (!memcmp(start.data, "\x1f\x8b", 2))
		return PACKING_ZLIB;
	if (!memcmp(start.data, "\3757zXZ", 6))
		return PACKING_XZ;
	return memcmp(start.data, "\x28\xb5\x2f\xfd", 4) ? PACKING_NONE : PACKING_ZSTD;
}

/* The room that the caller reserved is used up before the buffer grows. */
static size_t make_room(struct buffer *out)
{
	if (out->capacity - out->size < 2)
		buffer_reserve(out, LEAST_ROOM);
	return MINIMUM(out->capacity - out->size - 1, (size_t)INT_MAX);
}

static bool inflate_zlib(struct span packed, size_t limit, struct buffer *out)
{
	z_stream stream = { .next_in = (Bytef *)packed.data, .avail_in = MINIMUM(packed.size, UINT_MAX) };
	int status = inflateInit2(&stream, MAX_WBITS + 32); /* with either header */

	while (status == Z_OK && out->size <= limit) {
		size_t room = make_room(out);

		stream.next_out = (Bytef *)out->data + out->size;
		stream.avail_out = room;
		status = inflate(&stream, Z_FINISH);
		out->size += room - stream.avail_out;
		if (status == Z_BUF_ERROR && !stream.avail_out)
			status = Z_OK;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool inflate_xz(struct span packed, size_t limit, struct buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

	stream.next_in = packed.data;
	stream.avail_in = packed.size;
	while (status == LZMA_OK && out->size <= limit) {
		size_t room = make_room(out);

		stream.next_out = (uint8_t *)out->data + out->size;
		stream.avail_out = room;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size += room - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool inflate_zstd(struct span packed, size_t limit, struct buffer *out)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer input = { packed.data, packed.size, 0 };
	bool finished = false;

	while (stream && !finished && out->size <= limit) {
		size_t room = make_room(out);
		ZSTD_outBuffer output = { out->data + out->size, room, 0 };
		size_t wanted = ZSTD_decompressStream(stream, &output, &input);

		out->size += output.pos;
		finished = !wanted && input.pos == input.size;
		if (ZSTD_isError(wanted) || (input.pos == input.size && output.pos < room))
			break;
	}
	ZSTD_freeDStream(stream);
	return finished;
}

struct error *decompress(enum packing packing, struct span packed, size_t limit, struct buffer *out)
{
	size_t most = out->size + limit;
	bool finished = (packing == PACKING_ZLIB && inflate_zlib(packed, most, out)) ||
			(packing == PACKING_XZ && inflate_xz(packed, most, out)) ||
			(packing == PACKING_ZSTD && inflate_zstd(packed, most, out));

	if (out->size > most)
		return error_create("unpacks to more than %zu bytes", limit);
	return finished ? NULL : error_create("the compressed data is damaged");
}
