/*
 * Growable bytes, with number formatting that is fast enough for the sample loop. A zeroed buffer
 * is empty. Widths are printf's: a positive one aligns right, a negative one left.
 */
#pragma once

#include <string.h>

#include "base/memory.h"

struct buffer {
	char *data;
	size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes and returns where they go. The caller then adds to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (UNLIKELY(more >= buffer->capacity - buffer->size))
		buffer_grow(buffer, more);
	return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

/* Spares a call where a constant number of bytes, at least `size`, can be read. */
static inline void buffer_add_short(struct buffer *buffer, const void *bytes, size_t size, size_t readable)
{
	char *end = buffer_reserve(buffer, readable);

	buffer->size += size;
	memcpy(end, bytes, readable);
}

static inline void buffer_add_string(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char character)
{
	*buffer_reserve(buffer, 1) = character;
	buffer->size++;
}

void buffer_add_repeated(struct buffer *buffer, char character, size_t count);
void buffer_add_padded(struct buffer *buffer, const char *text, int width); /* %*s */
void buffer_add_unsigned(struct buffer *buffer, uint64_t value, int width); /* %*lu */
void buffer_add_signed(struct buffer *buffer, int64_t value, int width); /* %*ld */
void buffer_add_zero_padded(struct buffer *buffer, uint64_t value, int digits); /* %0*lu */
void buffer_add_hex(struct buffer *buffer, uint64_t value, int width); /* %*lx */
void buffer_add_hex_zero_padded(struct buffer *buffer, uint64_t value, int digits); /* %0*lx */
void buffer_add_fixed(struct buffer *buffer, double value, int width, int decimals); /* %*.*f */

/* For everything outside the sample loop. */
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* The contents as a C string, valid until the next change. */
const char *buffer_string(struct buffer *buffer);
/* Hands the contents over as a C string, and leaves the buffer empty. */
MUST_USE char *buffer_take_string(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);

#define AUTO_BUFFER CLEANUP(buffer_deinit) struct buffer
