/* RV64GC instructions, reduced to what they do to the integer registers and to the flow of control. */
#pragma once

#include <stdint.h>

enum { RISCV_RA = 1, RISCV_SP = 2, RISCV_T0 = 5, RISCV_T1 = 6, RISCV_FP = 8 };

enum riscv_operation {
	RISCV_OTHER, /* may change `target` */
	RISCV_ADD, /* target = first + second + immediate */
	RISCV_SUBTRACT, /* target = first - second */
	RISCV_SHIFT, /* target = second << immediate */
	RISCV_ADD_TO_PC, /* target = pc + immediate */
	RISCV_LOAD, /* target = the 64 bits at first + immediate */
	RISCV_STORE, /* the 64 bits at first + immediate = second */
	RISCV_BRANCH, /* perhaps to pc + immediate */
	RISCV_JUMP, /* to pc + immediate, with the return address in `target` */
	RISCV_JUMP_TO_REGISTER, /* to first + immediate, likewise */
	RISCV_TRAP,
};

/* A register that it does not use is 0, which reads as zero and ignores writes. */
struct riscv_instruction {
	enum riscv_operation operation;
	uint8_t target, first, second;
	int32_t immediate;
	uint8_t size;
};

/* A compressed instruction takes only the lower half. */
struct riscv_instruction riscv_decode(uint32_t bits);
