/* The .brisk file, as docs/cluster.md specifies it. */
#pragma once

#include "profile/summary/reduction.h"

#define REDUCTION_MAGIC "BRISKSUM"
#define REDUCTION_SUFFIX ".brisk"
#define DEFAULT_SUMMARY "perf.brisk"
#define UNFINISHED_SUFFIX ".part" /* of a rank's recording until it is whole */

enum { REDUCTION_MOST_BYTES = 1 << 30 }; /* of the file, and of its body once unpacked */

bool reduction_has_magic(struct span start);

/* Whether the path names a regular file that begins like a summary. */
bool reduction_is_at(const char *path);

/* Appends the file. The reduction must be sorted. */
MUST_USE struct error *reduction_encode(const struct reduction *reduction, struct buffer *out);

/* Each fills a zeroed reduction, which the caller deinitialises also on error. Errors give the name. */
MUST_USE struct error *reduction_decode(struct reduction *out, struct span file, const char *name);
MUST_USE struct error *reduction_read(struct reduction *out, const char *path);
/* `consumed` was already read from the descriptor. */
MUST_USE struct error *reduction_read_descriptor(struct reduction *out, int descriptor, struct span consumed,
						 const char *name);

/* "-" is standard output. The file gets its name only once it is whole. `size` may be NULL. */
MUST_USE struct error *reduction_write(const struct reduction *reduction, const char *path, size_t *size);

/* Fails as reduction_write would for want of a place to write, or if it would replace a recording. */
MUST_USE struct error *reduction_check_output(const char *path);
