#include "base/decompress.h"

#include <isa-l/igzip_lib.h>

enum { STEP_SIZE = 256 * 1024, LONGEST_STEP = 1 << 30, XZ_MEMORY_LIMIT = 256 << 20 };
/* Code and symbols pack about 5 to 1. A small file may be mostly padding. */
enum { MOST_EXPANSION = 100, FREELY_UNPACKED_BYTES = 32 << 20 };

struct inflater {
	struct inflate_state state;
	struct isal_gzip_header header; /* ISA-L would forget a header that comes in pieces */
};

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
	if (packing == PACKING_ZLIB) {
		unpacker->inflater = NEW(struct inflater);
		isal_inflate_init(&unpacker->inflater->state);
		return;
	}
	if (packing == PACKING_XZ && lzma_stream_decoder(&unpacker->xz, XZ_MEMORY_LIMIT, 0) == LZMA_OK)
		return;
	if (packing == PACKING_ZSTD && (unpacker->zstd = ZSTD_createDStream()))
		return;
	unpacker->packing = PACKING_NONE;
}

void unpacker_deinit(struct unpacker *unpacker)
{
	free(unpacker->inflater);
	lzma_end(&unpacker->xz);
	ZSTD_freeDStream(unpacker->zstd);
}

/* Each of these advances both positions, and says whether all went well. */
static bool step_zlib(struct unpacker *unpacker, ZSTD_inBuffer *input, ZSTD_outBuffer *output)
{
	struct inflate_state *stream = &unpacker->inflater->state;

	stream->next_in = (uint8_t *)input->src;
	if (!stream->crc_flag && input->size)
		stream->crc_flag = *stream->next_in == 0x1f ? ISAL_GZIP : ISAL_ZLIB;
	stream->avail_in = input->size;
	stream->next_out = output->dst;
	stream->avail_out = output->size;
	bool is_in_header = stream->crc_flag == ISAL_GZIP && !stream->wrapper_flag;
	int status = is_in_header ? isal_read_gzip_header(stream, &unpacker->inflater->header) :
				    isal_inflate(stream);

	input->pos = input->size - stream->avail_in;
	output->pos = output->size - stream->avail_out;
	unpacker->is_at_end = stream->block_state == ISAL_BLOCK_FINISH;
	return status == ISAL_DECOMP_OK || status == ISAL_END_INPUT;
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
