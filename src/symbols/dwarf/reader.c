#include "symbols/dwarf/reader.h"

static int64_t extend_sign(uint64_t value, unsigned bits)
{
	return bits && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

int64_t dwarf_read_signed(struct dwarf_reader *reader, size_t size)
{
	return extend_sign(dwarf_read_unsigned(reader, size), 8 * size);
}

static inline uint64_t read_leb(struct dwarf_reader *reader, unsigned *bits)
{
	uint64_t value = 0;
	uint8_t byte = 0x80;

	for (*bits = 0; byte & 0x80 && *bits < 64; *bits += 7) {
		byte = dwarf_read_unsigned(reader, 1);
		value |= (uint64_t)(byte & 0x7f) << *bits;
	}
	reader->failed |= byte >> 7;
	return value;
}

uint64_t dwarf_read_uleb(struct dwarf_reader *reader)
{
	unsigned bits;

	return read_leb(reader, &bits);
}

int64_t dwarf_read_sleb(struct dwarf_reader *reader)
{
	unsigned bits;
	uint64_t value = read_leb(reader, &bits);

	return extend_sign(value, bits);
}

const char *dwarf_read_string(struct dwarf_reader *reader)
{
	size_t remaining = cursor_remaining(&reader->cursor);
	size_t length = remaining ? strnlen((const char *)reader->cursor.position, remaining) : 0;

	return (const char *)dwarf_read_bytes(reader, length + 1) ?: "";
}

uint64_t dwarf_read_length(struct dwarf_reader *reader, uint8_t *offset_size)
{
	uint64_t length = dwarf_read_unsigned(reader, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? dwarf_read_unsigned(reader, 8) : length;
}

struct dwarf_reader dwarf_read_part(struct dwarf_reader *reader, uint64_t size)
{
	struct dwarf_reader part = *reader;

	if (error_discard(cursor_section(&reader->cursor, size, &part.cursor)))
		reader->failed = true;
	if (reader->failed) {
		part = *reader;
		part.cursor.end = part.cursor.position;
	}
	return part;
}
