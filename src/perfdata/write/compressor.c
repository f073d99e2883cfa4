#include "perfdata/write/compressor.h"

#include <zstd.h>

#include "perfdata/write/records.h"

enum {
	COMPRESSION_ZSTD = 1,
	MOST_PIECE_BYTES = RECORD_MOST_BYTES - sizeof(struct record),
	/* Leaves room in perf's buffer for a record that an earlier piece began. */
	MOST_BATCH_BYTES = COMPRESSOR_MOST_INFLATED_BYTES / 2,
};

struct compressor {
	ZSTD_CCtx *context;
	int level;
	uint64_t bytes_in, bytes_out;
};

struct error *compressor_create(int level, struct compressor **out)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context || ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level))) {
		ZSTD_freeCCtx(context);
		return error_create("cannot start zstd at level %d", level);
	}
	*out = NEW(struct compressor);
	**out = (struct compressor){ .context = context, .level = level };
	return NULL;
}

void compressor_destroy(struct compressor *compressor)
{
	if (compressor)
		ZSTD_freeCCtx(compressor->context);
	free(compressor);
}

static struct error *compress_batch(struct compressor *compressor, struct span batch, struct buffer *out)
{
	ZSTD_inBuffer input = { batch.data, batch.size, 0 };
	size_t unflushed;

	do {
		size_t start = record_begin(out, RECORD_COMPRESSED, 0);
		ZSTD_outBuffer piece = { buffer_reserve(out, MOST_PIECE_BYTES), MOST_PIECE_BYTES, 0 };

		unflushed = ZSTD_compressStream2(compressor->context, &piece, &input, ZSTD_e_flush);
		if (ZSTD_isError(unflushed)) {
			out->size = start;
			return error_create("cannot compress: %s", ZSTD_getErrorName(unflushed));
		}
		/* Padding would become part of the stream, so this record type has none. */
		out->size += piece.pos;
		((struct record *)(out->data + start))->size = (uint16_t)(out->size - start);
		compressor->bytes_out += out->size - start;
	} while (unflushed || input.pos < input.size);
	compressor->bytes_in += batch.size;
	return NULL;
}

struct error *compressor_add(struct compressor *compressor, struct span records, struct buffer *out)
{
	while (records.size) {
		size_t size = records.size <= MOST_BATCH_BYTES ? records.size : 0;

		while (size < MINIMUM(records.size, (size_t)MOST_BATCH_BYTES))
			size += ((const struct record *)(records.data + size))->size;
		TRY(compress_batch(compressor, (struct span){ records.data, size }, out));
		records = (struct span){ records.data + size, records.size - size };
	}
	return NULL;
}

void compressor_put_section(const struct compressor *compressor, struct buffer *out)
{
	uint64_t stored = MAXIMUM(compressor->bytes_out, 1);

	put_u32(out, 0); /* the section's version */
	put_u32(out, COMPRESSION_ZSTD);
	put_u32(out, (uint32_t)compressor->level);
	put_u32(out, (uint32_t)((compressor->bytes_in + stored / 2) / stored));
	put_u32(out, COMPRESSOR_MOST_INFLATED_BYTES);
}
