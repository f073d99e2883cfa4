#include "tracefmt/print/expression.h"

#include "tracefmt/print/bitmap.h"

static uint64_t divide(uint64_t left, uint64_t right, bool is_signed, bool wants_remainder)
{
	if (!right)
		return 0;
	if (!is_signed)
		return wants_remainder ? left % right : left / right;
	if (right == UINT64_MAX) /* dividing the least integer by -1 would trap */
		return wants_remainder ? 0 : -left;
	return (uint64_t)(wants_remainder ? (int64_t)left % (int64_t)right : (int64_t)left / (int64_t)right);
}

static uint64_t apply(enum binary_operator operation, uint64_t left, uint64_t right, bool is_signed)
{
	int order = is_signed ? COMPARE((int64_t)left, (int64_t)right) : COMPARE(left, right);

	switch (operation) {
	case OPERATOR_MULTIPLY:
		return left * right;
	case OPERATOR_DIVIDE:
	case OPERATOR_REMAINDER:
		return divide(left, right, is_signed, operation == OPERATOR_REMAINDER);
	case OPERATOR_ADD:
		return left + right;
	case OPERATOR_SUBTRACT:
		return left - right;
	case OPERATOR_AND:
		return left & right;
	case OPERATOR_XOR:
		return left ^ right;
	case OPERATOR_OR:
		return left | right;
	case OPERATOR_SHIFT_LEFT:
		return left << (right & 63);
	case OPERATOR_SHIFT_RIGHT:
		return is_signed ? (uint64_t)((int64_t)left >> (right & 63)) : left >> (right & 63);
	case OPERATOR_LESS:
		return order < 0;
	case OPERATOR_AT_MOST:
		return order <= 0;
	case OPERATOR_GREATER:
		return order > 0;
	case OPERATOR_AT_LEAST:
		return order >= 0;
	case OPERATOR_EQUAL:
		return order == 0;
	case OPERATOR_UNEQUAL:
		return order != 0;
	case OPERATOR_BOTH:
		return left && right;
	case OPERATOR_EITHER:
		return left || right;
	}
	return 0;
}

static uint64_t operand(const struct expression *expression, unsigned number,
			const struct trace_record *record)
{
	return expression_integer(expression->operands[number], record);
}

static uint64_t compute_binary(const struct expression *expression, const struct trace_record *record)
{
	struct integer_type type = expression->operand_type;

	return apply(expression->operation, integer_convert(operand(expression, 0, record), type),
		     integer_convert(operand(expression, 1, record), type), type.is_signed);
}

static uint64_t load_element(const struct expression *expression, const struct trace_record *record)
{
	struct span bytes = expression_bytes(expression->operands[0], record);
	uint64_t index = operand(expression, 1, record), size = expression->type.size;

	if (index >= bytes.size || (index + 1) * size > bytes.size)
		return 0;
	return trace_load(bytes.data + index * size, size, record->machine.swap);
}

static const struct expression *choose(const struct expression *choice, const struct trace_record *record)
{
	return choice->operands[operand(choice, 0, record) ? 1 : 2];
}

uint64_t expression_compute(const struct expression *expression, const struct trace_record *record)
{
	switch (expression->kind) {
	case EXPRESSION_CONSTANT:
		return expression->value;
	case EXPRESSION_FIELD:
		return (uint64_t)trace_field_integer(expression->field, record->raw);
	case EXPRESSION_ELEMENT:
		return integer_convert(load_element(expression, record), expression->type);
	case EXPRESSION_LENGTH:
		return expression_bytes(expression->operands[0], record).size;
	case EXPRESSION_CAST:
		return integer_convert(operand(expression, 0, record), expression->type);
	case EXPRESSION_BINARY:
		return integer_convert(compute_binary(expression, record), expression->type);
	case EXPRESSION_CHOICE:
		return integer_convert(expression_integer(choose(expression, record), record),
				       expression->type);
	default:
		return 1;
	}
}

/* Of && and ||: one side can decide alone. */
static bool is_undecided(const struct expression *expression, const struct trace_record *record)
{
	bool has_unknown_side = false;

	for (unsigned side = 0; side < 2; side++) {
		if (expression_is_unknown(expression->operands[side], record))
			has_unknown_side = true;
		else if (!!operand(expression, side, record) == (expression->operation == OPERATOR_EITHER))
			return false;
	}
	return has_unknown_side;
}

bool expression_is_unknown(const struct expression *expression, const struct trace_record *record)
{
	if (!expression || !expression->is_guess)
		return false;
	if (expression->kind == EXPRESSION_CHOICE)
		return expression_is_unknown(expression->operands[0], record) ||
		       expression_is_unknown(choose(expression, record), record);
	if (expression->kind == EXPRESSION_BINARY && expression->operation >= OPERATOR_BOTH)
		return is_undecided(expression, record);
	return expression->kind == EXPRESSION_CONSTANT ||
	       expression_is_unknown(expression->operands[0], record) ||
	       expression_is_unknown(expression->operands[1], record) ||
	       expression_is_unknown(expression->operands[2], record);
}

static struct span slice(const struct expression *expression, const struct trace_record *record)
{
	struct span bytes = expression_bytes(expression->operands[0], record);
	uint64_t index = operand(expression, 1, record);
	size_t skipped = index < bytes.size ? MINIMUM(index * expression->type.size, bytes.size) : bytes.size;

	return (struct span){ bytes.data + skipped, bytes.size - skipped };
}

struct span expression_bytes(const struct expression *expression, const struct trace_record *record)
{
	switch (expression->kind) {
	case EXPRESSION_CONTENTS:
		return trace_field_bytes(expression->field, record->raw);
	case EXPRESSION_STRING:
		return (struct span){ (const uint8_t *)expression->text, strlen(expression->text) };
	case EXPRESSION_SLICE:
		return slice(expression, record);
	case EXPRESSION_CHOICE:
		return expression_bytes(choose(expression, record), record);
	default:
		return (struct span){ (const uint8_t *)"", 0 };
	}
}

static void print_prefixed_hex(uint64_t value, struct buffer *out)
{
	buffer_add(out, "0x", 2);
	buffer_add_hex(out, value, 0);
}

/* A signed field's set top bit is one flag, not 33. */
static uint64_t bits_of_operand(const struct expression *expression, const struct trace_record *record)
{
	return integer_convert(operand(expression, 0, record),
			       (struct integer_type){ expression->operands[0]->type.size, false });
}

static void print_flags(const struct trace_name_table *table, uint64_t flags, struct buffer *out)
{
	const char *delimiter = "";

	for (const struct trace_name *flag = table->names; flags && flag < table->names + table->count;
	     flag++) {
		if (!flag->value || (flags & flag->value) != flag->value)
			continue;
		flags &= ~flag->value;
		buffer_add_string(out, delimiter);
		buffer_add_string(out, flag->name);
		delimiter = table->delimiter;
	}
	if (flags) {
		buffer_add_string(out, delimiter);
		print_prefixed_hex(flags, out);
	}
}

static void print_symbol(const struct expression *expression, const struct trace_record *record,
			 struct buffer *out)
{
	const struct trace_name_table *table = expression->table;
	struct integer_type type = expression->operands[0]->type;
	uint64_t value = operand(expression, 0, record);

	for (size_t i = 0; i < table->count; i++) {
		uint64_t known = table->names[i].value;

		/* An enum's -1 is 0xffffffff in an unsigned field. */
		if (known == value || (type.size == 4 && integer_convert(known, type) == value)) {
			buffer_add_string(out, table->names[i].name);
			return;
		}
	}
	print_prefixed_hex(integer_convert(value, (struct integer_type){ type.size, false }), out);
}

static void print_hex(const struct expression *expression, const struct trace_record *record,
		      struct buffer *out)
{
	struct span bytes = expression_bytes(expression->operands[0], record);
	int count = (int)operand(expression, 1, record);

	for (int i = 0; i < count && (size_t)i < bytes.size; i++) {
		if (i)
			buffer_add_string(out, expression->text);
		buffer_add_hex_zero_padded(out, bytes.data[i], 2);
	}
}

static void print_list(const struct expression *expression, const struct trace_record *record,
		       struct buffer *out)
{
	struct span bytes = expression_bytes(expression->operands[0], record);
	int count = (int)operand(expression, 1, record);
	uint64_t size = operand(expression, 2, record);

	if (!trace_is_integer_size(size))
		size = 1;
	buffer_add_char(out, '{');
	for (int i = 0; i < count && (size_t)i < bytes.size / size; i++) {
		if (i)
			buffer_add_char(out, ',');
		print_prefixed_hex(trace_load(bytes.data + (size_t)i * size, size, record->machine.swap),
				   out);
	}
	buffer_add_char(out, '}');
}

/* The field holds only an address, but the recording has a table of the kernel's constant strings. */
static void print_kernel_string(uint64_t address, const struct trace_record *record, struct buffer *out)
{
	const char *text = trace_catalog_string_at(record->printer->catalog, address);

	if (text)
		buffer_add_string(out, text);
	else
		buffer_add_hex(out, address, 0);
}

void expression_print(const struct expression *expression, const struct trace_record *record,
		      struct buffer *out)
{
	struct span bytes;

	switch (expression->kind) {
	case EXPRESSION_CHOICE:
		expression_print(choose(expression, record), record, out);
		break;
	case EXPRESSION_CONTENTS:
	case EXPRESSION_STRING:
	case EXPRESSION_SLICE:
		bytes = expression_bytes(expression, record);
		buffer_add(out, bytes.data, strnlen((const char *)bytes.data, bytes.size));
		break;
	case EXPRESSION_FLAGS:
		print_flags(expression->table, bits_of_operand(expression, record), out);
		break;
	case EXPRESSION_SYMBOL:
		print_symbol(expression, record, out);
		break;
	case EXPRESSION_HEX:
		print_hex(expression, record, out);
		break;
	case EXPRESSION_LIST:
		print_list(expression, record, out);
		break;
	case EXPRESSION_BITMASK:
		bitmap_print_words(expression_bytes(expression->operands[0], record), SIZE_MAX,
				   record->machine, out);
		break;
	case EXPRESSION_BIT_LIST:
		bitmap_print_ranges(expression_bytes(expression->operands[0], record), SIZE_MAX,
				    record->machine, out);
		break;
	default:
		print_kernel_string(expression_integer(expression, record), record, out);
	}
}
