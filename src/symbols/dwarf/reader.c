#include "symbols/dwarf/reader.h"

static int64_t extend_sign(uint64_t value, unsigned bits)
{
	return bits && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

int64_t dwarf_read_signed(struct dwarf_reader *reader, size_t size)
{
	return extend_sign(dwarf_read_unsigned(reader, size), 8 * size);
}

int64_t dwarf_read_sleb(struct dwarf_reader *reader)
{
	unsigned bits;
	uint64_t value = dwarf_read_leb(reader, &bits);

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
