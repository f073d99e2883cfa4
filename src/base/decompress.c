#include "base/decompress.h"

enum { STEP_SIZE = 256 * 1024, LONGEST_STEP = 1 << 30, XZ_MEMORY_LIMIT = 256 << 20 };
/* Code and symbols pack about 5 to 1. A small file may be mostly padding. */
enum { MOST_EXPANSION = 100, FREELY_UNPACKED_BYTES = 32 << 20 };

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

void unpacker_init(struct unpacker *unpacker, enum packing packing)
{
	*unpacker = (struct unpacker){ .packing = packing };
	if (packing == PACKING_ZLIB &&
	    inflateInit2(&unpacker->zlib, MAX_WBITS + 32) == Z_OK) /* either header */
		return;
	if (packing == PACKING_XZ && lzma_stream_decoder(&unpacker->xz, XZ_MEMORY_LIMIT, 0) == LZMA_OK)
		return;
	if (packing == PACKING_ZSTD && (unpacker->zstd = ZSTD_createDStream()))
		return;
	unpacker->packing = PACKING_NONE;
}

void unpacker_deinit(struct unpacker *unpacker)
{
	if (unpacker->packing == PACKING_ZLIB)
		inflateEnd(&unpacker->zlib);
	lzma_end(&unpacker->xz);
	ZSTD_freeDStream(unpacker->zstd);
}

/* Each of these advances both positions, and says whether all went well. */
static bool step_zlib(struct unpacker *unpacker, ZSTD_inBuffer *input, ZSTD_outBuffer *output)
{
	z_stream *stream = &unpacker->zlib;

	stream->next_in = (Bytef *)input->src;
	stream->avail_in = input->size;
	stream->next_out = output->dst;
	stream->avail_out = output->size;
	int status = inflate(stream, Z_NO_FLUSH);

	input->pos = input->size - stream->avail_in;
	output->pos = output->size - stream->avail_out;
	unpacker->is_at_end = status == Z_STREAM_END;
	return status == Z_OK || status == Z_STREAM_END;
}

static bool step_xz(struct unpacker *unpacker, ZSTD_inBuffer *input, ZSTD_outBuffer *output)
{
	lzma_stream *stream = &unpacker->xz;

	stream->next_in = input->src;
	stream->avail_in = input->size;
	stream->next_out = output->dst;
	stream->avail_out = output->size;
	lzma_ret status = lzma_code(stream, LZMA_RUN);

	input->pos = input->size - stream->avail_in;
	output->pos = output->size - stream->avail_out;
	unpacker->is_at_end = status == LZMA_STREAM_END;
	return status == LZMA_OK || status == LZMA_STREAM_END;
}

static bool step_zstd(struct unpacker *unpacker, ZSTD_inBuffer *input, ZSTD_outBuffer *output)
{
	size_t wanted = ZSTD_decompressStream(unpacker->zstd, output, input);

	unpacker->is_at_end = !wanted;
	return !ZSTD_isError(wanted);
}

struct error *unpacker_step(struct unpacker *unpacker, struct span *input, size_t room, struct buffer *out)
{
	static bool (*const steps[])(struct unpacker *, ZSTD_inBuffer *, ZSTD_outBuffer *) = {
		[PACKING_ZLIB] = step_zlib, [PACKING_XZ] = step_xz, [PACKING_ZSTD] = step_zstd
	};
	ZSTD_inBuffer from = { input->data, MINIMUM(input->size, LONGEST_STEP), 0 };
	ZSTD_outBuffer to = { buffer_reserve(out, room), MINIMUM(room, LONGEST_STEP), 0 };

	if (!steps[unpacker->packing] || !steps[unpacker->packing](unpacker, &from, &to) ||
	    !(from.pos || to.pos))
		return error_create("the compressed data is damaged");
	input->data += from.pos;
	input->size -= from.pos;
	out->size += to.pos;
	return NULL;
}

struct error *decompress(enum packing packing, struct span packed, size_t limit, struct buffer *out)
{
	CLEANUP(unpacker_deinit) struct unpacker unpacker;
	size_t start = out->size;

	limit = MINIMUM((uint64_t)limit, FREELY_UNPACKED_BYTES + (uint64_t)MOST_EXPANSION * packed.size);
	unpacker_init(&unpacker, packing);
	while (!unpacker.is_at_end || (packing == PACKING_ZSTD && packed.size)) {
		TRY(unpacker_step(&unpacker, &packed, STEP_SIZE, out));
		if (out->size - start > limit)
			return error_create("unpacks to more than the limit of %zu bytes", limit);
	}
	return NULL;
}
