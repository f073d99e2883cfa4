#include "unwind/dwarf_reader.h"

#include <dwarf.h>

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
