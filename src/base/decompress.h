/* The compression formats that ELF sections, kernel modules and saved text come in. */
#pragma once

#include <lzma.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/bytes.h"

enum packing { PACKING_NONE, PACKING_ZLIB /* or gzip */, PACKING_XZ, PACKING_ZSTD };

/* Tells a compressed file by its first six bytes. */
enum packing packing_of_file(struct span start);

struct unpacker {
	enum packing packing;
	bool is_at_end; /* of a stream; in zstd another may follow */
	struct inflater *inflater;
	lzma_stream xz;
	ZSTD_DStream *zstd;
};

/* The unpacker must stay where it is until it is ended. */
void unpacker_init(struct unpacker *unpacker, enum packing packing);
void unpacker_deinit(struct unpacker *unpacker);

/* Takes bytes off `input`, and appends at most `room`. Fails if the data is damaged or cut short. */
MUST_USE struct error *unpacker_step(struct unpacker *unpacker, struct span *input, size_t room,
				     struct buffer *out);

/* Appends all that `packed` holds. It is an error if that is over `limit` bytes, or out of proportion. */
MUST_USE struct error *decompress(enum packing packing, struct span packed, size_t limit, struct buffer *out);
