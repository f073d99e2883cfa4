/* The arguments of a print format, as trees that are evaluated with C's rules for integers. */
#pragma once

#include "tracefmt/print.h"

struct integer_type {
	uint8_t size;
	bool is_signed;
};

#define TYPE_INT ((struct integer_type){ 4, true })

enum expression_kind {
	/* Integers */
	EXPRESSION_CONSTANT,
	EXPRESSION_FIELD,
	EXPRESSION_ELEMENT, /* operands: an array, an index */
	EXPRESSION_LENGTH, /* of an array, in bytes */
	EXPRESSION_CAST,
	EXPRESSION_BINARY,
	/* An integer if both alternatives are */
	EXPRESSION_CHOICE,
	/* Arrays; their type is that of an element */
	EXPRESSION_CONTENTS, /* of `field` */
	EXPRESSION_STRING,
	EXPRESSION_SLICE, /* operands: an array, the index that it starts at */
	/* Text that the kernel's helpers make */
	EXPRESSION_FLAGS,
	EXPRESSION_SYMBOL,
	EXPRESSION_HEX, /* operands: an array, a count; `text` goes between bytes */
	EXPRESSION_LIST, /* operands: an array, a count, the size of an element */
	EXPRESSION_BITMASK,
	EXPRESSION_BIT_LIST,
};

enum binary_operator {
	OPERATOR_MULTIPLY,
	OPERATOR_DIVIDE,
	OPERATOR_REMAINDER,
	OPERATOR_ADD,
	OPERATOR_SUBTRACT,
	OPERATOR_AND,
	OPERATOR_XOR,
	OPERATOR_OR,
	OPERATOR_SHIFT_LEFT,
	OPERATOR_SHIFT_RIGHT,
	/* From here on, the result is 0 or 1. */
	OPERATOR_LESS,
	OPERATOR_AT_MOST,
	OPERATOR_GREATER,
	OPERATOR_AT_LEAST,
	OPERATOR_EQUAL,
	OPERATOR_UNEQUAL,
	OPERATOR_BOTH,
	OPERATOR_EITHER,
};

struct expression {
	enum expression_kind kind;
	enum binary_operator operation;
	struct integer_type type, operand_type;
	bool is_integer;
	/* Depends on a name that the kernel left unexpanded, such as an enum's, so it is not to be shown. */
	bool is_guess;
	uint32_t cost; /* nodes that one evaluation may visit */
	uint64_t fields_used; /* a bit for each of the format's first 64 fields */
	const struct trace_field *field; /* the last one that it uses, or NULL */
	const struct expression *operands[3];
	union {
		uint64_t value;
		const char *text;
		const struct trace_name_table *table;
	};
};

/* What an expression is evaluated against. */
struct trace_record {
	struct span raw;
	struct trace_machine machine;
	const struct trace_printer *printer;
};

/* Cuts a value to the type's size, and extends its sign to 64 bits if the type has one. */
static inline uint64_t integer_convert(uint64_t value, struct integer_type type)
{
	unsigned unused_bits = 64 - 8U * type.size;

	value <<= unused_bits;
	return type.is_signed ? (uint64_t)((int64_t)value >> unused_bits) : value >> unused_bits;
}

uint64_t expression_compute(const struct expression *expression, const struct trace_record *record);

/* An array or a text counts as 1: it is not NULL. */
static inline uint64_t expression_integer(const struct expression *expression,
					  const struct trace_record *record)
{
	if (expression->kind == EXPRESSION_FIELD)
		return (uint64_t)trace_field_integer(expression->field, record->raw);
	return expression_compute(expression, record);
}

/* Empty for anything but an array. */
struct span expression_bytes(const struct expression *expression, const struct trace_record *record);

/* Whether its value for this record needs a name that the kernel left unexpanded. */
bool expression_is_unknown(const struct expression *expression, const struct trace_record *record);

/* Appends what %s makes of it. */
void expression_print(const struct expression *expression, const struct trace_record *record,
		      struct buffer *out);
