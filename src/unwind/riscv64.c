#include <elf.h>

#include "unwind/architecture.h"
#include "unwind/riscv_trace.h"

enum { PC = 32 };

/* perf has the program counter in the place of x0, which is always 0 and which no rule names. */
static const uint8_t sample_registers[] = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10,
					    11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					    22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 0 };

#define SIGRETURN "\x93\x08\xb0\x08\x73\x00\x00\x00" /* li a7, 139; ecall */

/* The stack pointer is at a siginfo_t, which a ucontext_t follows. The vDSO's table does not say so. */
static bool rule_from_code(const struct code_window *code, struct unwind_rule *out)
{
	enum { SIGINFO_SIZE = 128, REGISTERS_IN_CONTEXT = 176 };

	/* Seen from a handler, from its own instructions, and from the system call. */
	if (!CODE_HAS(code, 1, SIGRETURN) && !CODE_HAS(code, 0, SIGRETURN) &&
	    !CODE_HAS(code, -4, SIGRETURN) && !CODE_HAS(code, -8, SIGRETURN))
		return false;
	unwind_rule_init(out, RISCV_SP, SIGINFO_SIZE + REGISTERS_IN_CONTEXT, PC);
	out->is_signal_frame = true;
	for (unsigned number = 1; number <= PC; number++)
		unwind_rule_add_saved(out, number, 8 * sample_registers[number]);
	return true;
}

#define JUMP_TO_T0 "\x82\x82"

/* The compressed `add sp, sp, -N`, in either of its forms. */
static bool makes_room(const struct code_window *code)
{
	const uint8_t *bytes = code->bytes.data + code->position;

	if (code->position + 2 > code->bytes.size)
		return false;
	struct riscv_instruction instruction = riscv_decode(bytes[0] | (uint32_t)bytes[1] << 8);

	return instruction.size == 2 && instruction.operation == RISCV_ADD &&
	       instruction.target == RISCV_SP && instruction.immediate < 0;
}

/*
 * With -msave-restore, a routine that is called through t0 makes its caller's frame. It has many entries, and one
 * table that is wrong at most of them. No saved register has changed yet, so the caller is as if interrupted:
 * at the call, or after it once the frame is whole.
 */
static void mend_unusual_return(const struct code_window *code, struct unwind_rule *rule)
{
	enum { CALL_SIZE = 4 };
	bool is_done = CODE_HAS(code, 0, JUMP_TO_T0);

	if (rule->return_register != RISCV_T0 || rule->cfa.kind != RECOVER_FROM_REGISTER ||
	    rule->cfa.detail != RISCV_SP)
		return;
	unwind_rule_init(rule, RISCV_SP, is_done || makes_room(code) ? 0 : rule->cfa.value, PC);
	rule->is_signal_frame = true;
	rule->only_loads = false;
	rule->recoveries[rule->count++] =
		(struct recovery){ PC, RECOVER_FROM_REGISTER, RISCV_T0, is_done ? 0 : -CALL_SIZE };
}

const struct architecture architecture_riscv64 = {
	.machine = EM_RISCV,
	.word_size = 8,
	.program_counter = PC,
	.stack_pointer = RISCV_SP,
	.frame_pointer = RISCV_FP,
	.return_register = RISCV_RA,
	.sample_registers = sample_registers,
	.register_count = COUNT_OF(sample_registers),
	.has_link_register = true,
	.frame_links = LINKS_BELOW_POINTER,
	.rule_from_code = rule_from_code,
	.padding = "\x01\x00", /* c.nop */
	.mend_unusual_return = mend_unusual_return,
	.rule_by_tracing = riscv_trace_rule,
};
