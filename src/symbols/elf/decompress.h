/* The compression formats that ELF sections and kernel modules come in. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

enum packing { PACKING_NONE, PACKING_ZLIB /* or gzip */, PACKING_XZ, PACKING_ZSTD };

/* Tells a compressed file by its first six bytes. */
enum packing packing_of_file(struct span start);

/* Appends what `packed` holds. It is an error if that is more than `limit` bytes. */
MUST_USE struct error *decompress(enum packing packing, struct span packed, size_t limit, struct buffer *out);
