/* The entries of a unit. Only those of units and functions are decoded; the rest are stepped over. */
#pragma once

#include "symbols/dwarf/unit.h"

/* The attributes that we keep. */
enum dwarf_slot {
	SLOT_NONE,
	SLOT_NAME,
	SLOT_LINKAGE_NAME,
	SLOT_LOW_ADDRESS,
	SLOT_HIGH_ADDRESS,
	SLOT_RANGES,
	SLOT_ORIGIN, /* the entry that this one is an instance or the definition of */
	SLOT_CALL_FILE,
	SLOT_CALL_LINE,
	SLOT_LINE_TABLE,
	SLOT_FOLDER,
	SLOT_SPLIT_NAME,
	SLOT_SPLIT_ID,
	SLOT_ADDRESS_BASE,
	SLOT_STRING_OFFSETS_BASE,
	SLOT_RANGE_LISTS_BASE,
	SLOT_SPLIT_RANGES_BASE,
	SLOT_COUNT,
};

struct dwarf_value {
	uint64_t number; /* for DW_FORM_string, the text's offset in the section */
	uint16_t form;
};

struct dwarf_entry {
	uint64_t next; /* the offset of its first child, or else of what follows it */
	uint32_t tag; /* 0 ends a list of children */
	bool has_children;
	uint32_t slots; /* a bit for each value that is there */
	struct dwarf_value values[SLOT_COUNT];
};

static inline bool dwarf_entry_has(const struct dwarf_entry *entry, enum dwarf_slot slot)
{
	return entry->slots >> slot & 1;
}

/* Fails at the unit's end, and on bad data. */
MUST_USE bool dwarf_entry_read(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry);

struct entry_offsets {
	VECTOR(uint64_t) all;
};

/*
 * Steps over the whole entries in a part of a unit, and notes the functions that have code. Returns where
 * it stopped. Once an entry of the unit has been read, any thread may call this at any time.
 */
uint64_t dwarf_find_functions(const struct dwarf_unit *unit, struct dwarf_reader part,
			      struct entry_offsets *out);

struct dwarf_value dwarf_read_value(struct dwarf_reader *reader, struct dwarf_sizes sizes, uint64_t form);

/* Returns NULL for a value that is no string. Valid until the file is trimmed. */
const char *dwarf_value_string(struct dwarf_unit *unit, struct dwarf_value value);

/* Returns UINT64_MAX if there is no such address. */
uint64_t dwarf_value_address(struct dwarf_unit *unit, struct dwarf_value value);

/* Follows a reference. Returns the prepared unit that holds the entry at `offset`, or NULL. */
struct dwarf_unit *dwarf_value_target(struct dwarf_unit *unit, struct dwarf_value value, uint64_t *offset);

/* Adds the ranges of code that the entry covers, with the value. */
void dwarf_entry_add_ranges(struct dwarf_unit *unit, const struct dwarf_entry *entry,
			    struct range_index *index, uint64_t value);
