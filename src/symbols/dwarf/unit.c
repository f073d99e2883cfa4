#include "symbols/dwarf/unit.h"

#include <dwarf.h>

#include "symbols/dwarf/entry.h"

enum { LONGEST_UNIT_HEADER = 48, MOST_HELD_BYTES = 12 << 20 };

static const char *const section_names[DEBUG_SECTION_COUNT] = {
	"info",	  "abbrev",   "str",	 "line_str", "str_offsets", "addr",
	"ranges", "rnglists", "aranges", "line",     "cu_index",
};

static void find_code(struct dwarf_file *file)
{
	file->lowest_code = UINT64_MAX;
	for (size_t i = 0; i < file->image->section_count; i++) {
		const struct elf_section *section = &file->image->sections[i];

		if (!section->has_address || !(section->flags & SHF_EXECINSTR))
			continue;
		file->lowest_code = MINIMUM(file->lowest_code, section->address);
		file->highest_code = MAXIMUM(file->highest_code, section->address + section->size);
	}
}

/* Type units may have sections of the same name, each in a group, before that of the code. */
static const struct elf_section *find_last_section(const struct elf_image *image, const char *name)
{
	const struct elf_section *found = elf_image_find_section(image, name);

	for (const struct elf_section *other = found; found && other < image->sections + image->section_count;
	     other++)
		if (!strcmp(other->name, found->name) && !(other->flags & SHF_GROUP))
			found = other;
	return found;
}

struct dwarf_file *dwarf_file_create(struct elf_image *image, bool is_split, unsigned jobs)
{
	struct dwarf_file *file = NEW(struct dwarf_file);

	file->image = image;
	find_code(file);
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
		AUTO_FREE char *name = format_string(".debug_%s%s", section_names[i],
						     is_split && i != DEBUG_CU_INDEX ? ".dwo" : "");

		dwarf_section_init(&file->sections[i], image, find_last_section(image, name), jobs);
	}
	return file;
}

void dwarf_file_destroy(struct dwarf_file *file)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		dwarf_section_deinit(&file->sections[i]);
	VECTOR_DEINIT(&file->units);
	hash_table_deinit(&file->abbreviation_tables);
	arena_deinit(&file->arena);
	free(file);
}

void dwarf_file_trim(struct dwarf_file *file)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		if (file->sections[i].held > MOST_HELD_BYTES)
			dwarf_section_drop(&file->sections[i]);
	if (file->supplement)
		dwarf_file_trim(file->supplement);
}

static void read_version_5_header(struct dwarf_reader *reader, struct dwarf_unit *unit)
{
	unit->type = dwarf_read_unsigned(reader, 1);
	unit->sizes.address = dwarf_read_unsigned(reader, 1);
	unit->abbreviations_offset = dwarf_read_unsigned(reader, unit->sizes.offset);
	if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
		unit->split_id = dwarf_read_unsigned(reader, 8);
	if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
		dwarf_read_bytes(reader, 8 + unit->sizes.offset);
}

struct dwarf_unit *dwarf_file_read_unit(struct dwarf_file *file, uint64_t offset)
{
	struct dwarf_section *info = &file->sections[DEBUG_INFO];
	struct dwarf_reader reader = dwarf_section_view(info, offset, LONGEST_UNIT_HEADER);
	struct dwarf_unit unit = { .file = file, .offset = offset, .type = DW_UT_compile };
	uint64_t length = dwarf_read_length(&reader, &unit.sizes.offset);

	if (reader.failed || length > info->size - cursor_offset(&reader.cursor))
		return NULL;
	unit.end = cursor_offset(&reader.cursor) + length;
	uint64_t version = dwarf_read_unsigned(&reader, 2);

	if (version >= 5) {
		read_version_5_header(&reader, &unit);
	} else {
		unit.abbreviations_offset = dwarf_read_unsigned(&reader, unit.sizes.offset);
		unit.sizes.address = dwarf_read_unsigned(&reader, 1);
	}
	unit.sizes.version = version;
	/* One that we cannot read is an empty unit, so that those after it are still found. */
	bool is_known = version >= 2 && version <= 5 && (unit.sizes.address == 4 || unit.sizes.address == 8);

	unit.first_entry = is_known && !reader.failed ? cursor_offset(&reader.cursor) : unit.end;
	return length ? arena_copy(&file->arena, &unit, sizeof(unit)) : NULL;
}

static int compare_with_unit(const void *key, const void *item)
{
	const struct dwarf_unit *unit = *(struct dwarf_unit *const *)item;
	uint64_t offset = *(const uint64_t *)key;

	return offset < unit->offset ? -1 : offset >= unit->end;
}

struct dwarf_unit *dwarf_file_unit_around(struct dwarf_file *file, uint64_t offset)
{
	while (file->listed_size <= offset) {
		struct dwarf_unit *unit = dwarf_file_read_unit(file, file->listed_size);

		if (!unit)
			return NULL;
		VECTOR_PUSH(&file->units, unit);
		file->listed_size = unit->end;
		dwarf_file_trim(file);
	}
	return *(struct dwarf_unit **)bsearch(&offset, file->units.items, file->units.count,
					      VECTOR_ITEM_SIZE(&file->units), compare_with_unit);
}

static const char *keep_string(struct dwarf_unit *unit, const struct dwarf_entry *entry, enum dwarf_slot slot)
{
	const char *text =
		dwarf_entry_has(entry, slot) ? dwarf_value_string(unit, entry->values[slot]) : NULL;

	return text ? arena_copy_string(&unit->file->arena, text) : NULL;
}

static void take_number(const struct dwarf_entry *entry, enum dwarf_slot slot, uint64_t *out)
{
	if (dwarf_entry_has(entry, slot))
		*out = entry->values[slot].number;
}

struct dwarf_unit *dwarf_unit_prepare(struct dwarf_unit *unit)
{
	struct dwarf_entry entry;

	if (unit->is_prepared)
		return unit;
	unit->is_prepared = true;
	if (!dwarf_entry_read(unit, unit->first_entry, &entry))
		return unit;
	unit->has_line_table = dwarf_entry_has(&entry, SLOT_LINE_TABLE);
	take_number(&entry, SLOT_LINE_TABLE, &unit->line_table_offset);
	take_number(&entry, SLOT_ADDRESS_BASE, &unit->address_base);
	take_number(&entry, SLOT_STRING_OFFSETS_BASE, &unit->string_offsets_base);
	take_number(&entry, SLOT_RANGE_LISTS_BASE, &unit->range_lists_base);
	take_number(&entry, SLOT_SPLIT_RANGES_BASE, &unit->split_ranges_base);
	take_number(&entry, SLOT_SPLIT_ID, &unit->split_id);
	if (dwarf_entry_has(&entry, SLOT_LOW_ADDRESS))
		unit->base_address = dwarf_value_address(unit, entry.values[SLOT_LOW_ADDRESS]);
	unit->folder = keep_string(unit, &entry, SLOT_FOLDER);
	unit->split_name = keep_string(unit, &entry, SLOT_SPLIT_NAME);
	return unit;
}
