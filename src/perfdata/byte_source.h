/* The bytes of a recording from front to back: mapped where that is possible, otherwise read. */
#pragma once

#include "base/bytes.h"
#include "base/file.h"

#define NO_END UINT64_MAX

struct byte_source {
	char *name;
	int descriptor;
	bool is_seekable;
	uint64_t file_size; /* of a seekable file */
	uint64_t offset; /* of the next byte */
	uint64_t end; /* nothing is given from here on; may be NO_END */
	struct mapped_file map;
	struct buffer window; /* where it is not mapped: bytes from `offset` on, after `window_start` */
	size_t window_start;
};

/* Takes over the descriptor, also on failure. `consumed` was already read from a stream. */
MUST_USE struct error *byte_source_init(struct byte_source *source, int descriptor, const char *name,
					struct span consumed);
void byte_source_deinit(struct byte_source *source);

/* Copies a stream into a temporary file, which makes it seekable. Only at offset 0. */
MUST_USE struct error *byte_source_make_seekable(struct byte_source *source);

/* The bytes at hand, which are at least `least` unless the end comes first. Valid until the next call. */
MUST_USE struct error *byte_source_peek(struct byte_source *source, size_t least, struct span *out);

/* Moves past bytes that were peeked at. */
void byte_source_advance(struct byte_source *source, size_t size);

/* Moves past `size` bytes, or to the end, appending them to `out` unless that is NULL. */
MUST_USE struct error *byte_source_take(struct byte_source *source, uint64_t size, struct buffer *out);

/* Whether a peek at more than `size` bytes would have to wait for a writer. */
bool byte_source_would_wait(const struct byte_source *source, size_t size);

/* For seekable files: moving anywhere, and reading a part that must lie within the file. */
void byte_source_seek(struct byte_source *source, uint64_t offset);
bool byte_source_holds(const struct byte_source *source, uint64_t offset, uint64_t size);
MUST_USE struct error *byte_source_read_at(const struct byte_source *source, uint64_t offset, uint64_t size,
					   struct buffer *out);
