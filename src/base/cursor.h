/* Bounds-checked reading of untrusted bytes in either byte order. Errors carry the offset. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

struct cursor {
	const uint8_t *start, *position, *end;
	uint64_t origin; /* the file offset of `start`, for messages */
	bool swap; /* the bytes are in the other byte order */
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool swap)
{
	const uint8_t *start = bytes;

	return (struct cursor){ start, start, size ? start + size : start, 0, swap };
}

static inline size_t cursor_remaining(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->position);
}

static inline uint64_t cursor_offset(const struct cursor *cursor)
{
	return cursor->origin + (uint64_t)(cursor->position - cursor->start);
}

MUST_USE __attribute__((cold, returns_nonnull)) struct error *cursor_overrun(const struct cursor *cursor,
									     uint64_t wanted);

/* Points `out` at the next `size` bytes and moves past them. */
MUST_USE static inline struct error *cursor_bytes(struct cursor *cursor, uint64_t size, const uint8_t **out)
{
	*out = cursor->position;
	if (UNLIKELY(size > cursor_remaining(cursor)))
		return cursor_overrun(cursor, size);
	cursor->position += size;
	return NULL;
}

MUST_USE static inline struct error *cursor_skip(struct cursor *cursor, uint64_t size)
{
	const uint8_t *skipped;

	return cursor_bytes(cursor, size, &skipped);
}

/* As cursor_bytes for `count` items, safe against overflow. Items are not swapped. */
MUST_USE static inline struct error *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size,
						  const uint8_t **out)
{
	uint64_t size;

	return cursor_bytes(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size, out);
}

#define DEFINE_READER(bits, reverse)                                                                    \
	MUST_USE static inline struct error *cursor_u##bits(struct cursor *cursor, uint##bits##_t *out) \
	{                                                                                               \
		const uint8_t *bytes;                                                                   \
		*out = 0;                                                                               \
		TRY(cursor_bytes(cursor, sizeof(*out), &bytes));                                        \
		memcpy(out, bytes, sizeof(*out));                                                       \
		if (cursor->swap)                                                                       \
			*out = reverse(*out);                                                           \
		return NULL;                                                                            \
	}

DEFINE_READER(8, (uint8_t))
DEFINE_READER(16, __builtin_bswap16)
DEFINE_READER(32, __builtin_bswap32)
DEFINE_READER(64, __builtin_bswap64)
#undef DEFINE_READER

/* Reads an unsigned integer of 1, 2, 4 or 8 bytes. */
MUST_USE struct error *cursor_unsigned(struct cursor *cursor, size_t size, uint64_t *out);

/* Points `out` at a NUL-terminated string and moves past its NUL. */
MUST_USE struct error *cursor_string(struct cursor *cursor, const char **out);

/* Makes `out` a cursor over the next `size` bytes and moves past them. */
MUST_USE struct error *cursor_section(struct cursor *cursor, uint64_t size, struct cursor *out);

/* Moves to `offset` bytes after the cursor's start. */
MUST_USE struct error *cursor_seek(struct cursor *cursor, uint64_t offset);
