#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

#include "symbols/dwarf/entry.h"
#include "symbols/source.h"

struct program {
	struct line_table *table; /* NULL to read only the folders */
	struct dwarf_unit *unit;
	struct string_pool *strings;
	VECTOR(const char *) folders;

	struct dwarf_sizes sizes;
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
	const uint8_t *operand_counts;

	struct line_row row;
	size_t sequence_start;
};

static const char *keep(struct program *program, const char *text)
{
	return text ? string_pool_add_string(program->strings, text) : NULL;
}

/* An assembler writes zeros for a file whose checksum it was not given. */
static const uint8_t *keep_checksum(struct program *program, const char *bytes)
{
	static const char none[SOURCE_CHECKSUM_BYTES];

	if (!memcmp(bytes, none, sizeof(none)))
		return NULL;
	return (const uint8_t *)string_pool_add(program->strings, bytes, sizeof(none));
}

static void add_file(struct program *program, const char *name, uint64_t folder, const uint8_t *checksum)
{
	VECTOR_PUSH(&program->table->files,
		    (struct line_file){
			    name, folder < program->folders.count ? program->folders.items[folder] : NULL,
			    checksum });
}

static bool read_old_file(struct program *program, struct dwarf_reader *reader)
{
	const char *name = dwarf_read_string(reader);

	if (!*name)
		return false;
	add_file(program, keep(program, name), dwarf_read_uleb(reader), NULL);
	dwarf_read_uleb(reader); /* time */
	dwarf_read_uleb(reader); /* size */
	return true;
}

/* Before version 5 both lists count from 1. */
static void read_old_names(struct program *program, struct dwarf_reader *header)
{
	VECTOR_PUSH(&program->folders, NULL);
	for (const char *folder; *(folder = dwarf_read_string(header));)
		VECTOR_PUSH(&program->folders, keep(program, folder));
	add_file(program, NULL, 0, NULL);
	while (read_old_file(program, header))
		;
}

static void read_names(struct program *program, struct dwarf_reader *header, bool are_files)
{
	uint64_t field_count = dwarf_read_unsigned(header, 1);
	struct dwarf_reader first_field = *header;

	for (size_t i = 0; i < 2 * field_count; i++)
		dwarf_read_uleb(header);
	uint64_t count = dwarf_read_uleb(header);

	header->failed |= count > cursor_remaining(&header->cursor);
	for (; count && !header->failed; count--) {
		struct dwarf_reader fields = first_field;
		const char *name = NULL;
		const uint8_t *checksum = NULL;
		uint64_t folder = 0;

		for (size_t i = 0; i < field_count; i++) {
			uint64_t content = dwarf_read_uleb(&fields), form = dwarf_read_uleb(&fields);
			const char *text = (const char *)header->cursor.position;
			struct dwarf_value value = dwarf_read_value(header, program->sizes, form);

			if (content == DW_LNCT_path && !header->failed)
				name = keep(program, form == DW_FORM_string ?
							     text :
							     dwarf_value_string(program->unit, value));
			else if (content == DW_LNCT_directory_index)
				folder = value.number;
			else if (content == DW_LNCT_MD5 && form == DW_FORM_data16 && !header->failed)
				checksum = keep_checksum(program, text);
		}
		if (are_files)
			add_file(program, name, folder, checksum);
		else
			VECTOR_PUSH(&program->folders, name);
	}
}

static bool read_header(struct program *program, struct dwarf_reader *reader)
{
	uint64_t version = dwarf_read_unsigned(reader, 2);

	program->sizes.version = version;
	if (version >= 5)
		dwarf_read_bytes(reader, 2); /* the sizes of an address and a segment selector */
	struct dwarf_reader header =
		dwarf_read_part(reader, dwarf_read_unsigned(reader, program->sizes.offset));

	program->instruction_size = dwarf_read_unsigned(&header, 1);
	dwarf_read_bytes(&header, version >= 4 ? 2 : 1); /* operations per instruction, and is_stmt */
	program->line_base = (int8_t)dwarf_read_signed(&header, 1);
	program->line_range = dwarf_read_unsigned(&header, 1);
	program->first_special = dwarf_read_unsigned(&header, 1);
	program->operand_counts = dwarf_read_bytes(&header, program->first_special - 1ULL);
	if (header.failed || version < 2 || version > 5 || !program->line_range)
		return false;
	if (version >= 5) {
		read_names(program, &header, false);
		if (program->table)
			read_names(program, &header, true);
	} else if (!program->table) {
		return false;
	} else {
		read_old_names(program, &header);
	}
	return !header.failed;
}

/* Of several rows at one address the last counts, and one that repeats a place adds nothing. */
static void add_row(struct program *program)
{
	struct line_table *table = program->table;
	struct line_row row = program->row;

	if (table->rows.count > program->sequence_start && VECTOR_LAST(&table->rows).address == row.address)
		table->rows.count--;
	if (table->rows.count == program->sequence_start || VECTOR_LAST(&table->rows).line != row.line ||
	    VECTOR_LAST(&table->rows).file != row.file)
		VECTOR_PUSH(&table->rows, row);
}

static void end_sequence(struct program *program)
{
	struct line_table *table = program->table;
	uint64_t first = program->sequence_start, count = table->rows.count - first;

	if (count && dwarf_file_has_code_at(program->unit->file, table->rows.items[first].address))
		range_index_add(&table->sequences, table->rows.items[first].address, program->row.address,
				first << 32 | count);
	else
		table->rows.count = first;
	program->sequence_start = table->rows.count;
	program->row = (struct line_row){ 0, 1, 1 };
}

static void run_extended(struct program *program, struct dwarf_reader *reader)
{
	struct dwarf_reader operands = dwarf_read_part(reader, dwarf_read_uleb(reader));
	uint64_t operation = dwarf_read_unsigned(&operands, 1);

	if (operation == DW_LNE_end_sequence)
		end_sequence(program);
	else if (operation == DW_LNE_set_address)
		program->row.address = dwarf_read_unsigned(&operands, cursor_remaining(&operands.cursor));
	else if (operation == DW_LNE_define_file)
		read_old_file(program, &operands);
}

static void run_standard(struct program *program, struct dwarf_reader *reader, uint8_t operation)
{
	struct line_row *row = &program->row;

	switch (operation) {
	case DW_LNS_copy:
		add_row(program);
		break;
	case DW_LNS_advance_pc:
		row->address += dwarf_read_uleb(reader) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)dwarf_read_sleb(reader);
		break;
	case DW_LNS_set_file:
		row->file = dwarf_read_uleb(reader);
		break;
	case DW_LNS_const_add_pc:
		row->address += (UINT8_MAX - program->first_special) / program->line_range *
				program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += dwarf_read_unsigned(reader, 2);
		break;
	default:
		for (size_t i = 0; i < program->operand_counts[operation - 1]; i++)
			dwarf_read_uleb(reader);
	}
}

static bool run(struct program *program, struct dwarf_reader *reader)
{
	while (dwarf_reader_has_more(reader)) {
		uint8_t operation = dwarf_read_unsigned(reader, 1);

		if (operation >= program->first_special) {
			operation -= program->first_special;
			program->row.address += operation / program->line_range * program->instruction_size;
			program->row.line += program->line_base + operation % program->line_range;
			add_row(program);
		} else if (operation) {
			run_standard(program, reader, operation);
		} else {
			run_extended(program, reader);
		}
	}
	return !reader->failed;
}

bool line_table_read(struct line_table *table, struct dwarf_unit *unit, struct string_pool *strings)
{
	struct dwarf_section *section = &unit->file->sections[DEBUG_LINE];
	struct program program = { table, unit, strings, .sizes = unit->sizes, .row = { 0, 1, 1 } };

	if (!unit->has_line_table)
		return true;
	struct dwarf_reader reader = dwarf_section_view(section, unit->line_table_offset, 12);
	uint64_t length = dwarf_read_length(&reader, &program.sizes.offset);

	reader = dwarf_section_view(section, cursor_offset(&reader.cursor), length);
	bool is_whole = read_header(&program, &reader) && run(&program, &reader);

	range_index_finish(&table->sequences);
	VECTOR_DEINIT(&program.folders);
	return is_whole;
}

void line_table_deinit(struct line_table *table)
{
	VECTOR_DEINIT(&table->files);
	VECTOR_DEINIT(&table->rows);
	range_index_deinit(&table->sequences);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
	const struct indexed_range *sequence = range_index_find(&table->sequences, address, NULL);

	if (!sequence)
		return NULL;
	const struct line_row *row = table->rows.items + (sequence->value >> 32);

	for (size_t count = (uint32_t)sequence->value; count > 1; count -= count / 2)
		if (row[count / 2].address <= address)
			row += count / 2;
	return row;
}

static void add_path_part(struct buffer *path, const char *part)
{
	if (!part || !*part)
		return;
	if (*part == '/')
		path->size = 0;
	else if (path->size && path->data[path->size - 1] != '/')
		buffer_add_char(path, '/');
	buffer_add_string(path, part);
}

static bool has_wanted_folder(struct program *program, bool (*is_wanted)(const char *path))
{
	AUTO_BUFFER path = { 0 };

	VECTOR_FOR_EACH (folder, &program->folders) {
		size_t known = program->strings->strings.count;

		path.size = 0;
		add_path_part(&path, folder == program->folders.items ? NULL : program->folders.items[0]);
		add_path_part(&path, *folder);
		/* The mark keeps those that were asked about apart from the names in the pool. */
		buffer_add_char(&path, '/');
		if (pooled_number(string_pool_add(program->strings, path.data, path.size)) >= known &&
		    is_wanted(buffer_string(&path)))
			return true;
	}
	return false;
}

bool line_tables_may_have_folder(struct dwarf_file *file, bool (*is_wanted)(const char *path))
{
	struct dwarf_section *section = &file->sections[DEBUG_LINE];
	CLEANUP(string_pool_deinit) struct string_pool strings = { 0 };
	bool may = false;

	for (uint64_t offset = 0; offset < section->size && !may;) {
		struct program program = { NULL, &(struct dwarf_unit){ file }, &strings };
		struct dwarf_reader reader = dwarf_section_view(section, offset, 12);
		uint64_t length = dwarf_read_length(&reader, &program.sizes.offset);

		offset = cursor_offset(&reader.cursor);
		may = reader.failed || !length || length > section->size;
		reader = dwarf_section_view(section, offset, length);
		may = may || !read_header(&program, &reader) || has_wanted_folder(&program, is_wanted);
		offset += length;
		VECTOR_DEINIT(&program.folders);
		dwarf_file_trim(file);
	}
	return may;
}

const char *line_table_path(const struct line_table *table, const struct dwarf_unit *unit, uint64_t file,
			    struct string_pool *strings)
{
	AUTO_BUFFER path = { 0 };

	if (file >= table->files.count || !table->files.items[file].name)
		return NULL;
	const char *folder = table->files.items[file].folder;

	/* From version 5 on, the first folder is the unit's own. */
	if (!folder || !unit->folder || strcmp(folder, unit->folder) != 0)
		add_path_part(&path, unit->folder);
	add_path_part(&path, folder);
	add_path_part(&path, table->files.items[file].name);
	return string_pool_add_string(strings, buffer_string(&path));
}
