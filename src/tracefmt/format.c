#include "tracefmt/format.h"

#include <ctype.h>

#include "base/text.h"
#include "tracefmt/print/program.h"

enum { MOST_FIELDS = 4096, MOST_FIELD_OFFSET = 1 << 20 };

static bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static char *trim(char *text)
{
	text += strspn(text, " \t");
	for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

static bool number_after(const char *text, const char *label, uint32_t *out)
{
	const char *found = strstr(text, label);
	char *end;

	if (!found)
		return false;
	found += strlen(label);

	unsigned long value = strtoul(found, &end, 10);

	*out = (uint32_t)value;
	return end != found && value <= MOST_FIELD_OFFSET;
}

static bool type_has_word(const char *type, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = type; (at = strstr(at, word)); at++)
		if ((at == type || !is_name_character(at[-1]) || at[-1] == '_') &&
		    !is_name_character(at[length]))
			return true;
	return false;
}

static uint8_t size_of_type(const char *type, struct trace_machine machine)
{
	static const struct {
		const char *word;
		uint8_t size; /* 0: as long */
	} types[] = {
		{ "long long", 8 }, { "u64", 8 },    { "s64", 8 },   { "uint64_t", 8 }, { "int64_t", 8 },
		{ "long", 0 },	    { "size_t", 0 }, { "short", 2 }, { "u16", 2 },	{ "s16", 2 },
		{ "uint16_t", 2 },  { "u32", 4 },    { "s32", 4 },   { "uint32_t", 4 }, { "int32_t", 4 },
		{ "int", 4 },	    { "pid_t", 4 },
	};

	if (strchr(type, '*'))
		return machine.long_size;
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (type_has_word(type, types[i].word))
			return types[i].size ? types[i].size : machine.long_size;
	return 1;
}

static uint8_t element_size_of(const struct trace_field *field, struct trace_machine machine)
{
	const char *bracket = strchr(field->type, '[');
	char *end;

	if (field->place == TRACE_FIELD_FIXED && bracket) {
		unsigned long count = strtoul(bracket + 1, &end, 0);
		unsigned long size =
			count && *end == ']' && field->size % count == 0 ? field->size / count : 0;

		if (trace_is_integer_size(size))
			return (uint8_t)size;
	}
	return size_of_type(field->type, machine);
}

static void classify(struct trace_field *field, struct trace_machine machine)
{
	const char *type = field->type;

	if (text_starts_with(type, "__data_loc"))
		field->place = TRACE_FIELD_DATA_LOC;
	else if (text_starts_with(type, "__rel_loc"))
		field->place = TRACE_FIELD_REL_LOC;
	else if (!field->size)
		field->place = TRACE_FIELD_TAIL;
	field->is_array = field->place != TRACE_FIELD_FIXED || strchr(type, '[');
	field->is_pointer = strchr(type, '*');
	field->is_long = type_has_word(type, "long");
	field->is_string =
		field->is_array && !field->is_pointer &&
		(type_has_word(type, "char") || type_has_word(type, "u8") || type_has_word(type, "s8"));
	field->element_size = element_size_of(field, machine);
	field->swap = machine.swap;
}

/* "char comm[16]" has the name "comm" and the type "char[16]". */
static bool parse_declaration(struct arena *arena, char *declaration, struct trace_field *field)
{
	char *end = declaration + strlen(declaration), *name;

	if (text_ends_with(declaration, "]") && !(end = strchr(declaration, '[')))
		return false;
	for (name = end; name > declaration && is_name_character(name[-1]);)
		name--;
	if (name == end || name == declaration)
		return false;
	field->name = arena_copy_text(arena, name, (size_t)(end - name));
	*name = '\0';

	AUTO_FREE char *type = format_string("%s%s", trim(declaration), end);

	field->type = arena_copy_string(arena, type);
	return true;
}

/* Takes "field:TYPE NAME; offset:N; size:N; signed:N;". Old kernels leave the sign out. */
static bool parse_field(struct arena *arena, char *line, struct trace_machine machine,
			struct trace_field *field)
{
	char *declaration = strchr(line, ':'), *rest = declaration ? strchr(declaration, ';') : NULL;
	uint32_t is_signed;

	if (!rest)
		return false;
	*rest++ = '\0';
	if (!parse_declaration(arena, trim(declaration + 1), field) ||
	    !number_after(rest, "offset:", &field->offset) || !number_after(rest, "size:", &field->size))
		return false;
	field->is_signed = number_after(rest, "signed:", &is_signed) && is_signed;
	classify(field, machine);
	return true;
}

static struct error *parse_lines(struct arena *arena, char *text, struct trace_format *format)
{
	size_t most = 0;
	bool has_id = false;

	for (const char *at = text; (at = strstr(at, "field")); at++)
		most++;
	if (most > MOST_FIELDS)
		return error_create("it has more than %d fields", MOST_FIELDS);

	struct trace_field *fields = ARENA_NEW_ARRAY(arena, struct trace_field, most + 1);

	format->fields = fields;
	for (char *line; (line = strsep(&text, "\n"));) {
		line = trim(line);
		if (text_starts_with(line, "name:")) {
			format->name = arena_copy_string(arena, trim(line + strlen("name:")));
		} else if (text_starts_with(line, "ID:")) {
			has_id = text_to_unsigned(trim(line + strlen("ID:")), 10, &format->id);
		} else if (text_starts_with(line, "field")) {
			struct trace_field *field = &fields[format->field_count];

			if (!parse_field(arena, line, format->machine, field))
				return error_create("field %zu is malformed", format->field_count + 1);
			field->is_common = format->common_field_count == format->field_count &&
					   text_starts_with(field->name, "common_");
			format->common_field_count += field->is_common;
			format->field_count++;
		}
	}
	return format->name && has_id ? NULL : error_create("it has no name or no id");
}

struct error *trace_format_parse(struct arena *arena, const char *system, struct span text,
				 struct trace_machine machine, struct trace_format **out)
{
	static const char label[] = "\nprint fmt:";
	AUTO_FREE char *copy = copy_string_part(text.size ? (const char *)text.data : "", text.size);
	struct trace_format *format = ARENA_NEW(arena, struct trace_format);
	char *print_format = strstr(copy, label);

	format->system = arena_copy_string(arena, system);
	format->machine = machine;
	format->print_format = "";
	if (print_format) {
		*print_format = '\0';
		format->print_format = arena_copy_string(arena, trim(print_format + strlen(label)));
	}

	struct error *error = parse_lines(arena, copy, format);

	if (error)
		return error_prefix(error, "cannot read the format of tracepoint %s:%s", system,
				    format->name ? format->name : "?");
	format->program = print_program_compile(arena, format, format->print_format, &format->tables);
	format->short_program = print_program_compile_short_form(arena, format);
	*out = format;
	return NULL;
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
	for (size_t i = 0; format && i < format->field_count; i++)
		if (text_equal(format->fields[i].name, name))
			return &format->fields[i];
	return NULL;
}
