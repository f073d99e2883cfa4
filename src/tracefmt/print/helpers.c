/* The functions and macros that the kernel's print formats call. */
#include "tracefmt/print/parser.h"
#include "tracefmt/print/program.h"

static struct expression parse_next_argument(struct parser *parser)
{
	lexer_expect(&parser->lexer, ",");
	return parse_expression(parser);
}

static struct expression make_text(struct parser *parser, enum expression_kind kind,
				   const struct expression *operands, size_t count)
{
	return make_node(parser, (struct expression){ kind, .type = { 1, false } }, operands, count);
}

static struct expression make_length(struct parser *parser, struct expression array)
{
	return make_node(parser,
			 (struct expression){ EXPRESSION_LENGTH, .type = { 4, false }, .is_integer = true },
			 &array, 1);
}

/* A probe's array of strings is a row of locations, and its elements are named "name[0]" and so on. */
static struct expression parse_contents(struct parser *parser)
{
	const struct trace_field *field = parse_field_name(parser);
	struct expression contents = make_contents(parser, field);

	if (field && lexer_accept(&parser->lexer, "[")) {
		struct trace_field *element = arena_copy(parser->arena, field, sizeof(*field));
		struct expression index = parse_expression(parser);

		if (index.kind != EXPRESSION_CONSTANT || index.value >= field->size / sizeof(uint32_t))
			lexer_fail(&parser->lexer);
		lexer_expect(&parser->lexer, "]");
		element->size = sizeof(uint32_t);
		element->offset += (uint32_t)index.value * element->size;
		contents.field = element;
	}
	return contents;
}

static struct expression parse_length(struct parser *parser)
{
	return make_length(parser, parse_contents(parser));
}

static struct expression parse_bitmask(struct parser *parser)
{
	return make_text(parser, EXPRESSION_BITMASK, (struct expression[]){ parse_contents(parser) }, 1);
}

static struct expression parse_cpumask(struct parser *parser)
{
	return make_text(parser, EXPRESSION_BIT_LIST, (struct expression[]){ parse_contents(parser) }, 1);
}

/* An entry is left out if it only ends the table, or if the kernel did not say what its value is. */
static bool parse_table_entry(struct parser *parser, struct trace_name *entry)
{
	struct lexer *lexer = &parser->lexer;

	lexer_expect(lexer, "{");
	if (lexer_accept(lexer, "}"))
		return false;

	struct expression value = parse_expression(parser), name = parse_next_argument(parser);

	lexer_expect(lexer, "}");
	*entry = (struct trace_name){ value.value, name.text };
	return value.kind == EXPRESSION_CONSTANT && !value.is_guess && name.kind == EXPRESSION_STRING;
}

static struct expression parse_table(struct parser *parser, struct expression value, const char *delimiter)
{
	struct trace_name_table *table = ARENA_NEW(parser->arena, struct trace_name_table);
	struct expression node =
		make_text(parser, delimiter ? EXPRESSION_FLAGS : EXPRESSION_SYMBOL, &value, 1);
	AUTO_BUFFER names = { 0 };
	struct trace_name entry;

	while (lexer_accept(&parser->lexer, ",") && !lexer_is(&parser->lexer, ")"))
		if (parse_table_entry(parser, &entry))
			buffer_add(&names, &entry, sizeof(entry));
	*table = (struct trace_name_table){ value.field, delimiter,
					    arena_copy(parser->arena, buffer_string(&names), names.size + 1),
					    names.size / sizeof(entry) };
	*parser->next_table = table;
	parser->next_table = &table->next;
	if (!parser->lexer.failed)
		node.table = table;
	return node;
}

static struct expression parse_flags(struct parser *parser)
{
	struct expression value = parse_expression(parser);

	lexer_expect(&parser->lexer, ",");
	return parse_table(parser, value, parse_string(parser));
}

static struct expression parse_symbolic(struct parser *parser)
{
	return parse_table(parser, parse_expression(parser), NULL);
}

static struct expression parse_hex_with(struct parser *parser, const char *separator)
{
	struct expression operands[2] = { parse_expression(parser) };

	operands[1] = parse_next_argument(parser);
	return make_node(parser,
			 (struct expression){ EXPRESSION_HEX, .type = { 1, false }, .text = separator },
			 operands, 2);
}

static struct expression parse_hex(struct parser *parser)
{
	return parse_hex_with(parser, " ");
}

static struct expression parse_hex_string(struct parser *parser)
{
	return parse_hex_with(parser, "");
}

static struct expression parse_array(struct parser *parser)
{
	struct expression operands[3] = { parse_expression(parser) };

	operands[1] = parse_next_argument(parser);
	operands[2] = parse_next_argument(parser);
	return make_text(parser, EXPRESSION_LIST, operands, 3);
}

static struct expression parse_dynamic_array(struct parser *parser)
{
	struct expression operands[3] = { parse_contents(parser) };

	operands[2] = parse_next_argument(parser);
	operands[1] = make_binary(parser, OPERATOR_DIVIDE, make_length(parser, operands[0]), operands[2]);
	return make_text(parser, EXPRESSION_LIST, operands, 3);
}

static struct expression parse_size(struct parser *parser)
{
	struct integer_type size_type = parser_unsigned_long(parser);
	size_t size;

	if (parser_is_at_type(parser)) {
		struct c_type type = parse_type(parser);

		size = type.is_pointer ? size_type.size : type.integer.size;
	} else {
		struct expression value = parse_expression(parser);

		size = value.kind == EXPRESSION_CONTENTS ? value.field->size : value.type.size;
	}
	if (!size)
		lexer_fail(&parser->lexer);
	return make_constant(size, size_type);
}

static struct expression parse_first_of_two(struct parser *parser)
{
	struct expression value = parse_expression(parser);

	parse_next_argument(parser);
	return value;
}

static struct expression parse_untrusted_string(struct parser *parser)
{
	lexer_expect(&parser->lexer, "p");
	lexer_expect(&parser->lexer, ",");
	return parse_first_of_two(parser);
}

static struct expression parse_whole_seconds(struct parser *parser)
{
	return make_binary(parser, OPERATOR_DIVIDE, parse_expression(parser),
			   make_constant(1000000000, TYPE_INT));
}

static struct expression parse_part_of_second(struct parser *parser)
{
	return make_binary(parser, OPERATOR_REMAINDER, parse_expression(parser),
			   make_constant(1000000000, TYPE_INT));
}

/* Our own, for the short forms: a field as the kernel's format prints it. */
static struct expression parse_as_printed(struct parser *parser)
{
	const struct trace_field *field = parse_field_name(parser);
	const struct expression *printed = print_program_text_of(parser->format, field);

	if (printed)
		return *printed;
	lexer_fail(&parser->lexer);
	return make_constant(0, TYPE_INT);
}

static const struct {
	const char *name;
	struct expression (*parse_arguments)(struct parser *parser);
} helpers[] = {
	{ "__get_str", parse_contents },
	{ "__get_rel_str", parse_contents },
	{ "__get_dynamic_array", parse_contents },
	{ "__get_rel_dynamic_array", parse_contents },
	{ "__get_sockaddr", parse_contents },
	{ "__get_rel_sockaddr", parse_contents },
	{ "__get_dynamic_array_len", parse_length },
	{ "__get_rel_dynamic_array_len", parse_length },
	{ "__get_bitmask", parse_bitmask },
	{ "__get_rel_bitmask", parse_bitmask },
	{ "__get_cpumask", parse_cpumask },
	{ "__get_rel_cpumask", parse_cpumask },
	{ "__print_flags", parse_flags },
	{ "__print_flags_u64", parse_flags },
	{ "__print_symbolic", parse_symbolic },
	{ "__print_symbolic_u64", parse_symbolic },
	{ "__print_hex", parse_hex },
	{ "__print_hex_str", parse_hex_string },
	{ "__print_array", parse_array },
	{ "__print_dynamic_array", parse_dynamic_array },
	{ "__print_ns_to_secs", parse_whole_seconds },
	{ "__print_ns_without_secs", parse_part_of_second },
	{ "__trace_print_untrusted_str", parse_untrusted_string },
	{ "__builtin_expect", parse_first_of_two },
	{ "sizeof", parse_size },
	{ "__as_printed", parse_as_printed },
};

struct expression parse_call(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;

	for (size_t i = 0; i < COUNT_OF(helpers); i++) {
		if (!lexer_accept(lexer, helpers[i].name))
			continue;
		lexer_expect(lexer, "(");

		struct expression result = helpers[i].parse_arguments(parser);

		lexer_expect(lexer, ")");
		return result;
	}
	lexer_fail(lexer);
	return make_constant(0, TYPE_INT);
}
