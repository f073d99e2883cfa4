#include "tracefmt/print/parser.h"

#include <ctype.h>

#include "base/text.h"

enum { MOST_DEPTH = 128 };

static struct expression parse_unary(struct parser *parser);

static struct expression zero(void)
{
	return make_constant(0, TYPE_INT);
}

static struct expression fail(struct parser *parser)
{
	lexer_fail(&parser->lexer);
	return zero();
}

const char *parse_string(struct parser *parser)
{
	AUTO_BUFFER text = { 0 };

	if (parser->lexer.kind != TOKEN_STRING)
		lexer_fail(&parser->lexer);
	for (; parser->lexer.kind == TOKEN_STRING; lexer_advance(&parser->lexer))
		lexer_unquote(&parser->lexer, &text);
	return arena_copy_string(parser->arena, buffer_string(&text));
}

const struct trace_field *parse_field_name(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;
	const struct trace_format *format = parser->format;

	/* The members of the record's header, `ent`, are the common fields. */
	if (!trace_format_field(format, "ent") && lexer_accept(lexer, "ent")) {
		lexer_expect(lexer, ".");
		for (size_t i = 0; i < format->common_field_count; i++)
			if (lexer_accept(lexer, format->fields[i].name + strlen("common_")))
				return &format->fields[i];
	}
	for (size_t i = 0; i < format->field_count; i++)
		if (lexer_accept(lexer, format->fields[i].name))
			return &format->fields[i];
	lexer_fail(lexer);
	return NULL;
}

/* A literal has the first type that holds it, from the one that its suffix asks for. */
static struct expression parse_number(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;
	const char *end = lexer->text + lexer->length;
	bool is_decimal = lexer->text[0] != '0';
	struct integer_type type = TYPE_INT;
	unsigned longs = 0;
	char *suffix;
	uint64_t value = strtoull(lexer->text, &suffix, 0);

	for (; suffix < end; suffix++) {
		if (tolower((unsigned char)*suffix) == 'u')
			type.is_signed = false;
		else if (tolower((unsigned char)*suffix) == 'l')
			type.size = ++longs > 1 ? 8 : parser->format->machine.long_size;
		else
			return fail(parser);
	}
	if (value > UINT32_MAX || (value > INT32_MAX && is_decimal && type.is_signed))
		type.size = 8;
	if (value > (type.size == 8 ? INT64_MAX : INT32_MAX))
		type.is_signed = false;
	lexer_advance(lexer);
	return make_constant(value, type);
}

static struct expression parse_character(struct parser *parser)
{
	AUTO_BUFFER text = { 0 };

	lexer_unquote(&parser->lexer, &text);
	lexer_advance(&parser->lexer);
	return make_constant((uint8_t)buffer_string(&text)[0], TYPE_INT);
}

/* Kernels before 4.1 expanded no enum, and these are the ones that common events need. */
static bool find_well_known(const struct lexer *name, uint64_t *value)
{
	static const struct trace_name constants[] = {
		{ 0, "NULL" },
		{ 0, "false" },
		{ 1, "true" },
		{ 0, "HI_SOFTIRQ" },
		{ 1, "TIMER_SOFTIRQ" },
		{ 2, "NET_TX_SOFTIRQ" },
		{ 3, "NET_RX_SOFTIRQ" },
		{ 4, "BLOCK_SOFTIRQ" },
		{ 5, "BLOCK_IOPOLL_SOFTIRQ" },
		{ 5, "IRQ_POLL_SOFTIRQ" },
		{ 6, "TASKLET_SOFTIRQ" },
		{ 7, "SCHED_SOFTIRQ" },
		{ 8, "HRTIMER_SOFTIRQ" },
		{ 9, "RCU_SOFTIRQ" },
		{ 0, "HRTIMER_NORESTART" },
		{ 1, "HRTIMER_RESTART" },
		/* A variable, and no enum. So a page is shown by its number, which is what readers of perf's text expect. */
		{ 0, "vmemmap_base" },
	};

	for (size_t i = 0; i < COUNT_OF(constants); i++) {
		if (lexer_is(name, constants[i].name)) {
			*value = constants[i].value;
			return true;
		}
	}
	return false;
}

static struct expression parse_name(struct parser *parser)
{
	struct lexer name = parser->lexer, next = name;
	struct expression constant = zero();

	lexer_advance(&next);
	if (lexer_is(&next, "("))
		return parse_call(parser);
	parser->lexer = next;
	for (unsigned i = parser->variable_count; i--;) {
		const struct variable *variable = &parser->variables[i];

		if (variable->name.length == name.length &&
		    !memcmp(variable->name.text, name.text, name.length))
			return variable->value;
	}
	if (lexer_is(&name, "REC")) {
		lexer_expect(&parser->lexer, "->");
		return make_field(parser, parse_field_name(parser));
	}
	constant.is_guess = !find_well_known(&name, &constant.value);
	return constant;
}

static void parse_declaration(struct parser *parser)
{
	struct c_type type = parse_type(parser);
	struct variable variable = { parser->lexer };

	lexer_advance(&parser->lexer);
	lexer_expect(&parser->lexer, "=");
	variable.value = make_cast(parser, type, parse_expression(parser));
	if (parser->variable_count < MOST_VARIABLES)
		parser->variables[parser->variable_count++] = variable;
	else
		lexer_fail(&parser->lexer);
}

/* Nothing assigns to a variable after its declaration, so it can stand for its expression. */
static struct expression parse_statements(struct parser *parser)
{
	unsigned outer_count = parser->variable_count;
	struct expression last = zero();

	while (!parser->lexer.failed && !lexer_accept(&parser->lexer, "}")) {
		if (parser_is_at_type(parser))
			parse_declaration(parser);
		else
			last = parse_expression(parser);
		lexer_expect(&parser->lexer, ";");
	}
	parser->variable_count = outer_count;
	return last;
}

static struct expression parse_parenthesised(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer, bookmark = *lexer;

	if (lexer_accept(lexer, "REC") && lexer_accept(lexer, ")") && lexer_accept(lexer, "->"))
		return make_field(parser, parse_field_name(parser));
	*lexer = bookmark;

	struct expression inner =
		lexer_accept(lexer, "{") ? parse_statements(parser) : parse_expression(parser);

	lexer_expect(lexer, ")");
	return inner;
}

static struct expression parse_primary(struct parser *parser)
{
	switch (parser->lexer.kind) {
	case TOKEN_NUMBER:
		return parse_number(parser);
	case TOKEN_CHARACTER:
		return parse_character(parser);
	case TOKEN_STRING:
		return (struct expression){ EXPRESSION_STRING, .type = { 1, false },
					    .text = parse_string(parser) };
	case TOKEN_NAME:
		return parse_name(parser);
	default:
		return lexer_accept(&parser->lexer, "(") ? parse_parenthesised(parser) : fail(parser);
	}
}

static struct expression parse_postfix(struct parser *parser)
{
	struct expression value = parse_primary(parser);

	while (lexer_accept(&parser->lexer, "[")) {
		value = make_element(parser, value, parse_expression(parser));
		lexer_expect(&parser->lexer, "]");
	}
	return value;
}

static struct expression address_of(struct parser *parser, struct expression value)
{
	if (value.kind == EXPRESSION_FIELD)
		return make_contents(parser, value.field);
	if (value.kind == EXPRESSION_ELEMENT)
		return make_binary(parser, OPERATOR_ADD, *value.operands[0], *value.operands[1]);
	return value;
}

/* A name that we do not know is a type if an operand follows it: "(sector) REC->x". */
static bool is_at_cast(struct parser *parser)
{
	struct lexer bookmark = parser->lexer, *lexer = &parser->lexer;
	bool is_cast = false;

	if (lexer_accept(lexer, "(") && lexer->kind == TOKEN_NAME && !(is_cast = parser_is_at_type(parser))) {
		lexer_advance(lexer);
		while (lexer_accept(lexer, "*"))
			continue;
		is_cast = lexer_accept(lexer, ")") &&
			  (lexer->kind == TOKEN_NAME || lexer->kind == TOKEN_NUMBER || lexer_is(lexer, "("));
	}
	*lexer = bookmark;
	return is_cast;
}

static struct expression parse_prefixed(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;

	if (lexer_accept(lexer, "-"))
		return make_binary(parser, OPERATOR_SUBTRACT, zero(), parse_unary(parser));
	if (lexer_accept(lexer, "+"))
		return parse_unary(parser);
	if (lexer_accept(lexer, "~"))
		return make_binary(parser, OPERATOR_XOR, parse_unary(parser),
				   make_constant(UINT64_MAX, TYPE_INT));
	if (lexer_accept(lexer, "!"))
		return make_binary(parser, OPERATOR_EQUAL, parse_unary(parser), zero());
	if (lexer_accept(lexer, "*"))
		return make_element(parser, parse_unary(parser), zero());
	if (lexer_accept(lexer, "&"))
		return address_of(parser, parse_unary(parser));
	if (!is_at_cast(parser))
		return parse_postfix(parser);
	lexer_advance(lexer);

	struct c_type type = parse_type(parser);

	lexer_expect(lexer, ")");
	return make_cast(parser, type, parse_unary(parser));
}

static struct expression parse_nested(struct parser *parser,
				      struct expression (*parse)(struct parser *parser))
{
	struct expression value = ++parser->depth > MOST_DEPTH ? fail(parser) : parse(parser);

	parser->depth--;
	return value;
}

static struct expression parse_unary(struct parser *parser)
{
	return parse_nested(parser, parse_prefixed);
}

static const struct operator_syntax {
	const char *text;
	unsigned precedence;
	enum binary_operator operation;
} operators[] = {
	{ "||", 1, OPERATOR_EITHER },	   { "&&", 2, OPERATOR_BOTH },	   { "|", 3, OPERATOR_OR },
	{ "^", 4, OPERATOR_XOR },	   { "&", 5, OPERATOR_AND },	   { "==", 6, OPERATOR_EQUAL },
	{ "!=", 6, OPERATOR_UNEQUAL },	   { "<", 7, OPERATOR_LESS },	   { "<=", 7, OPERATOR_AT_MOST },
	{ ">", 7, OPERATOR_GREATER },	   { ">=", 7, OPERATOR_AT_LEAST }, { "<<", 8, OPERATOR_SHIFT_LEFT },
	{ ">>", 8, OPERATOR_SHIFT_RIGHT }, { "+", 9, OPERATOR_ADD },	   { "-", 9, OPERATOR_SUBTRACT },
	{ "*", 10, OPERATOR_MULTIPLY },	   { "/", 10, OPERATOR_DIVIDE },   { "%", 10, OPERATOR_REMAINDER },
};

static const struct operator_syntax *accept_operator(struct lexer *lexer, unsigned above_precedence)
{
	for (size_t i = 0; i < COUNT_OF(operators); i++)
		if (operators[i].precedence > above_precedence && lexer_accept(lexer, operators[i].text))
			return &operators[i];
	return NULL;
}

static struct expression parse_binary(struct parser *parser, unsigned above_precedence)
{
	struct expression left = parse_unary(parser);

	for (const struct operator_syntax *found;
	     (found = accept_operator(&parser->lexer, above_precedence));)
		left = make_binary(parser, found->operation, left, parse_binary(parser, found->precedence));
	return left;
}

static struct expression parse_choice(struct parser *parser)
{
	struct expression condition = parse_binary(parser, 0);

	if (!lexer_accept(&parser->lexer, "?"))
		return condition;

	struct expression yes = lexer_is(&parser->lexer, ":") ? condition : parse_expression(parser);

	lexer_expect(&parser->lexer, ":");
	return make_choice(parser, condition, yes, parse_expression(parser));
}

struct expression parse_expression(struct parser *parser)
{
	return parse_nested(parser, parse_choice);
}
