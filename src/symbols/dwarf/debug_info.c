#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "base/spin.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/entry.h"
#include "symbols/dwarf/line_table.h"

enum { MOST_NESTING = 1024, MOST_ORIGINS = 16, MOST_INDEX_BYTES = 16 << 20, NO_CALL = -1, IGNORED = -2 };
enum { USUAL_PART_SIZE = 256 * 1024 };

struct inlined_call {
	uint64_t entry_offset;
	const char *name; /* once it was needed */
	int32_t outer; /* an index, or NO_CALL */
	uint32_t file, line; /* of the call */
};

struct function {
	VECTOR(struct inlined_call) calls; /* each after those that it is in */
	struct range_index ranges; /* of the calls, by index */
};

/* What has been worked out about a unit with code. */
struct unit_index {
	struct dwarf_unit *unit;
	struct dwarf_unit *entries; /* the unit itself, its split unit, or NULL */
	bool has_entries, has_functions, has_lines;
	struct range_index function_ranges; /* by the offset of the entry */
	struct hash_table functions; /* by the same */
	struct line_table lines;
};

struct debug_info {
	pthread_mutex_t lock; /* guards all; it is let go of while a unit is searched, which takes longest */
	struct dwarf_file *file;
	struct dwarf_companions companions;
	bool demangle;
	struct string_pool strings;

	/* By the unit's offset. Not all compilers write .debug_aranges; the second has the other units. */
	struct range_index listed_units, unlisted_units;
	struct hash_table is_listed;
	bool has_unlisted_units;

	struct hash_table indexes; /* by the unit's offset */
	size_t index_bytes;
};

static void note_damage(struct debug_info *info)
{
	notes_add(info->companions.notes,
		  "%s: its DWARF data is damaged, so some inlined functions and source lines are not shown",
		  info->companions.search.binary_path);
}

static void read_unit_list(struct debug_info *info)
{
	struct dwarf_reader all = dwarf_section_view(&info->file->sections[DEBUG_ARANGES], 0, UINT64_MAX);

	while (dwarf_reader_has_more(&all)) {
		uint8_t offset_size;
		uint64_t start = cursor_offset(&all.cursor);
		struct dwarf_reader set = dwarf_read_part(&all, dwarf_read_length(&all, &offset_size));
		uint64_t version = dwarf_read_unsigned(&set, 2),
			 unit = dwarf_read_unsigned(&set, offset_size);
		uint64_t size = dwarf_read_unsigned(&set, 1), segment_size = dwarf_read_unsigned(&set, 1);

		if (version != 2 || segment_size || (size != 4 && size != 8))
			continue;
		dwarf_read_bytes(&set, (start - cursor_offset(&set.cursor)) % (2 * size));
		hash_table_put(&info->is_listed, unit, info);
		while (dwarf_reader_has_more(&set)) {
			uint64_t address = dwarf_read_unsigned(&set, size),
				 length = dwarf_read_unsigned(&set, size);

			if (length && dwarf_file_has_code_at(info->file, address))
				range_index_add(&info->listed_units, address, address + length, unit);
		}
	}
	range_index_finish(&info->listed_units);
}

struct debug_info *debug_info_create(struct elf_image *image, const struct debug_search *search,
				     bool demangle, unsigned jobs, struct notes *notes)
{
	struct debug_info *info = NEW(struct debug_info);

	pthread_mutex_init(&info->lock, NULL);
	info->file = dwarf_file_create(image, false, jobs);
	info->companions = (struct dwarf_companions){ *search, notes, jobs };
	info->demangle = demangle;
	dwarf_companions_add_supplement(&info->companions, info->file);
	read_unit_list(info);
	return info;
}

/* Everything in an index can be worked out again. */
static void clear_indexes(struct debug_info *info)
{
	HASH_TABLE_FOR_EACH (slot, &info->indexes) {
		struct unit_index *index = slot->value;

		HASH_TABLE_FOR_EACH (function_slot, &index->functions) {
			struct function *function = function_slot->value;

			VECTOR_DEINIT(&function->calls);
			range_index_deinit(&function->ranges);
		}
		hash_table_deinit_freeing(&index->functions);
		range_index_deinit(&index->function_ranges);
		line_table_deinit(&index->lines);
		index->has_functions = index->has_lines = false;
	}
	info->index_bytes = 0;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	clear_indexes(info);
	hash_table_deinit_freeing(&info->indexes);
	hash_table_deinit(&info->is_listed);
	range_index_deinit(&info->listed_units);
	range_index_deinit(&info->unlisted_units);
	string_pool_deinit(&info->strings);
	dwarf_companions_deinit(&info->companions);
	dwarf_file_destroy(info->file);
	pthread_mutex_destroy(&info->lock);
	free(info);
}

static void find_unlisted_units(struct debug_info *info)
{
	struct dwarf_entry entry;
	uint64_t offset = 0;

	for (struct dwarf_unit *unit; (unit = dwarf_file_unit_around(info->file, offset)); offset = unit->end)
		if (!hash_table_get(&info->is_listed, offset) &&
		    dwarf_entry_read(dwarf_unit_prepare(unit), unit->first_entry, &entry))
			dwarf_entry_add_ranges(unit, &entry, &info->unlisted_units, offset);
	if (offset < info->file->sections[DEBUG_INFO].size)
		note_damage(info);
	range_index_finish(&info->unlisted_units);
	info->has_unlisted_units = true;
}

static struct unit_index *index_for(struct debug_info *info, uint64_t address)
{
	const struct indexed_range *range = range_index_find(&info->listed_units, address, NULL);

	if (!range && !info->has_unlisted_units)
		find_unlisted_units(info);
	range = range ?: range_index_find(&info->unlisted_units, address, NULL);
	struct unit_index *index = range ? hash_table_get(&info->indexes, range->value) : NULL;

	if (!range || index)
		return index;
	struct dwarf_unit *unit = dwarf_file_read_unit(info->file, range->value);

	if (!unit) {
		note_damage(info);
		return NULL;
	}
	index = NEW(struct unit_index);
	index->unit = dwarf_unit_prepare(unit);
	hash_table_put(&info->indexes, range->value, index);
	return index;
}

static size_t bytes_of(const struct range_index *index)
{
	return index->ranges.capacity * sizeof(struct indexed_range);
}

static void search_unit(struct debug_info *info, struct dwarf_unit *unit, struct entry_offsets *functions)
{
	AUTO_BUFFER room = { 0 };

	for (uint64_t offset = unit->first_entry, size = USUAL_PART_SIZE; offset < unit->end;) {
		dwarf_file_trim(unit->file);
		struct dwarf_reader part = dwarf_section_lend(&unit->file->sections[DEBUG_INFO], offset,
							      MINIMUM(size, unit->end - offset), &room);
		struct dwarf_entry entry;

		pthread_mutex_unlock(&info->lock);
		uint64_t stop = dwarf_find_functions(unit, part, functions);

		spin_then_lock(&info->lock);
		if (stop > offset) {
			offset = stop;
			size = USUAL_PART_SIZE;
		} else if (size == USUAL_PART_SIZE && dwarf_entry_read(unit, offset, &entry)) {
			size += entry.next - offset;
		} else {
			note_damage(info);
			break;
		}
	}
}

static void find_functions(struct debug_info *info, struct unit_index *index)
{
	if (!index->has_entries)
		index->entries = index->unit->split_name ?
					 dwarf_companions_find_split(&info->companions, index->unit) :
					 index->unit;
	index->has_entries = true;
	/* A skeleton may have the inlined calls too, for readers that lack the split unit. */
	index->entries = index->entries ?: index->unit;
	struct dwarf_unit *unit = index->entries;
	struct dwarf_entry entry;
	struct entry_offsets functions = { 0 };

	search_unit(info, unit, &functions);
	/* Another thread may have been quicker. */
	if (!index->has_functions) {
		VECTOR_FOR_EACH (offset, &functions.all) {
			if (dwarf_entry_read(unit, *offset, &entry))
				dwarf_entry_add_ranges(unit, &entry, &index->function_ranges, *offset);
			dwarf_file_trim(unit->file);
		}
		range_index_finish(&index->function_ranges);
		info->index_bytes += bytes_of(&index->function_ranges);
	}
	index->has_functions = true;
	VECTOR_DEINIT(&functions.all);
}

static int32_t add_call(struct function *function, struct dwarf_unit *unit, uint64_t offset,
			const struct dwarf_entry *entry, int32_t outer)
{
	dwarf_entry_add_ranges(unit, entry, &function->ranges, function->calls.count);
	VECTOR_PUSH(&function->calls, (struct inlined_call){
					      .entry_offset = offset,
					      .outer = outer,
					      .file = dwarf_entry_has(entry, SLOT_CALL_FILE) ?
							      entry->values[SLOT_CALL_FILE].number :
							      UINT32_MAX,
					      .line = dwarf_entry_has(entry, SLOT_CALL_LINE) ?
							      entry->values[SLOT_CALL_LINE].number :
							      0,
				      });
	return (int32_t)function->calls.count - 1;
}

static void read_calls(struct function *function, struct dwarf_unit *unit, uint64_t offset)
{
	int32_t around[MOST_NESTING] = { NO_CALL }; /* the call that the entries at each depth are in */
	struct dwarf_entry entry;

	if (!dwarf_entry_read(unit, offset, &entry) || !entry.has_children)
		return;
	for (int depth = 0; depth >= 0 && depth < MOST_NESTING - 1;) {
		int32_t call = around[depth];

		offset = entry.next;
		if (!dwarf_entry_read(unit, offset, &entry))
			break;
		if (entry.tag == DW_TAG_subprogram)
			call = IGNORED;
		else if (entry.tag == DW_TAG_inlined_subroutine && call != IGNORED)
			call = add_call(function, unit, offset, &entry, call);
		if (entry.has_children)
			around[++depth] = call;
		depth -= !entry.tag;
	}
	range_index_finish(&function->ranges);
}

static struct function *function_at(struct debug_info *info, struct unit_index *index, uint64_t address)
{
	if (!index->has_functions)
		find_functions(info, index);
	const struct indexed_range *range = range_index_find(&index->function_ranges, address, NULL);
	struct function *function = range ? hash_table_get(&index->functions, range->value) : NULL;

	if (!range || function)
		return function;
	function = NEW(struct function);
	read_calls(function, index->entries, range->value);
	hash_table_put(&index->functions, range->value, function);
	info->index_bytes +=
		bytes_of(&function->ranges) + function->calls.capacity * sizeof(struct inlined_call);
	return function;
}

static const char *keep_name(struct debug_info *info, struct dwarf_unit *unit,
			     const struct dwarf_entry *entry, enum dwarf_slot slot)
{
	const char *name =
		dwarf_entry_has(entry, slot) ? dwarf_value_string(unit, entry->values[slot]) : NULL;

	if (!name || !*name)
		return NULL;
	AUTO_FREE char *demangled = info->demangle && slot == SLOT_LINKAGE_NAME ? demangle(name) : NULL;

	return string_pool_add_string(&info->strings, demangled ?: name);
}

/* The linkage name says most, and may be in any of the entries that this one derives from. */
static const char *name_of(struct debug_info *info, struct dwarf_unit *unit, uint64_t offset)
{
	const char *plain = NULL;
	struct dwarf_entry entry;

	for (size_t i = 0; i < MOST_ORIGINS && unit && dwarf_entry_read(unit, offset, &entry); i++) {
		const char *linked = keep_name(info, unit, &entry, SLOT_LINKAGE_NAME);

		if (linked)
			return linked;
		plain = plain ?: keep_name(info, unit, &entry, SLOT_NAME);
		unit = dwarf_entry_has(&entry, SLOT_ORIGIN) ?
			       dwarf_value_target(unit, entry.values[SLOT_ORIGIN], &offset) :
			       NULL;
	}
	return plain;
}

static int32_t innermost_call(const struct function *function, uint64_t address)
{
	int32_t call = NO_CALL;

	for (const struct indexed_range *range = NULL;
	     (range = range_index_find(&function->ranges, address, range));)
		call = MAXIMUM(call, (int32_t)range->value);
	return call;
}

static struct source_frame place_of(struct debug_info *info, struct unit_index *index, uint32_t file,
				    uint32_t line)
{
	const char *path = line_table_path(&index->lines, index->unit, file, &info->strings);

	return (struct source_frame){ NULL, path, line,
				      path ? index->lines.files.items[file].checksum : NULL };
}

static struct source_frame line_at(struct debug_info *info, struct unit_index *index, uint64_t address)
{
	if (!index->has_lines) {
		if (!line_table_read(&index->lines, index->unit, &info->strings))
			note_damage(info);
		info->index_bytes += index->lines.rows.capacity * sizeof(struct line_row);
		index->has_lines = true;
	}
	const struct line_row *row = line_table_find(&index->lines, address);

	return row ? place_of(info, index, row->file, row->line) : (struct source_frame){ 0 };
}

bool debug_info_may_have_folder(struct debug_info *info, bool (*is_wanted)(const char *path))
{
	enum { LARGE_BYTES = 32 << 20 };
	HOLD_BUSY_LOCK(&info->lock);

	return info->file->sections[DEBUG_INFO].size < LARGE_BYTES ||
	       line_tables_may_have_folder(info->file, is_wanted);
}

size_t debug_info_find(struct debug_info *info, uint64_t address, bool with_lines,
		       struct source_frame frames[SOURCE_MOST_FRAMES])
{
	HOLD_BUSY_LOCK(&info->lock);

	if (info->index_bytes > MOST_INDEX_BYTES)
		clear_indexes(info);
	dwarf_file_trim(info->file);
	struct unit_index *index =
		dwarf_file_has_code_at(info->file, address) ? index_for(info, address) : NULL;

	if (!index)
		return 0;
	struct function *function = function_at(info, index, address);
	size_t inlined = 0;

	frames[0] = with_lines ? line_at(info, index, address) : (struct source_frame){ 0 };
	for (int32_t i = function ? innermost_call(function, address) : NO_CALL; i != NO_CALL;) {
		struct inlined_call *call = &function->calls.items[i];

		call->name = call->name ?: name_of(info, index->entries, call->entry_offset);
		/* A call that has no name, or no room, gives way to the frame that it is in. */
		if (call->name && inlined < SOURCE_MOST_FRAMES - 1)
			frames[inlined++].function = call->name;
		frames[inlined] = with_lines ? place_of(info, index, call->file, call->line) :
					       (struct source_frame){ 0 };
		i = call->outer;
	}
	dwarf_file_trim(index->entries->file);
	return inlined + 1;
}

const struct dwarf_companions *debug_info_companions(const struct debug_info *info)
{
	return &info->companions;
}
