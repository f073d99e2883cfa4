#include "symbols/jit/object_dwarf.h"

#include <dwarf.h>

#include "base/string_pool.h"
#include "perfdata/write/sections.h"

enum { VERSION = 4, UNIT = 1, FUNCTION = 2 };

static void put_leb(struct buffer *out, int64_t value)
{
	/* A signed number that is not negative is also a valid unsigned one. */
	for (; value < -64 || value >= 64; value >>= 7)
		buffer_add_char(out, (char)(value | 0x80));
	buffer_add_char(out, (char)(value & 0x7f));
}

static void put_operation(struct buffer *out, uint8_t opcode, int64_t operand)
{
	buffer_add_char(out, (char)opcode);
	put_leb(out, operand);
}

static void put_address(struct buffer *out, const struct dwarf_function *function)
{
	if (function->address_size == 8)
		put_u64(out, function->address);
	else
		put_u32(out, (uint32_t)function->address);
}

/* Sets the 32-bit length at `field` to that of all that follows it. */
static void close_length(struct buffer *out, size_t field)
{
	store_u32(out->data + field, (uint32_t)(out->size - field - sizeof(uint32_t)));
}

static void put_entry(struct buffer *out, uint8_t abbreviation, const char *name,
		      const struct dwarf_function *function)
{
	buffer_add_char(out, (char)abbreviation);
	put_padded_text(out, name, 1);
	put_address(out, function);
	put_u32(out, (uint32_t)function->size);
}

static void build_info(struct object_dwarf *out, const struct dwarf_function *function, const char *file)
{
#define NAME_AND_RANGE DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4
	static const uint8_t unit[] = { UNIT,
					DW_TAG_compile_unit,
					DW_CHILDREN_yes,
					NAME_AND_RANGE,
					DW_AT_stmt_list,
					DW_FORM_sec_offset,
					0,
					0 };
	static const uint8_t last[] = {
		FUNCTION, DW_TAG_subprogram, DW_CHILDREN_no, NAME_AND_RANGE, 0, 0, 0
	};

	buffer_add(&out->abbreviations, unit, sizeof(unit));
	buffer_add(&out->abbreviations, last, sizeof(last));
	put_u32(&out->info, 0);
	put_u16(&out->info, VERSION);
	put_u32(&out->info, 0); /* the abbreviations' offset */
	buffer_add_char(&out->info, (char)function->address_size);
	put_entry(&out->info, UNIT, file, function);
	put_u32(&out->info, 0); /* the lines' offset */
	put_entry(&out->info, FUNCTION, function->name, function);
	buffer_add_char(&out->info, 0);
	close_length(&out->info, 0);
}

static void put_line_header(struct buffer *out, const struct string_pool *files)
{
	/* Steps of one byte, statements, no use for special opcodes, the first four standard ones, no folders. */
	static const uint8_t parameters[] = { 1, 1, 1, 0, 1, DW_LNS_set_file + 1, 0, 1, 1, 1, 0 };

	put_u32(out, 0);
	put_u16(out, VERSION);
	size_t header_length = out->size;

	put_u32(out, 0);
	buffer_add(out, parameters, sizeof(parameters));
	VECTOR_FOR_EACH (file, &files->strings) {
		put_padded_text(out, *file, 1);
		buffer_add_repeated(out, 0, 3); /* no folder, time or size */
	}
	buffer_add_char(out, 0);
	close_length(out, header_length);
}

static const char *pooled_file(struct string_pool *files, const struct jit_line *line)
{
	return string_pool_add_string(files, *line->file ? line->file : "unknown");
}

void object_dwarf_build(struct object_dwarf *out, const struct dwarf_function *function,
			const struct jit_lines *lines)
{
	struct buffer *program = &out->lines;
	struct string_pool files = { 0 };
	struct jit_line previous = { .line = 1 };

	VECTOR_FOR_EACH (line, lines)
		pooled_file(&files, line);
	build_info(out, function, pooled_file(&files, lines->items));
	put_line_header(program, &files);
	put_operation(program, 0, 1 + function->address_size);
	buffer_add_char(program, DW_LNE_set_address);
	put_address(program, function);
	VECTOR_FOR_EACH (line, lines) {
		if (line->offset >= function->size)
			break;
		put_operation(program, DW_LNS_set_file, pooled_number(pooled_file(&files, line)) + 1);
		put_operation(program, DW_LNS_advance_pc, (int64_t)(line->offset - previous.offset));
		put_operation(program, DW_LNS_advance_line, (int64_t)line->line - previous.line);
		buffer_add_char(program, DW_LNS_copy);
		previous = *line;
	}
	put_operation(program, DW_LNS_advance_pc, (int64_t)(function->size - previous.offset));
	put_operation(program, 0, 1);
	buffer_add_char(program, DW_LNE_end_sequence);
	close_length(program, 0);
	string_pool_deinit(&files);
}

void object_dwarf_deinit(struct object_dwarf *dwarf)
{
	buffer_deinit(&dwarf->abbreviations);
	buffer_deinit(&dwarf->info);
	buffer_deinit(&dwarf->lines);
}
