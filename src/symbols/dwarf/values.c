/* What the values of attributes point to: strings, addresses, other entries and lists of ranges. */
#include <dwarf.h>

#include "symbols/dwarf/entry.h"

enum { LONGEST_RANGE_ENTRY = 32, MOST_RANGES = 1 << 20 };

/* An item of a table of numbers, or UINT64_MAX. */
static uint64_t table_item(struct dwarf_section *section, uint64_t base, uint64_t index, size_t size)
{
	struct dwarf_reader reader = dwarf_section_view(section, base + index * size, size);
	uint64_t item = dwarf_read_unsigned(&reader, size);

	return reader.failed ? UINT64_MAX : item;
}

const char *dwarf_value_string(struct dwarf_unit *unit, struct dwarf_value value)
{
	struct dwarf_file *file = unit->file;

	switch (value.form) {
	case DW_FORM_string:
		return dwarf_section_string(&file->sections[DEBUG_INFO], value.number);
	case DW_FORM_strp:
		return dwarf_section_string(&file->sections[DEBUG_STR], value.number);
	case DW_FORM_line_strp:
		return dwarf_section_string(&file->sections[DEBUG_LINE_STR], value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return file->supplement ?
			       dwarf_section_string(&file->supplement->sections[DEBUG_STR], value.number) :
			       NULL;
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return dwarf_section_string(&file->sections[DEBUG_STR],
					    table_item(&file->sections[DEBUG_STR_OFFSETS],
						       unit->string_offsets_base, value.number,
						       unit->sizes.offset));
	default:
		return NULL;
	}
}

static uint64_t dwarf_unit_address(struct dwarf_unit *unit, uint64_t index)
{
	struct dwarf_unit *linked = unit->skeleton ?: unit;

	return table_item(&linked->file->sections[DEBUG_ADDR], linked->address_base, index,
			  unit->sizes.address);
}

static bool dwarf_form_is_address(uint16_t form)
{
	return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

uint64_t dwarf_value_address(struct dwarf_unit *unit, struct dwarf_value value)
{
	if (!dwarf_form_is_address(value.form))
		return UINT64_MAX;
	return value.form == DW_FORM_addr ? value.number : dwarf_unit_address(unit, value.number);
}

struct dwarf_unit *dwarf_value_target(struct dwarf_unit *unit, struct dwarf_value value, uint64_t *offset)
{
	struct dwarf_file *file = NULL;

	*offset = value.number;
	if (value.form >= DW_FORM_ref1 && value.form <= DW_FORM_ref_udata) {
		*offset += unit->offset;
		return unit;
	}
	if (value.form == DW_FORM_ref_addr && *offset >= unit->offset && *offset < unit->end)
		return unit;
	if (value.form == DW_FORM_ref_addr && !unit->skeleton)
		file = unit->file;
	if (value.form == DW_FORM_GNU_ref_alt || value.form == DW_FORM_ref_sup4 ||
	    value.form == DW_FORM_ref_sup8)
		file = unit->file->supplement;
	struct dwarf_unit *target = file ? dwarf_file_unit_around(file, *offset) : NULL;

	return target ? dwarf_unit_prepare(target) : NULL;
}

struct range_sink {
	struct dwarf_unit *unit, *linked;
	struct range_index *index;
	uint64_t value, base;
};

static void add_range(const struct range_sink *sink, uint64_t start, uint64_t end)
{
	if (start < end && dwarf_file_has_code_at(sink->linked->file, start))
		range_index_add(sink->index, start, end, sink->value);
}

static void add_from_base(const struct range_sink *sink, uint64_t start, uint64_t end)
{
	/* A unit that is spread out has a base of 0, and true addresses here. */
	if (sink->base == sink->linked->base_address ||
	    dwarf_file_has_code_at(sink->linked->file, sink->base))
		add_range(sink, sink->base + start, sink->base + end);
}

/* Each of these two reads one item of a list, and returns false at its end. */
static bool read_range(struct range_sink *sink, struct dwarf_reader *reader)
{
	size_t size = sink->unit->sizes.address;
	uint64_t start = dwarf_read_unsigned(reader, size), end = dwarf_read_unsigned(reader, size);

	if (start == (size == 4 ? UINT32_MAX : UINT64_MAX))
		sink->base = end;
	else
		add_from_base(sink, start, end);
	return start || end;
}

static bool read_version_5_range(struct range_sink *sink, struct dwarf_reader *reader)
{
	struct dwarf_unit *unit = sink->unit;
	uint64_t kind = dwarf_read_unsigned(reader, 1), start;

	if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length)
		return false;
	if (kind <= DW_RLE_startx_length)
		start = dwarf_unit_address(unit, dwarf_read_uleb(reader));
	else if (kind == DW_RLE_offset_pair)
		start = dwarf_read_uleb(reader);
	else
		start = dwarf_read_unsigned(reader, unit->sizes.address);

	if (kind == DW_RLE_base_addressx || kind == DW_RLE_base_address)
		sink->base = start;
	else if (kind == DW_RLE_offset_pair)
		add_from_base(sink, start, dwarf_read_uleb(reader));
	else if (kind == DW_RLE_startx_endx)
		add_range(sink, start, dwarf_unit_address(unit, dwarf_read_uleb(reader)));
	else if (kind == DW_RLE_start_end)
		add_range(sink, start, dwarf_read_unsigned(reader, unit->sizes.address));
	else
		add_range(sink, start, start + dwarf_read_uleb(reader));
	return true;
}

static void add_list(struct range_sink *sink, struct dwarf_value list)
{
	struct dwarf_unit *unit = sink->unit;
	bool is_version_5 = unit->sizes.version >= 5;
	struct dwarf_section *section = is_version_5 ? &unit->file->sections[DEBUG_RNGLISTS] :
						       &sink->linked->file->sections[DEBUG_RANGES];
	uint64_t offset = list.number + (unit->skeleton ? unit->skeleton->split_ranges_base : 0);

	if (list.form == DW_FORM_rnglistx)
		offset = unit->range_lists_base +
			 table_item(section, unit->range_lists_base, list.number, unit->sizes.offset);
	for (size_t i = 0; i < MOST_RANGES; i++) {
		struct dwarf_reader reader = dwarf_section_view(section, offset, LONGEST_RANGE_ENTRY);

		if (!(is_version_5 ? read_version_5_range : read_range)(sink, &reader) || reader.failed)
			return;
		offset = cursor_offset(&reader.cursor);
	}
}

void dwarf_entry_add_ranges(struct dwarf_unit *unit, const struct dwarf_entry *entry,
			    struct range_index *index, uint64_t value)
{
	struct dwarf_unit *linked = unit->skeleton ?: unit;
	struct range_sink sink = { unit, linked, index, value, linked->base_address };

	if (dwarf_entry_has(entry, SLOT_RANGES)) {
		add_list(&sink, entry->values[SLOT_RANGES]);
	} else if (dwarf_entry_has(entry, SLOT_LOW_ADDRESS) && dwarf_entry_has(entry, SLOT_HIGH_ADDRESS)) {
		struct dwarf_value high = entry->values[SLOT_HIGH_ADDRESS];
		uint64_t start = dwarf_value_address(unit, entry->values[SLOT_LOW_ADDRESS]);

		add_range(&sink, start,
			  dwarf_form_is_address(high.form) ? dwarf_value_address(unit, high) :
							     start + high.number);
	}
}
