/*
 * Parses the arguments of a print format. Expressions are passed by value, and reach the arena only as
 * operands of something that is not constant: the flag tables of kmem have thousands of operators.
 * A failure is recorded in the lexer, and what is returned after it is harmless.
 */
#pragma once

#include "tracefmt/print/expression.h"
#include "tracefmt/print/lexer.h"

enum { MOST_VARIABLES = 32 };

/* Declared in a statement expression, as min() and max() leave them. */
struct variable {
	struct lexer name;
	struct expression value;
};

struct parser {
	struct lexer lexer;
	struct arena *arena;
	const struct trace_format *format;
	const struct trace_name_table **next_table; /* the end of the list that gets each new table */
	unsigned depth, variable_count;
	struct variable variables[MOST_VARIABLES];
};

/* parser.c */
struct expression parse_expression(struct parser *parser);
/* Takes one string, or several in a row. */
const char *parse_string(struct parser *parser);
/* Takes a field's name. */
const struct trace_field *parse_field_name(struct parser *parser);

/* helpers.c: takes the call of a kernel helper such as __print_flags, from its name on. */
struct expression parse_call(struct parser *parser);

/* types.c */
struct c_type {
	struct integer_type integer; /* of a pointer, what it points to; size 0 if that is not known */
	bool is_pointer, is_bool;
};

/* Whether the current token can only start a type. */
bool parser_is_at_type(const struct parser *parser);
struct c_type parse_type(struct parser *parser);

/* nodes.c: each computes the result's type, and folds constants. */
struct expression make_constant(uint64_t value, struct integer_type type);
struct expression make_field(struct parser *parser, const struct trace_field *field);
struct expression make_contents(struct parser *parser, const struct trace_field *field);
struct expression make_node(struct parser *parser, struct expression node, const struct expression *operands,
			    size_t count);
struct expression make_binary(struct parser *parser, enum binary_operator operation, struct expression left,
			      struct expression right);
struct expression make_choice(struct parser *parser, struct expression condition, struct expression yes,
			      struct expression no);
struct expression make_element(struct parser *parser, struct expression array, struct expression index);
struct expression make_cast(struct parser *parser, struct c_type type, struct expression value);

static inline struct integer_type parser_unsigned_long(const struct parser *parser)
{
	return (struct integer_type){ parser->format->machine.long_size, false };
}
