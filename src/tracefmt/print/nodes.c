#include "tracefmt/print/parser.h"

/* Bounds the time and the stack that one evaluation takes. */
enum { MOST_COST = 2048 };

struct expression make_constant(uint64_t value, struct integer_type type)
{
	return (struct expression){ EXPRESSION_CONSTANT, .type = type, .is_integer = true,
				    .value = integer_convert(value, type) };
}

struct expression make_contents(struct parser *parser, const struct trace_field *field)
{
	if (!field)
		return make_constant(0, TYPE_INT);
	return (struct expression){ EXPRESSION_CONTENTS, .type = { field->element_size, field->is_signed },
				    .fields_used = trace_format_field_bit(parser->format, field),
				    .field = field };
}

struct expression make_field(struct parser *parser, const struct trace_field *field)
{
	struct expression node = make_contents(parser, field);

	if (field && !field->is_array && trace_is_integer_size(field->size)) {
		node.kind = EXPRESSION_FIELD;
		node.is_integer = true;
		node.type.size = (uint8_t)field->size;
	}
	return node;
}

struct expression make_node(struct parser *parser, struct expression node, const struct expression *operands,
			    size_t count)
{
	bool is_constant = node.is_integer;

	node.cost = 1;
	for (size_t i = 0; i < count; i++) {
		node.operands[i] = &operands[i];
		node.cost += operands[i].cost;
		node.is_guess |= operands[i].is_guess;
		node.fields_used |= operands[i].fields_used;
		node.field = operands[i].field ? operands[i].field : node.field;
		is_constant &= operands[i].kind == EXPRESSION_CONSTANT;
	}
	if (node.cost > MOST_COST)
		lexer_fail(&parser->lexer);
	if (parser->lexer.failed)
		return make_constant(0, TYPE_INT);
	if (is_constant) {
		struct expression constant =
			make_constant(expression_compute(&node, &(struct trace_record){ 0 }), node.type);

		constant.is_guess = node.is_guess;
		return constant;
	}
	for (size_t i = 0; i < count; i++)
		node.operands[i] = arena_copy(parser->arena, &operands[i], sizeof(*operands));
	return node;
}

static struct integer_type promote(const struct expression *value)
{
	return value->is_integer && value->type.size >= 4 ? value->type : TYPE_INT;
}

/* C's usual arithmetic conversions. */
static struct integer_type common_type(const struct expression *left, const struct expression *right)
{
	struct integer_type a = promote(left), b = promote(right);

	if (a.size != b.size)
		return a.size > b.size ? a : b;
	return (struct integer_type){ a.size, a.is_signed && b.is_signed };
}

struct expression make_binary(struct parser *parser, enum binary_operator operation, struct expression left,
			      struct expression right)
{
	bool is_shift = operation == OPERATOR_SHIFT_LEFT || operation == OPERATOR_SHIFT_RIGHT;
	struct expression node = { EXPRESSION_BINARY, operation, .is_integer = true };

	node.operand_type = is_shift ? promote(&left) : common_type(&left, &right);
	node.type = operation >= OPERATOR_LESS ? TYPE_INT : node.operand_type;
	if (operation == OPERATOR_ADD && !left.is_integer)
		node = (struct expression){ EXPRESSION_SLICE, .type = left.type };
	return make_node(parser, node, (struct expression[]){ left, right }, 2);
}

struct expression make_choice(struct parser *parser, struct expression condition, struct expression yes,
			      struct expression no)
{
	struct expression node = { EXPRESSION_CHOICE, .is_integer = yes.is_integer && no.is_integer };

	node.type = node.is_integer ? common_type(&yes, &no) : (struct integer_type){ 1, false };
	return make_node(parser, node, (struct expression[]){ condition, yes, no }, 3);
}

struct expression make_element(struct parser *parser, struct expression array, struct expression index)
{
	/* A pointer leads into the kernel's memory, which was not recorded. */
	if (array.is_integer)
		lexer_fail(&parser->lexer);
	return make_node(parser,
			 (struct expression){ EXPRESSION_ELEMENT, .type = array.type, .is_integer = true },
			 (struct expression[]){ array, index }, 2);
}

struct expression make_cast(struct parser *parser, struct c_type type, struct expression value)
{
	if (type.is_bool)
		return make_binary(parser, OPERATOR_UNEQUAL, value, make_constant(0, TYPE_INT));
	if (!value.is_integer) {
		if (type.is_pointer && type.integer.size && value.kind == EXPRESSION_CONTENTS)
			value.type = type.integer;
		return value;
	}

	struct integer_type wanted = type.is_pointer ? parser_unsigned_long(parser) : type.integer;

	if (!wanted.size || (wanted.size == value.type.size && wanted.is_signed == value.type.is_signed))
		return value;
	return make_node(parser, (struct expression){ EXPRESSION_CAST, .type = wanted, .is_integer = true },
			 &value, 1);
}
