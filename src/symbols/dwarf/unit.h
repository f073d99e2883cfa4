/* The files and units that DWARF data comes in. Nothing here is thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/hash_table.h"
#include "symbols/dwarf/range_index.h"
#include "symbols/dwarf/section.h"

enum dwarf_section_name {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_LINE_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_ARANGES,
	DEBUG_LINE,
	DEBUG_CU_INDEX,
	DEBUG_SECTION_COUNT,
};

struct dwarf_file {
	struct elf_image *image;
	struct dwarf_section sections[DEBUG_SECTION_COUNT];
	struct dwarf_file *supplement; /* what dwz moved out of it, or NULL */
	uint64_t lowest_code, highest_code; /* linkers point the data of discarded code outside these */

	/* Private. */
	VECTOR(struct dwarf_unit *) units; /* the first so many */
	uint64_t listed_size;
	struct hash_table abbreviation_tables;
	struct arena arena;
};

/* The sizes that a unit's or a line table's values have. */
struct dwarf_sizes {
	uint8_t version, address, offset;
};

struct dwarf_unit {
	struct dwarf_file *file;
	uint64_t offset, first_entry, end; /* in .debug_info */
	struct dwarf_sizes sizes;
	uint8_t type; /* DW_UT_ */
	uint64_t split_id;
	uint64_t abbreviations_offset;
	const struct abbreviation_table *abbreviations; /* or NULL until it is needed */

	/* From its first entry: see dwarf_unit_prepare. */
	bool is_prepared, has_line_table;
	uint64_t base_address, line_table_offset;
	uint64_t address_base, string_offsets_base, range_lists_base, split_ranges_base;
	const char *folder, *split_name; /* or NULL */
	struct dwarf_unit *skeleton; /* of a split unit: it has the addresses and the lines */
};

/* The image must outlive the file. In a split file, sections end in ".dwo". */
struct dwarf_file *dwarf_file_create(struct elf_image *image, bool is_split, unsigned jobs);
void dwarf_file_destroy(struct dwarf_file *file);

/* Drops the blocks read from the file and its supplement, if they are many. That ends all views. */
void dwarf_file_trim(struct dwarf_file *file);

static inline bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address)
{
	return address >= file->lowest_code && address <= file->highest_code;
}

/* Reads the header of the unit at an offset. Returns NULL if there is none. The file owns the unit. */
struct dwarf_unit *dwarf_file_read_unit(struct dwarf_file *file, uint64_t offset);

/* The unit that an offset in .debug_info is in, or NULL. The same each time. */
struct dwarf_unit *dwarf_file_unit_around(struct dwarf_file *file, uint64_t offset);

/* Reads what the first entry says about the rest, unless that was done. Returns the unit. */
struct dwarf_unit *dwarf_unit_prepare(struct dwarf_unit *unit);
