#include "symbols/dwarf/entry.h"

#include <dwarf.h>

#include "base/vector.h"

enum {
	VARIABLE_SIZE = -1,
	USUAL_ENTRY_SIZE = 1024,
	LONGEST_ABBREVIATION = 4096,
	MOST_ABBREVIATIONS = 1 << 20,
};

/* An attribute that we keep, or whose size varies. */
struct attribute_format {
	int64_t constant;
	uint16_t gap; /* the bytes of the other attributes before it */
	uint16_t form;
	uint8_t slot;
	int8_t size;
};

struct abbreviation {
	uint64_t code;
	const struct attribute_format *attributes;
	uint32_t tag;
	int32_t size; /* of all attributes, or VARIABLE_SIZE */
	uint16_t attribute_count, last_gap;
	bool has_children, is_function_with_code;
};

struct abbreviation_table {
	size_t count;
	const struct abbreviation *abbreviations; /* in order of code */
};

static enum dwarf_slot slot_of(uint64_t attribute)
{
	static const uint16_t slots[][2] = {
		{ DW_AT_name, SLOT_NAME },
		{ DW_AT_linkage_name, SLOT_LINKAGE_NAME },
		{ DW_AT_MIPS_linkage_name, SLOT_LINKAGE_NAME },
		{ DW_AT_low_pc, SLOT_LOW_ADDRESS },
		{ DW_AT_high_pc, SLOT_HIGH_ADDRESS },
		{ DW_AT_ranges, SLOT_RANGES },
		{ DW_AT_abstract_origin, SLOT_ORIGIN },
		{ DW_AT_specification, SLOT_ORIGIN },
		{ DW_AT_call_file, SLOT_CALL_FILE },
		{ DW_AT_call_line, SLOT_CALL_LINE },
		{ DW_AT_stmt_list, SLOT_LINE_TABLE },
		{ DW_AT_comp_dir, SLOT_FOLDER },
		{ DW_AT_dwo_name, SLOT_SPLIT_NAME },
		{ DW_AT_GNU_dwo_name, SLOT_SPLIT_NAME },
		{ DW_AT_GNU_dwo_id, SLOT_SPLIT_ID },
		{ DW_AT_addr_base, SLOT_ADDRESS_BASE },
		{ DW_AT_GNU_addr_base, SLOT_ADDRESS_BASE },
		{ DW_AT_str_offsets_base, SLOT_STRING_OFFSETS_BASE },
		{ DW_AT_rnglists_base, SLOT_RANGE_LISTS_BASE },
		{ DW_AT_GNU_ranges_base, SLOT_SPLIT_RANGES_BASE },
	};

	for (size_t i = 0; i < COUNT_OF(slots); i++)
		if (slots[i][0] == attribute)
			return slots[i][1];
	return SLOT_NONE;
}

static int size_of_form(struct dwarf_sizes sizes, uint64_t form)
{
	/* One more than the size, so that 0 stands for the others. */
	static const uint8_t fixed[] = {
		[DW_FORM_flag_present] = 1, [DW_FORM_implicit_const] = 1, [DW_FORM_data1] = 2,
		[DW_FORM_ref1] = 2,	    [DW_FORM_flag] = 2,		  [DW_FORM_strx1] = 2,
		[DW_FORM_addrx1] = 2,	    [DW_FORM_data2] = 3,	  [DW_FORM_ref2] = 3,
		[DW_FORM_strx2] = 3,	    [DW_FORM_addrx2] = 3,	  [DW_FORM_strx3] = 4,
		[DW_FORM_addrx3] = 4,	    [DW_FORM_data4] = 5,	  [DW_FORM_ref4] = 5,
		[DW_FORM_ref_sup4] = 5,	    [DW_FORM_strx4] = 5,	  [DW_FORM_addrx4] = 5,
		[DW_FORM_data8] = 9,	    [DW_FORM_ref8] = 9,		  [DW_FORM_ref_sig8] = 9,
		[DW_FORM_ref_sup8] = 9,	    [DW_FORM_data16] = 17,
	};

	switch (form) {
	case DW_FORM_addr:
		return sizes.address;
	case DW_FORM_ref_addr:
		return sizes.version == 2 ? sizes.address : sizes.offset;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return sizes.offset;
	default:
		return form < COUNT_OF(fixed) ? fixed[form] - 1 : VARIABLE_SIZE;
	}
}

static inline uint64_t read_variable(struct dwarf_reader *reader, uint64_t form)
{
	uint64_t offset = cursor_offset(&reader->cursor);

	switch (form) {
	case DW_FORM_sdata:
		return (uint64_t)dwarf_read_sleb(reader);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return dwarf_read_uleb(reader);
	case DW_FORM_string:
		dwarf_read_string(reader);
		return offset;
	case DW_FORM_block1:
	case DW_FORM_block2:
	case DW_FORM_block4:
		dwarf_read_bytes(reader, dwarf_read_unsigned(reader, form == DW_FORM_block1 ? 1 :
								     form == DW_FORM_block2 ? 2 :
											      4));
		return 0;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		dwarf_read_bytes(reader, dwarf_read_uleb(reader));
		return 0;
	default:
		reader->failed = true;
		return 0;
	}
}

struct dwarf_value dwarf_read_value(struct dwarf_reader *reader, struct dwarf_sizes sizes, uint64_t form)
{
	if (form == DW_FORM_indirect)
		form = dwarf_read_uleb(reader);
	int size = size_of_form(sizes, form);

	return (struct dwarf_value){ size == VARIABLE_SIZE ? read_variable(reader, form) :
							     dwarf_read_unsigned(reader, size),
				     form };
}

static bool is_decoded(uint32_t tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_compile_unit ||
	       tag == DW_TAG_skeleton_unit || tag == DW_TAG_partial_unit;
}

/* Returns false at the table's end. */
static bool read_abbreviation(struct dwarf_unit *unit, struct dwarf_reader *reader, struct abbreviation *out)
{
	struct attribute_format attributes[LONGEST_ABBREVIATION / 2];

	*out = (struct abbreviation){ .code = dwarf_read_uleb(reader) };
	if (!out->code)
		return false;
	out->tag = dwarf_read_uleb(reader);
	out->has_children = dwarf_read_unsigned(reader, 1);
	bool is_wanted = is_decoded(out->tag);

	for (uint64_t name = dwarf_read_uleb(reader), form; (form = dwarf_read_uleb(reader));
	     name = dwarf_read_uleb(reader)) {
		int64_t constant = form == DW_FORM_implicit_const ? dwarf_read_sleb(reader) : 0;
		int size = size_of_form(unit->sizes, form);
		enum dwarf_slot slot = is_wanted ? slot_of(name) : SLOT_NONE;

		out->size = size == VARIABLE_SIZE || out->size == VARIABLE_SIZE ? VARIABLE_SIZE :
										  out->size + size;
		out->is_function_with_code |=
			out->tag == DW_TAG_subprogram && (slot == SLOT_LOW_ADDRESS || slot == SLOT_RANGES);
		if (slot == SLOT_NONE && size != VARIABLE_SIZE) {
			out->last_gap += size;
			continue;
		}
		attributes[out->attribute_count++] =
			(struct attribute_format){ constant, out->last_gap, form, slot, (int8_t)size };
		out->last_gap = 0;
	}
	out->attributes =
		arena_copy(&unit->file->arena, attributes, out->attribute_count * sizeof(*attributes));
	return !reader->failed && out->tag;
}

static int compare_codes(const void *a, const void *b)
{
	return COMPARE(((const struct abbreviation *)a)->code, ((const struct abbreviation *)b)->code);
}

static struct abbreviation_table *read_abbreviations(struct dwarf_unit *unit)
{
	struct dwarf_file *file = unit->file;
	struct abbreviation_table *table = ARENA_NEW(&file->arena, struct abbreviation_table);
	VECTOR(struct abbreviation) list = { 0 };
	struct abbreviation abbreviation;
	bool is_sorted = true;

	VECTOR_PUSH(&list, (struct abbreviation){ 0 });
	for (uint64_t offset = unit->abbreviations_offset; list.count < MOST_ABBREVIATIONS;) {
		struct dwarf_reader reader =
			dwarf_section_view(&file->sections[DEBUG_ABBREV], offset, LONGEST_ABBREVIATION);

		if (!read_abbreviation(unit, &reader, &abbreviation))
			break;
		is_sorted &= abbreviation.code == list.count;
		VECTOR_PUSH(&list, abbreviation);
		offset = cursor_offset(&reader.cursor);
	}
	if (!is_sorted)
		VECTOR_SORT(&list, compare_codes);
	table->count = list.count;
	table->abbreviations = arena_copy(&file->arena, list.items, list.count * sizeof(abbreviation));
	VECTOR_DEINIT(&list);
	return table;
}

static void load_abbreviations(struct dwarf_unit *unit)
{
	struct hash_table *tables = &unit->file->abbreviation_tables;
	uint64_t key = unit->abbreviations_offset << 16 | unit->sizes.version << 8 |
		       unit->sizes.address << 4 | unit->sizes.offset;

	if (!hash_table_get(tables, key))
		hash_table_put(tables, key, read_abbreviations(unit));
	unit->abbreviations = hash_table_get(tables, key);
}

/* Code 0, which ends a list of children, has one too. */
static inline const struct abbreviation *find_abbreviation(const struct abbreviation_table *table,
							   uint64_t code)
{
	if (LIKELY(code < table->count && table->abbreviations[code].code == code))
		return &table->abbreviations[code];
	return bsearch(&(struct abbreviation){ code }, table->abbreviations, table->count,
		       sizeof(struct abbreviation), compare_codes);
}

static void read_attributes(const struct dwarf_unit *unit, struct dwarf_reader *reader,
			    const struct abbreviation *abbreviation, struct dwarf_entry *entry)
{
	entry->slots = 0;
	for (size_t i = 0; i < abbreviation->attribute_count; i++) {
		const struct attribute_format *attribute = &abbreviation->attributes[i];
		struct dwarf_value *value = &entry->values[attribute->slot];

		dwarf_read_bytes(reader, attribute->gap);
		if (attribute->size == VARIABLE_SIZE)
			*value = dwarf_read_value(reader, unit->sizes, attribute->form);
		else
			*value = (struct dwarf_value){ dwarf_read_unsigned(reader, attribute->size) +
							       (uint64_t)attribute->constant,
						       attribute->form };
		entry->slots |= 1U << attribute->slot;
	}
	dwarf_read_bytes(reader, abbreviation->last_gap);
}

bool dwarf_entry_read(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry)
{
	if (offset < unit->first_entry || offset >= unit->end)
		return false;
	if (UNLIKELY(!unit->abbreviations))
		load_abbreviations(unit);
	for (uint64_t size = USUAL_ENTRY_SIZE, most = unit->end - offset;; size *= 64) {
		struct dwarf_reader reader =
			dwarf_section_view(&unit->file->sections[DEBUG_INFO], offset, MINIMUM(size, most));
		const struct abbreviation *abbreviation =
			find_abbreviation(unit->abbreviations, dwarf_read_uleb(&reader));

		if (!abbreviation)
			return false;
		entry->tag = abbreviation->tag;
		entry->has_children = abbreviation->has_children;
		read_attributes(unit, &reader, abbreviation, entry);
		entry->next = cursor_offset(&reader.cursor);
		if (!reader.failed || size >= most)
			return !reader.failed;
	}
}

uint64_t dwarf_find_functions(const struct dwarf_unit *unit, struct dwarf_reader part,
			      struct entry_offsets *out)
{
	for (struct dwarf_entry entry;;) {
		uint64_t offset = cursor_offset(&part.cursor);
		const struct abbreviation *abbreviation =
			find_abbreviation(unit->abbreviations, dwarf_read_uleb(&part));

		if (!abbreviation)
			return offset;
		if (abbreviation->size != VARIABLE_SIZE) {
			dwarf_read_bytes(&part, (uint64_t)abbreviation->size);
		} else {
			struct dwarf_reader copy = part; /* so that `part` can stay in registers */

			read_attributes(unit, &copy, abbreviation, &entry);
			part.cursor.position = copy.cursor.position;
			part.failed = copy.failed;
		}
		if (part.failed)
			return offset;
		if (abbreviation->is_function_with_code)
			VECTOR_PUSH(&out->all, offset);
	}
}
