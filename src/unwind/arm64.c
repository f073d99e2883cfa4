#include <elf.h>

#include "unwind/architecture.h"

enum { FP = 29, LR = 30, SP = 31, PC = 32 };

/* DWARF and perf number them alike. */
static const uint8_t sample_registers[] = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10,
					    11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					    22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC };

/* Pointer authentication fills the bits above the address, and a recording does not say how many that is. */
static const uint8_t address_bits[] = { 52, 48, 47, 42, 39, 36 };

#define SIGRETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4" /* mov x8, #139; svc #0 */
#define RETURN "\xc0\x03\x5f\xd6"
#define SIGN_RETURN_ADDRESS "\x3f\x23\x03\xd5"
#define AUTHENTICATE_RETURN_ADDRESS "\xbf\x23\x03\xd5"

/* The stack pointer is at a siginfo_t, which a ucontext_t follows. The vDSO has no table here. */
static void signal_rule(struct unwind_rule *out)
{
	enum { SIGINFO_SIZE = 128, REGISTERS_IN_CONTEXT = 184 };

	unwind_rule_init(out, SP, SIGINFO_SIZE + REGISTERS_IN_CONTEXT, PC);
	out->is_signal_frame = true;
	for (unsigned number = 0; number <= PC; number++)
		unwind_rule_add_saved(out, number, 8 * number);
}

static bool rule_from_code(const struct code_window *code, struct unwind_rule *out)
{
	/* Seen from a handler, from its first instruction, and from the system call. */
	if (CODE_HAS(code, 1, SIGRETURN) || CODE_HAS(code, 0, SIGRETURN) || CODE_HAS(code, -4, SIGRETURN)) {
		signal_rule(out);
		return true;
	}
	if (!CODE_HAS(code, 0, RETURN) && !CODE_HAS(code, 0, SIGN_RETURN_ADDRESS) &&
	    !CODE_HAS(code, 0, AUTHENTICATE_RETURN_ADDRESS))
		return false;
	unwind_rule_init(out, SP, 0, LR);
	out->is_for_innermost = true;
	return true;
}

/* bl, and blr with or without authentication. */
static bool ends_call(const struct code_window *code)
{
	const uint8_t *last = code->bytes.data + code->position;

	return !code->position || (*last & 0xfc) == 0x94 || ((*last & 0xfe) == 0xd6 && last[-1] == 0x3f);
}

const struct architecture architecture_arm64 = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.program_counter = PC,
	.stack_pointer = SP,
	.frame_pointer = FP,
	.return_register = LR,
	.sample_registers = sample_registers,
	.register_count = COUNT_OF(sample_registers),
	.has_link_register = true,
	.address_bits = address_bits,
	.address_bits_count = COUNT_OF(address_bits),
	.rule_from_code = rule_from_code,
	.ends_call = ends_call,
};
