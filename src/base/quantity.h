/* Sizes and durations as users type and read them. */
#pragma once

#include "base/buffer.h"

/* A number with B, K, M or G, which are powers of 1024. */
MUST_USE bool size_parse(const char *text, uint64_t *bytes);

/* Appends text such as "512 B" or "1.50 MiB". */
void buffer_add_size(struct buffer *out, uint64_t bytes);

/* A number with ns, us, ms, s, m, h or d, such as "1.5s". */
MUST_USE bool duration_parse(const char *text, uint64_t *nanoseconds);
