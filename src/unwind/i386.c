#include <elf.h>

#include "unwind/architecture.h"

enum { ESP = 4, EBP = 5, EIP = 8 };

/* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
static const uint8_t sample_registers[] = { 0, 2, 3, 1, 7, 6, 4, 5, 8 };

#define POP_SIGNAL_NUMBER "\x58"
#define SIGRETURN "\xb8\x77\x00\x00\x00\xcd\x80"
#define RT_SIGRETURN "\xb8\xad\x00\x00\x00\xcd\x80"

/* `context` is the distance from the stack pointer to a struct sigcontext. */
static bool signal_rule(int32_t context, struct unwind_rule *out)
{
	static const uint8_t saved[] = { 7, 6, EBP, ESP, 3, 2, 1, 0 };
	enum { SEGMENTS_SIZE = 16, EIP_OFFSET = 40 };

	unwind_rule_init(out, ESP, context + SEGMENTS_SIZE, EIP);
	out->is_signal_frame = true;
	for (unsigned i = 0; i < COUNT_OF(saved); i++)
		unwind_rule_add_saved(out, saved[i], 4 * i);
	unwind_rule_add_saved(out, EIP, EIP_OFFSET);
	return true;
}

static bool rule_from_code(const struct code_window *code, struct unwind_rule *out)
{
	enum { ARGUMENTS_SIZE = 12, SIGINFO_SIZE = 128, CONTEXT_IN_UCONTEXT = 20 };

	/* Each is seen from a handler and from its own instructions. Not every vDSO's table covers that. */
	if (CODE_HAS(code, 1, RT_SIGRETURN) || CODE_HAS(code, 0, RT_SIGRETURN) ||
	    CODE_HAS(code, -5, RT_SIGRETURN))
		return signal_rule(ARGUMENTS_SIZE + SIGINFO_SIZE + CONTEXT_IN_UCONTEXT, out);
	if (CODE_HAS(code, 1, POP_SIGNAL_NUMBER SIGRETURN) || CODE_HAS(code, 0, POP_SIGNAL_NUMBER SIGRETURN))
		return signal_rule(4, out);
	if (CODE_HAS(code, 0, SIGRETURN) || CODE_HAS(code, -5, SIGRETURN))
		return signal_rule(0, out);
	return x86_rule_from_code(&architecture_i386, code, out);
}

const struct architecture architecture_i386 = {
	.machine = EM_386,
	.word_size = 4,
	.program_counter = EIP,
	.stack_pointer = ESP,
	.frame_pointer = EBP,
	.return_register = EIP,
	.sample_registers = sample_registers,
	.register_count = COUNT_OF(sample_registers),
	.rule_from_code = rule_from_code,
};
