#include "unwind/dwarf_reader.h"

#include <dwarf.h>

static void check(struct dwarf_reader *reader, struct error *error)
{
	if (UNLIKELY(error))
		reader->failed = error_discard(error);
}

uint64_t dwarf_read_unsigned(struct dwarf_reader *reader, size_t size)
{
	uint64_t value = 0;

	check(reader, cursor_unsigned(&reader->cursor, size, &value));
	return value;
}

static int64_t extend_sign(uint64_t value, unsigned bits)
{
	return bits && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

int64_t dwarf_read_signed(struct dwarf_reader *reader, size_t size)
{
	return extend_sign(dwarf_read_unsigned(reader, size), 8 * size);
}

static uint64_t read_leb(struct dwarf_reader *reader, unsigned *bits)
{
	uint64_t value = 0;
	uint8_t byte = 0x80;

	for (*bits = 0; byte & 0x80 && *bits < 64; *bits += 7) {
		check(reader, cursor_u8(&reader->cursor, &byte));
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

static uint64_t read_encoded(struct dwarf_reader *reader, uint8_t format)
{
	switch (format) {
	case DW_EH_PE_absptr:
		return dwarf_read_unsigned(reader, reader->address_size);
	case DW_EH_PE_uleb128:
		return dwarf_read_uleb(reader);
	case DW_EH_PE_sleb128:
		return (uint64_t)dwarf_read_sleb(reader);
	case DW_EH_PE_udata2:
	case DW_EH_PE_udata4:
	case DW_EH_PE_udata8:
		return dwarf_read_unsigned(reader, 2U << (format - DW_EH_PE_udata2));
	case DW_EH_PE_sdata2:
	case DW_EH_PE_sdata4:
	case DW_EH_PE_sdata8:
		return (uint64_t)dwarf_read_signed(reader, 2U << (format - DW_EH_PE_sdata2));
	default:
		reader->failed = true;
		return 0;
	}
}

uint64_t dwarf_read_pointer(struct dwarf_reader *reader, uint8_t encoding)
{
	uint64_t here = cursor_offset(&reader->cursor);
	uint64_t value = read_encoded(reader, encoding & 0x0f);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & 0xf0)
		reader->failed = true;
	return reader->address_size == 4 ? (uint32_t)value : value;
}

struct dwarf_reader dwarf_read_part(struct dwarf_reader *reader, uint64_t size)
{
	struct dwarf_reader part = *reader;

	check(reader, cursor_section(&reader->cursor, size, &part.cursor));
	if (reader->failed) {
		part = *reader;
		part.cursor.end = part.cursor.position;
	}
	return part;
}
