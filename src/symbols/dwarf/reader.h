/* DWARF's numbers. A read beyond the end gives 0 and sets `failed`, which is checked afterwards. */
#pragma once

#include "base/cursor.h"

struct dwarf_reader {
	struct cursor cursor;
	uint8_t address_size;
	bool failed;
};

static inline bool dwarf_reader_has_more(const struct dwarf_reader *reader)
{
	return !reader->failed && cursor_remaining(&reader->cursor);
}

/* Moves past the next `size` bytes and returns them, or NULL. */
static inline const uint8_t *dwarf_read_bytes(struct dwarf_reader *reader, uint64_t size)
{
	const uint8_t *bytes = reader->cursor.position;

	if (UNLIKELY(size > cursor_remaining(&reader->cursor))) {
		reader->failed = true;
		return NULL;
	}
	if (size) /* a missing section has a null pointer */
		reader->cursor.position += size;
	return bytes;
}

/* An integer of up to 8 bytes. */
static inline uint64_t dwarf_read_unsigned(struct dwarf_reader *reader, size_t size)
{
	const uint8_t *bytes = dwarf_read_bytes(reader, size);
	bool is_big_endian = reader->cursor.swap != HOST_IS_BIG_ENDIAN;
	uint64_t value = 0;

	if (bytes && size == 4 && !reader->cursor.swap)
		return load_u32(bytes);
	for (size_t i = 0; bytes && i < size; i++)
		value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
	return value;
}

int64_t dwarf_read_signed(struct dwarf_reader *reader, size_t size);
int64_t dwarf_read_sleb(struct dwarf_reader *reader);

static inline uint64_t dwarf_read_leb(struct dwarf_reader *reader, unsigned *bits)
{
	uint64_t value = dwarf_read_unsigned(reader, 1), byte = value;

	for (*bits = 7; UNLIKELY(byte & 0x80) && *bits < 64; *bits += 7) {
		byte = dwarf_read_unsigned(reader, 1);
		value ^= (byte ^ 1) << *bits; /* also clears the mark of the byte before */
	}
	if (UNLIKELY(byte & 0x80))
		reader->failed = true;
	return value;
}

static inline uint64_t dwarf_read_uleb(struct dwarf_reader *reader)
{
	unsigned bits;

	return dwarf_read_leb(reader, &bits);
}

/* Returns "" on failure. */
const char *dwarf_read_string(struct dwarf_reader *reader);

/* The length that starts a unit. It also tells whether offsets in the unit have 4 or 8 bytes. */
uint64_t dwarf_read_length(struct dwarf_reader *reader, uint8_t *offset_size);

/* A reader of the next `size` bytes, which `reader` then skips. */
static inline struct dwarf_reader dwarf_read_part(struct dwarf_reader *reader, uint64_t size)
{
	struct dwarf_reader part = *reader;

	dwarf_read_bytes(reader, size);
	part.failed = reader->failed;
	part.cursor.end = part.failed ? part.cursor.position : reader->cursor.position;
	return part;
}
