/* The part of DWARF expressions (DWARF 5, section 2.5) that call frame information may use. */
#include <dwarf.h>

#include "unwind/dwarf_reader.h"
#include "unwind/machine_state.h"

enum { MOST_VALUES = 64, MOST_STEPS = 1000 }; /* branches can loop */

struct evaluation {
	struct dwarf_reader reader;
	const struct register_set *registers;
	struct stack_copy *stack;
	unsigned count;
	uint64_t values[MOST_VALUES];
};

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->count == MOST_VALUES)
		evaluation->reader.failed = true;
	else
		evaluation->values[evaluation->count++] =
			evaluation->stack->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct evaluation *evaluation, uint64_t depth)
{
	if (depth < evaluation->count)
		return evaluation->values[evaluation->count - 1 - depth];
	evaluation->reader.failed = true;
	return 0;
}

static uint64_t pop(struct evaluation *evaluation)
{
	uint64_t value = peek(evaluation, 0);

	evaluation->count -= evaluation->count > 0;
	return value;
}

static int64_t as_signed(const struct evaluation *evaluation, uint64_t value)
{
	return evaluation->stack->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t divide(struct evaluation *evaluation, uint8_t opcode, uint64_t a, uint64_t b)
{
	if (!b) {
		evaluation->reader.failed = true;
		return 0;
	}
	if (opcode == DW_OP_mod)
		return a % b;
	if (as_signed(evaluation, b) == -1)
		return 0 - a;
	return (uint64_t)(as_signed(evaluation, a) / as_signed(evaluation, b));
}

static uint64_t combine(struct evaluation *evaluation, uint8_t opcode)
{
	uint64_t b = pop(evaluation), a = pop(evaluation);
	int order = COMPARE(as_signed(evaluation, a), as_signed(evaluation, b));

	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
	case DW_OP_mod:
		return divide(evaluation, opcode, a, b);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(as_signed(evaluation, a) >> MINIMUM(b, 63));
	case DW_OP_eq:
		return order == 0;
	case DW_OP_ne:
		return order != 0;
	case DW_OP_lt:
		return order < 0;
	case DW_OP_le:
		return order <= 0;
	case DW_OP_gt:
		return order > 0;
	case DW_OP_ge:
		return order >= 0;
	default:
		evaluation->reader.failed = true;
		return 0;
	}
}

static uint64_t register_plus_offset(struct evaluation *evaluation, uint64_t number)
{
	uint64_t value = 0;

	evaluation->reader.failed |= !register_set_get(evaluation->registers, number, &value);
	return value + (uint64_t)dwarf_read_sleb(&evaluation->reader);
}

static uint64_t dereference(struct evaluation *evaluation, uint64_t size)
{
	struct stack_copy *stack = evaluation->stack;
	uint64_t word = 0;

	if (!size || size > stack->word_size || !stack_copy_read(stack, pop(evaluation), &word)) {
		evaluation->reader.failed = true;
		return 0;
	}
	if (HOST_IS_BIG_ENDIAN != stack->swap)
		return word >> 8 * (stack->word_size - size);
	return word & UINT64_MAX >> 8 * (8 - size);
}

/* Every operation that leaves one new value on top. */
static uint64_t compute(struct evaluation *evaluation, uint8_t opcode)
{
	struct dwarf_reader *reader = &evaluation->reader;
	uint64_t value;

	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return opcode - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_const8s:
		value = 1U << (opcode - DW_OP_const1u) / 2;
		return (opcode - DW_OP_const1u) % 2 ? (uint64_t)dwarf_read_signed(reader, value) :
						      dwarf_read_unsigned(reader, value);
	case DW_OP_constu:
		return dwarf_read_uleb(reader);
	case DW_OP_consts:
		return (uint64_t)dwarf_read_sleb(reader);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_offset(evaluation, opcode - DW_OP_breg0);
	case DW_OP_bregx:
		return register_plus_offset(evaluation, dwarf_read_uleb(reader));
	case DW_OP_deref:
		return dereference(evaluation, evaluation->stack->word_size);
	case DW_OP_deref_size:
		return dereference(evaluation, dwarf_read_unsigned(reader, 1));
	case DW_OP_dup:
		return peek(evaluation, 0);
	case DW_OP_over:
		return peek(evaluation, 1);
	case DW_OP_pick:
		return peek(evaluation, dwarf_read_unsigned(reader, 1));
	case DW_OP_plus_uconst:
		value = pop(evaluation);
		return value + dwarf_read_uleb(reader);
	case DW_OP_abs:
		value = pop(evaluation);
		return as_signed(evaluation, value) < 0 ? 0 - value : value;
	case DW_OP_neg:
		return 0 - pop(evaluation);
	case DW_OP_not:
		return ~pop(evaluation);
	default:
		return combine(evaluation, opcode);
	}
}

/* Moves the top value down below `depth` others. */
static void rotate(struct evaluation *evaluation, unsigned depth)
{
	uint64_t top = peek(evaluation, 0);

	peek(evaluation, depth);
	if (evaluation->reader.failed)
		return;
	uint64_t *lowest = &evaluation->values[evaluation->count - 1 - depth];

	memmove(lowest + 1, lowest, depth * sizeof(*lowest));
	*lowest = top;
}

static void branch(struct evaluation *evaluation, bool is_taken)
{
	struct cursor *cursor = &evaluation->reader.cursor;
	int64_t distance = dwarf_read_signed(&evaluation->reader, 2);

	if (is_taken && error_discard(cursor_seek(cursor, cursor_offset(cursor) + (uint64_t)distance)))
		evaluation->reader.failed = true;
}

bool dwarf_expression_evaluate(struct span expression, const uint64_t *first,
			       const struct register_set *registers, struct stack_copy *stack, uint64_t *out)
{
	struct evaluation evaluation = {
		.reader = { cursor_over(expression.data, expression.size, stack->swap), stack->word_size },
		.registers = registers,
		.stack = stack,
	};

	if (first)
		push(&evaluation, *first);
	for (unsigned steps = 0; dwarf_reader_has_more(&evaluation.reader); steps++) {
		uint8_t opcode = *evaluation.reader.cursor.position++;

		if (steps == MOST_STEPS)
			return false;
		if (opcode == DW_OP_skip || opcode == DW_OP_bra)
			branch(&evaluation, opcode == DW_OP_skip || pop(&evaluation));
		else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
			rotate(&evaluation, opcode == DW_OP_swap ? 1 : 2);
		else if (opcode == DW_OP_drop)
			pop(&evaluation);
		else if (opcode != DW_OP_nop)
			push(&evaluation, compute(&evaluation, opcode));
	}
	*out = pop(&evaluation);
	return !evaluation.reader.failed;
}
