/*
 * How to get from a frame's registers to its caller's, on any architecture. Registers have their
 * DWARF numbers. The CFA is the value that the stack pointer had before the call.
 */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

enum { UNWIND_REGISTER_LIMIT = 34 }; /* the general registers, the program counter and a link register */

/* Added to an interpreted function's address in a stack, so that one less is still within it. */
enum { INTERPRETED_FUNCTION_PLACE = 4 };

enum recovery_kind {
	RECOVER_UNCHANGED,
	RECOVER_UNDEFINED,
	RECOVER_AT_CFA, /* saved at the CFA plus `value` */
	RECOVER_FROM_CFA, /* is the CFA plus `value` */
	RECOVER_FROM_REGISTER, /* is register `detail` plus `value` */
	RECOVER_AT_EXPRESSION, /* saved where the `detail` bytes at `expressions + value` say */
	RECOVER_FROM_EXPRESSION,
};

struct recovery {
	uint8_t number; /* of the register */
	uint8_t kind;
	uint16_t detail;
	int32_t value;
};

enum rule_kind {
	RULE_RECOVER, /* apply the recoveries */
	RULE_OUTERMOST, /* there is no caller */
	RULE_STUB, /* a PLT entry without tables: the return address is at or near the top */
	RULE_OTHER_STACK, /* the function may have switched stacks: only its frame pointer leads back */
	RULE_NONE, /* the tables do not cover this address */
	RULE_NO_FILE, /* there are no tables to ask */
};

enum planted_return {
	PLANTED_NOT,
	PLANTED_ROOT, /* of a fiber */
	PLANTED_LINK, /* the rule leads on from it */
};

struct unwind_rule {
	const uint8_t *expressions;
	uint8_t kind;
	uint8_t return_register;
	bool is_signal_frame; /* the "caller" was interrupted: its address follows no call */
	bool is_for_innermost; /* read off one instruction, so it does not hold for a return address */
	bool is_at_end; /* of its function: a call here never returns, and the next function follows */
	uint8_t planted; /* what a return to the next byte is, if no call ends here */
	int8_t function_slot; /* in an interpreter: the word, from the frame pointer, that says what it runs; or 0 */
	bool is_interpreted; /* no code, but what such a word points to */
	bool only_loads; /* every recovery is RECOVER_AT_CFA, so their order does not matter */
	uint8_t count;
	struct recovery cfa;
	struct recovery recoveries[UNWIND_REGISTER_LIMIT]; /* a cached rule has room for `count` only */
};

static inline size_t unwind_rule_size(const struct unwind_rule *rule)
{
	return offsetof(struct unwind_rule, recoveries) + rule->count * sizeof(struct recovery);
}

/* Starts a rule whose CFA is a register plus an offset. */
static inline void unwind_rule_init(struct unwind_rule *rule, uint8_t cfa_register, int32_t cfa_offset,
				    uint8_t return_register)
{
	*rule = (struct unwind_rule){
		.return_register = return_register,
		.only_loads = true,
		.cfa = { .kind = RECOVER_FROM_REGISTER, .detail = cfa_register, .value = cfa_offset },
	};
}

static inline void unwind_rule_add_saved(struct unwind_rule *rule, uint8_t number, int32_t cfa_offset)
{
	rule->recoveries[rule->count++] = (struct recovery){ number, RECOVER_AT_CFA, 0, cfa_offset };
}

/* Whether the rule says that the register was saved at a fixed distance from the CFA. */
static inline bool unwind_rule_saves(const struct unwind_rule *rule, unsigned number, int32_t *cfa_offset)
{
	for (unsigned i = 0; i < rule->count; i++) {
		if (rule->recoveries[i].number == number && rule->recoveries[i].kind == RECOVER_AT_CFA) {
			*cfa_offset = rule->recoveries[i].value;
			return true;
		}
	}
	return false;
}
