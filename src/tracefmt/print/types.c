#include <ctype.h>

#include "tracefmt/print/parser.h"

enum { AS_LONG = UINT8_MAX };

static const struct {
	const char *name;
	struct integer_type type;
} typedefs[] = {
	{ "u8", { 1, false } },
	{ "s8", { 1, true } },
	{ "u16", { 2, false } },
	{ "s16", { 2, true } },
	{ "u32", { 4, false } },
	{ "s32", { 4, true } },
	{ "u64", { 8, false } },
	{ "s64", { 8, true } },
	{ "uint8_t", { 1, false } },
	{ "int8_t", { 1, true } },
	{ "uint16_t", { 2, false } },
	{ "int16_t", { 2, true } },
	{ "uint32_t", { 4, false } },
	{ "int32_t", { 4, true } },
	{ "uint64_t", { 8, false } },
	{ "int64_t", { 8, true } },
	{ "uint", { 4, false } },
	{ "ulong", { AS_LONG, false } },
	{ "size_t", { AS_LONG, false } },
	{ "ssize_t", { AS_LONG, true } },
	{ "uintptr_t", { AS_LONG, false } },
	{ "loff_t", { 8, true } },
	{ "pid_t", { 4, true } },
	{ "gfp_t", { 4, false } },
};

static const char *const keywords[] = { "unsigned", "signed", "char",	"short",      "int",	    "long",
					"void",	    "bool",   "_Bool",	"const",      "volatile",   "struct",
					"union",    "enum",   "typeof", "__typeof__", "__auto_type" };

static bool is_at_keyword(const struct lexer *lexer)
{
	for (size_t i = 0; i < COUNT_OF(keywords); i++)
		if (lexer_is(lexer, keywords[i]))
			return true;
	return false;
}

/* Besides the usual ones, we know each type that a field of the format has. Others have size 0. */
static struct integer_type find_typedef(const struct parser *parser)
{
	const struct trace_format *format = parser->format;
	struct lexer name = parser->lexer;

	for (size_t i = 0; i < format->field_count; i++) {
		const struct trace_field *field = &format->fields[i];

		/* A system call's arguments are stored as long, whatever their types. */
		if (lexer_is(&name, field->type) && trace_is_integer_size(field->size) && field->size < 8)
			return (struct integer_type){ (uint8_t)field->size, field->is_signed };
	}
	if (name.length > 2 && strncmp(name.text, "__", 2) == 0) {
		name.text += 2;
		name.length -= 2;
	}
	for (size_t i = 0; i < COUNT_OF(typedefs); i++) {
		struct integer_type type = typedefs[i].type;

		if (lexer_is(&name, typedefs[i].name))
			return (struct integer_type){ type.size == AS_LONG ? format->machine.long_size :
									     type.size,
						      type.is_signed };
	}
	return (struct integer_type){ 0 };
}

bool parser_is_at_type(const struct parser *parser)
{
	const struct lexer *lexer = &parser->lexer;

	if (lexer->kind != TOKEN_NAME || isupper((unsigned char)lexer->text[0]))
		return false;
	return is_at_keyword(lexer) || find_typedef(parser).size ||
	       (lexer->length > 2 && strncmp(lexer->text + lexer->length - 2, "_t", 2) == 0);
}

static void parse_keyword(struct parser *parser, struct c_type *type, unsigned *longs)
{
	struct lexer *lexer = &parser->lexer, keyword = *lexer;

	lexer_advance(lexer);
	if (lexer_is(&keyword, "struct") || lexer_is(&keyword, "union") || lexer_is(&keyword, "enum")) {
		type->integer.size = 0;
		lexer_advance(lexer);
	} else if (lexer_is(&keyword, "typeof") || lexer_is(&keyword, "__typeof__")) {
		lexer_expect(lexer, "(");
		type->integer = parse_expression(parser).type;
		lexer_expect(lexer, ")");
	} else if (lexer_is(&keyword, "void") || lexer_is(&keyword, "__auto_type")) {
		type->integer.size = 0;
	} else if (lexer_is(&keyword, "unsigned")) {
		type->integer.is_signed = false;
	} else if (lexer_is(&keyword, "long")) {
		type->integer.size = ++*longs > 1 ? 8 : parser->format->machine.long_size;
	} else if (lexer_is(&keyword, "short")) {
		type->integer.size = 2;
	} else if (lexer_is(&keyword, "char") || lexer_is(&keyword, "bool") || lexer_is(&keyword, "_Bool")) {
		type->integer.size = 1;
		type->is_bool = !lexer_is(&keyword, "char");
	}
}

struct c_type parse_type(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;
	struct c_type type = { TYPE_INT };
	unsigned longs = 0;

	while (lexer_accept(lexer, "const") || lexer_accept(lexer, "volatile"))
		continue;
	if (!is_at_keyword(lexer)) {
		type.integer = find_typedef(parser);
		lexer_advance(lexer);
	}
	while (is_at_keyword(lexer) || lexer_is(lexer, "*")) {
		if (lexer_accept(lexer, "*"))
			type.is_pointer = true;
		else
			parse_keyword(parser, &type, &longs);
	}
	type.is_bool &= !type.is_pointer;
	return type;
}
