/* 64-bit POWER, as the ELF V2 ABI lays out its frames. */
#include <elf.h>

#include "unwind/architecture.h"

/* The general registers keep their DWARF numbers. The other two have columns far beyond them. */
enum { SP = 1, PC = 32, LR = 33 };
enum { LR_COLUMN = 65, SIGNAL_PC_COLUMN = 67, SAMPLE_LR = 36 };

static const uint8_t sample_registers[] = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,	  10, 11,
					    12, 13, 14, 15, 16, 17, 18, 19, 20, 21,	  22, 23,
					    24, 25, 26, 27, 28, 29, 30, 31, PC, SAMPLE_LR };

static uint64_t register_of_column(uint64_t column)
{
	if (column == LR_COLUMN || column == SIGNAL_PC_COLUMN)
		return column == LR_COLUMN ? LR : PC;
	return column < 32 ? column : UNWIND_REGISTER_LIMIT;
}

#define POP_SIGNAL_FRAME "\x80\x00\x21\x38" /* addi r1, r1, 128 */
#define SIGRETURN "\xac\x00\x00\x38\x02\x00\x00\x44" /* li r0, 172; sc */
#define RETURN "\x20\x00\x80\x4e"

/* `context` is the distance from the stack pointer to a ucontext_t. */
static bool signal_rule(int32_t context, struct unwind_rule *out)
{
	enum { REGISTERS_IN_CONTEXT = 232 };

	unwind_rule_init(out, SP, context + REGISTERS_IN_CONTEXT, PC);
	out->is_signal_frame = true;
	for (unsigned number = 0; number <= LR; number++)
		unwind_rule_add_saved(out, number, 8 * sample_registers[number]);
	return true;
}

static bool rule_from_code(const struct code_window *code, struct unwind_rule *out)
{
	/* The vDSO's table holds only until the frame is popped. */
	if (CODE_HAS(code, 1, POP_SIGNAL_FRAME SIGRETURN) || CODE_HAS(code, 0, POP_SIGNAL_FRAME SIGRETURN))
		return signal_rule(128, out);
	if (CODE_HAS(code, 0, SIGRETURN) || CODE_HAS(code, -4, SIGRETURN) || CODE_HAS(code, -8, SIGRETURN))
		return signal_rule(0, out);
	if (!CODE_HAS(code, 0, RETURN))
		return false;
	unwind_rule_init(out, SP, 0, LR);
	out->is_for_innermost = true;
	return true;
}

const struct architecture architecture_ppc64 = {
	.machine = EM_PPC64,
	.word_size = 8,
	.program_counter = PC,
	.stack_pointer = SP,
	.frame_pointer = SP,
	.return_register = LR,
	.sample_registers = sample_registers,
	.register_count = COUNT_OF(sample_registers),
	.register_of_column = register_of_column,
	.has_link_register = true,
	.frame_links = LINKS_BACK_CHAIN,
	.rule_from_code = rule_from_code,
};
