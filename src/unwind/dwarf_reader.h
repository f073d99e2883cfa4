/* DWARF's numbers. A read beyond the end gives 0 and sets `failed`, which is checked afterwards. */
#pragma once

#include "base/cursor.h"

struct dwarf_reader {
	struct cursor cursor; /* its offsets are the addresses at which the bytes were linked */
	uint8_t address_size;
	bool failed;
};

static inline bool dwarf_reader_has_more(const struct dwarf_reader *reader)
{
	return !reader->failed && cursor_remaining(&reader->cursor);
}

/* An integer of 1, 2, 4 or 8 bytes. */
uint64_t dwarf_read_unsigned(struct dwarf_reader *reader, size_t size);
int64_t dwarf_read_signed(struct dwarf_reader *reader, size_t size);

uint64_t dwarf_read_uleb(struct dwarf_reader *reader);
int64_t dwarf_read_sleb(struct dwarf_reader *reader);

/* A pointer in one of the DW_EH_PE_ encodings that code addresses use. */
uint64_t dwarf_read_pointer(struct dwarf_reader *reader, uint8_t encoding);

/* A reader of the next `size` bytes, which `reader` then skips. */
struct dwarf_reader dwarf_read_part(struct dwarf_reader *reader, uint64_t size);
