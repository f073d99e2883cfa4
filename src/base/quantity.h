/* Sizes and durations as users type them. */
#pragma once

#include "base/memory.h"

/* A number with B, K, M or G, which are powers of 1024. */
MUST_USE bool size_parse(const char *text, uint64_t *bytes);

/* A number with ns, us, ms, s, m, h or d, such as "1.5s". */
MUST_USE bool duration_parse(const char *text, uint64_t *nanoseconds);
