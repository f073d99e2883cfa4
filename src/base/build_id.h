/* The identity that the linker gives a binary. */
#pragma once

#include "base/memory.h"

enum { BUILD_ID_MOST_BYTES = 20, BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MOST_BYTES + 1 };

struct build_id {
	uint8_t bytes[BUILD_ID_MOST_BYTES];
	uint8_t size; /* 0: not known */
};

/* Longer ids are cut to 20 bytes, as in perf.data. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);
MUST_USE bool build_id_parse(const char *text, struct build_id *out);

/* Old recordings pad short ids with zeros and give no size, so trailing zeros do not count. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* Returns `text`. */
const char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);
