#include <elf.h>

#include "unwind/architecture.h"

enum { ESP = 4, EBP = 5, EIP = 8 };

/* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
static const uint8_t sample_registers[] = { 0, 2, 3, 1, 7, 6, 4, 5, 8 };

static bool rule_from_code(const struct code_window *code, struct unwind_rule *out)
{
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
