#include "unwind/riscv_instruction.h"

#include <stdbool.h>

/* Moves bits `high` down to `low` so that the lowest is at `place`. */
static uint32_t field(uint32_t bits, unsigned high, unsigned low, unsigned place)
{
	return (bits >> low & ((2U << (high - low)) - 1)) << place;
}

static int32_t with_sign(uint32_t value, unsigned sign_bit)
{
	return (int32_t)((value ^ 1U << sign_bit) - (1U << sign_bit));
}

static struct riscv_instruction make(enum riscv_operation operation, unsigned target, unsigned first,
				     unsigned second, int32_t immediate)
{
	return (struct riscv_instruction){ operation, target, first, second, immediate };
}

static struct riscv_instruction changing(unsigned target)
{
	return make(RISCV_OTHER, target, 0, 0, 0);
}

/* Most floating-point and vector instructions name a register of their own set there. */
static bool has_integer_target(uint32_t bits)
{
	unsigned function = field(bits, 14, 12, 0), group = bits >> 27;

	switch (bits & 0x7f) {
	case 0x07: /* their loads */
	case 0x27: /* their stores */
	case 0x43 ... 0x4f: /* fused multiplications */
		return false;
	case 0x53: /* comparisons, conversions and moves to an integer */
		return group == 0x14 || group == 0x18 || group == 0x1c;
	case 0x57: /* vsetvl and moves to a scalar */
		return function == 7 || (function == 2 && bits >> 26 == 0x10);
	default:
		return true;
	}
}

static int32_t branch_distance(uint32_t bits)
{
	return with_sign(field(bits, 31, 31, 12) | field(bits, 30, 25, 5) | field(bits, 11, 8, 1) |
				 field(bits, 7, 7, 11),
			 12);
}

static int32_t jump_distance(uint32_t bits)
{
	return with_sign(field(bits, 31, 31, 20) | field(bits, 30, 21, 1) | field(bits, 20, 20, 11) |
				 field(bits, 19, 12, 12),
			 20);
}

static struct riscv_instruction decode_full(uint32_t bits)
{
	enum { BREAKPOINT = 0x00100073 };
	unsigned target = field(bits, 11, 7, 0), first = field(bits, 19, 15, 0);
	unsigned second = field(bits, 24, 20, 0), function = field(bits, 14, 12, 0);
	int32_t immediate = with_sign(bits >> 20, 11), upper = (int32_t)(bits & ~0xfffU);

	switch (bits & 0x7f) {
	case 0x03:
		return function == 3 ? make(RISCV_LOAD, target, first, 0, immediate) : changing(target);
	case 0x13:
	case 0x1b: /* with 32 bits, which any frame's size fits */
		if (function == 1 && bits >> 26 == 0)
			return make(RISCV_SHIFT, target, 0, first, immediate);
		return function ? changing(target) : make(RISCV_ADD, target, first, 0, immediate);
	case 0x17:
		return make(RISCV_ADD_TO_PC, target, 0, 0, upper);
	case 0x23:
		return function == 3 ?
			       make(RISCV_STORE, 0, first, second, (immediate & ~31) | (int32_t)target) :
			       changing(0);
	case 0x33:
		if (function || (bits >> 25 & ~0x20U))
			return changing(target);
		return make(bits >> 25 ? RISCV_SUBTRACT : RISCV_ADD, target, first, second, 0);
	case 0x37:
		return make(RISCV_ADD, target, 0, 0, upper);
	case 0x63:
		return make(RISCV_BRANCH, 0, 0, 0, branch_distance(bits));
	case 0x67:
		return make(RISCV_JUMP_TO_REGISTER, target, first, 0, immediate);
	case 0x6f:
		return make(RISCV_JUMP, target, 0, 0, jump_distance(bits));
	default:
		return bits == BREAKPOINT ? make(RISCV_TRAP, 0, 0, 0, 0) :
					    changing(has_integer_target(bits) ? target : 0);
	}
}

/* Whose registers have three bits. */
static struct riscv_instruction decode_first_quadrant(uint32_t bits)
{
	unsigned target = 8 + field(bits, 4, 2, 0), function = bits >> 13;
	uint32_t distance =
		field(bits, 12, 11, 4) | field(bits, 10, 7, 6) | field(bits, 6, 6, 2) | field(bits, 5, 5, 3);

	if (function == 0)
		return distance ? make(RISCV_ADD, target, RISCV_SP, 0, (int32_t)distance) :
				  make(RISCV_TRAP, 0, 0, 0, 0);
	return changing(
		function == 2 || function == 3 || (function == 4 && !field(bits, 11, 11, 0)) ? target : 0);
}

static struct riscv_instruction decode_second_quadrant(uint32_t bits)
{
	unsigned target = field(bits, 11, 7, 0);
	int32_t immediate = with_sign(field(bits, 12, 12, 5) | field(bits, 6, 2, 0), 5);

	switch (bits >> 13) {
	case 0:
	case 1:
		return make(RISCV_ADD, target, target, 0, immediate);
	case 2:
		return make(RISCV_ADD, target, 0, 0, immediate);
	case 3:
		if (target != RISCV_SP)
			return make(RISCV_ADD, target, 0, 0, immediate * 4096);
		return make(RISCV_ADD, target, target, 0,
			    with_sign(field(bits, 12, 12, 9) | field(bits, 6, 6, 4) | field(bits, 5, 5, 6) |
					      field(bits, 4, 3, 7) | field(bits, 2, 2, 5),
				      9));
	case 4:
		return changing(8 + field(bits, 9, 7, 0));
	case 5:
		return make(RISCV_JUMP, 0, 0, 0,
			    with_sign(field(bits, 12, 12, 11) | field(bits, 11, 11, 4) |
					      field(bits, 10, 9, 8) | field(bits, 8, 8, 10) |
					      field(bits, 7, 7, 6) | field(bits, 6, 6, 7) |
					      field(bits, 5, 3, 1) | field(bits, 2, 2, 5),
				      11));
	default:
		return make(RISCV_BRANCH, 0, 0, 0,
			    with_sign(field(bits, 12, 12, 8) | field(bits, 11, 10, 3) | field(bits, 6, 5, 6) |
					      field(bits, 4, 3, 1) | field(bits, 2, 2, 5),
				      8));
	}
}

static struct riscv_instruction decode_third_quadrant(uint32_t bits)
{
	unsigned target = field(bits, 11, 7, 0), second = field(bits, 6, 2, 0);
	bool flag = field(bits, 12, 12, 0);

	switch (bits >> 13) {
	case 0:
		return make(RISCV_SHIFT, target, 0, target, (int32_t)(second | field(bits, 12, 12, 5)));
	case 2:
		return changing(target);
	case 3:
		return make(RISCV_LOAD, target, RISCV_SP, 0,
			    (int32_t)(field(bits, 12, 12, 5) | field(bits, 6, 5, 3) | field(bits, 4, 2, 6)));
	case 4:
		if (second)
			return make(RISCV_ADD, target, flag ? target : 0, second, 0);
		return make(target ? RISCV_JUMP_TO_REGISTER : RISCV_TRAP, flag ? RISCV_RA : 0, target, 0, 0);
	case 7:
		return make(RISCV_STORE, 0, RISCV_SP, second,
			    (int32_t)(field(bits, 12, 10, 3) | field(bits, 9, 7, 6)));
	default:
		return changing(0);
	}
}

struct riscv_instruction riscv_decode(uint32_t bits)
{
	static struct riscv_instruction (*const decoders[])(uint32_t) = {
		decode_first_quadrant, decode_second_quadrant, decode_third_quadrant, decode_full
	};
	bool is_full = (bits & 3) == 3;
	struct riscv_instruction instruction = decoders[bits & 3](is_full ? bits : bits & 0xffff);

	instruction.size = is_full ? 4 : 2;
	return instruction;
}
