#include "unwind/architecture.h"

#include <elf.h>
#include <linux/perf_event.h>

bool code_window_has(const struct code_window *code, int distance, const char *bytes, size_t size)
{
	size_t start = code->position + (size_t)distance;

	return start < code->bytes.size && size <= code->bytes.size - start &&
	       memcmp(code->bytes.data + start, bytes, size) == 0;
}

const struct architecture *architecture_find(unsigned machine, uint64_t abi)
{
	static const struct architecture *const wide[] = { &architecture_arm64, &architecture_ppc64,
							   &architecture_riscv64 };

	if (machine == EM_386 || (machine == EM_X86_64 && abi == PERF_SAMPLE_REGS_ABI_32))
		return &architecture_i386;
	if (machine == EM_X86_64)
		return &architecture_x86_64;
	for (size_t i = 0; abi == PERF_SAMPLE_REGS_ABI_64 && i < COUNT_OF(wide); i++)
		if (wide[i]->machine == machine)
			return wide[i];
	return NULL;
}

bool architecture_frame_record(const struct architecture *architecture, const struct unwind_rule *rule,
			       int32_t *cfa_offset)
{
	int32_t return_offset;

	return unwind_rule_saves(rule, architecture->frame_pointer, cfa_offset) &&
	       unwind_rule_saves(rule, rule->return_register, &return_offset) &&
	       (int64_t)return_offset - *cfa_offset == architecture->word_size;
}

bool architecture_keeps_frame_pointer(const struct architecture *architecture, const struct unwind_rule *rule)
{
	int32_t offset;

	if (architecture->frame_links == LINKS_BACK_CHAIN)
		return true;
	/* A computed CFA means a realigned stack, which compilers reach through the frame pointer. */
	if (rule->cfa.kind != RECOVER_FROM_REGISTER || rule->cfa.detail == architecture->frame_pointer)
		return true;
	return architecture_has_loose_records(architecture) &&
	       architecture_frame_record(architecture, rule, &offset);
}

bool x86_rule_from_code(const struct architecture *architecture, const struct code_window *code,
			struct unwind_rule *out)
{
	int32_t word = architecture->word_size;
	int prefix = word == 8 && CODE_HAS(code, 0, "\x48");
	bool is_at_entry = CODE_HAS(code, 0, "\x55") || CODE_HAS(code, 0, "\xf3\x0f\x1e");
	bool is_at_return = CODE_HAS(code, 0, "\xc3");
	bool is_after_push = CODE_HAS(code, -1, "\x55") &&
			     (CODE_HAS(code, prefix, "\x89\xe5") || CODE_HAS(code, prefix, "\x8b\xec"));

	if (!is_at_entry && !is_at_return && !is_after_push)
		return false;
	unwind_rule_init(out, architecture->stack_pointer, is_after_push ? 2 * word : word,
			 architecture->return_register);
	unwind_rule_add_saved(out, architecture->return_register, -word);
	out->is_for_innermost = true;
	return true;
}

bool x86_ends_call(const struct code_window *code)
{
	enum { LONGEST_CALL = 7, INDIRECT = 0xff, INDIRECT_CALL = 2 };
	const uint8_t *end = code->bytes.data + code->position + 1;

	for (size_t size = 2; size <= LONGEST_CALL && size <= code->position + 1; size++)
		if (*(end - size) == INDIRECT && (*(end - size + 1) >> 3 & 7) == INDIRECT_CALL)
			return true;
	return CODE_HAS(code, -4, "\xe8");
}
