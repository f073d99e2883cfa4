/* What is known of one frame: some of its registers, and the copy of its thread's stack. */
#pragma once

#include "unwind/rule.h"

struct stack_copy {
	struct span bytes;
	uint64_t address; /* of the first byte */
	uint8_t word_size;
	bool swap;
	uint64_t missed_address; /* of the latest read that lay outside */
};

struct register_set {
	uint64_t known; /* a bit for each value */
	uint64_t values[UNWIND_REGISTER_LIMIT];
};

static inline bool register_set_get(const struct register_set *set, uint64_t number, uint64_t *out)
{
	if (number >= UNWIND_REGISTER_LIMIT || !(set->known >> number & 1))
		return false;
	*out = set->values[number];
	return true;
}

static inline void register_set_put(struct register_set *set, unsigned number, uint64_t value)
{
	set->values[number] = value;
	set->known |= UINT64_C(1) << number;
}

static inline void register_set_forget(struct register_set *set, unsigned number)
{
	set->known &= ~(UINT64_C(1) << number);
}

static inline bool stack_copy_read(struct stack_copy *stack, uint64_t address, uint64_t *out)
{
	uint64_t offset = address - stack->address;

	if (UNLIKELY(offset >= stack->bytes.size || stack->bytes.size - offset < stack->word_size)) {
		stack->missed_address = address;
		return false;
	}
	const uint8_t *bytes = stack->bytes.data + offset;

	if (LIKELY(stack->word_size == 8))
		*out = UNLIKELY(stack->swap) ? __builtin_bswap64(load_u64(bytes)) : load_u64(bytes);
	else
		*out = stack->swap ? __builtin_bswap32(load_u32(bytes)) : load_u32(bytes);
	return true;
}

/* Evaluates a DWARF expression. `first`, unless it is NULL, starts on the expression's stack. */
bool dwarf_expression_evaluate(struct span expression, const uint64_t *first,
			       const struct register_set *registers, struct stack_copy *stack, uint64_t *out);
