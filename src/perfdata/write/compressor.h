/* Turns records into COMPRESSED records, which together are one zstd stream. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

struct compressor;

/* perf inflates each COMPRESSED record into a buffer of the size that the header gives: this one. */
enum { COMPRESSOR_MOST_INFLATED_BYTES = 512 * 1024, COMPRESSOR_MOST_LEVEL = 22 };

MUST_USE struct error *compressor_create(int level, struct compressor **out);
void compressor_destroy(struct compressor *compressor);

/* Takes whole records. What it appends can be inflated without anything that follows. */
MUST_USE struct error *compressor_add(struct compressor *compressor, struct span records, struct buffer *out);

/* FEATURE_COMPRESSED, with the ratio so far. */
void compressor_put_section(const struct compressor *compressor, struct buffer *out);
