/* What call frame information adds to DWARF's numbers. */
#pragma once

#include "symbols/dwarf/reader.h"

/*
 * A pointer in one of the DW_EH_PE_ encodings that code addresses use. The cursor's offsets must be
 * the addresses at which the bytes were linked.
 */
uint64_t dwarf_read_pointer(struct dwarf_reader *reader, uint8_t encoding);
