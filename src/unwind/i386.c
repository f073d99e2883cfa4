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

enum { CALL_SIZE = 5 };

static bool is_frame_register(unsigned number)
{
	return (number & 7) == ESP || (number & 7) == EBP;
}

/* The length of an instruction that adds a constant to a register, or 0. */
static size_t addition_size(const uint8_t *at)
{
	if (at[0] == 0x05)
		return 5;
	return at[0] == 0x81 && (at[1] & 0xf8) == 0xc0 && !is_frame_register(at[1]) ? 6 : 0;
}

/* Position-independent code calls a thunk to learn its own address, and adds to that. */
static bool calls_thunk(const struct code_window *code, size_t position)
{
	return position + CALL_SIZE + 2 <= code->bytes.size && code->bytes.data[position] == 0xe8 &&
	       addition_size(code->bytes.data + position + CALL_SIZE);
}

/* The length of an instruction that compilers put outside the frame and that leaves the stack alone, or 0. */
static size_t passing_size(const struct code_window *code, size_t position)
{
	if (position + 3 > code->bytes.size)
		return 0;
	const uint8_t *at = code->bytes.data + position;

	if (calls_thunk(code, position))
		return CALL_SIZE;
	if (at[0] == 0x31 && at[1] >= 0xc0 && !is_frame_register(at[1])) /* xor, of a register */
		return 2;
	if ((at[0] & 0xf8) == 0xb8 && !is_frame_register(at[0])) /* mov, of a constant */
		return 5;
	if (at[0] == 0x8b && (at[1] & 0xc7) == ESP && at[2] == 0x24 && !is_frame_register(at[1] >> 3))
		return 3; /* the thunk's mov (%esp) */
	return addition_size(at);
}

/*
 * The vDSO's C functions have no tables. They find their own address before they make a frame record, and
 * clear registers after they have left it. There the rule is that of the push or return that lies ahead.
 */
static bool rule_outside_frame(const struct code_window *code, struct unwind_rule *out)
{
	/* A caller is looked up at the last byte of its call. */
	bool is_in_call =
		code->position >= CALL_SIZE - 1 && calls_thunk(code, code->position - (CALL_SIZE - 1));
	struct code_window ahead = { code->bytes, code->position + is_in_call };

	for (size_t size; (size = passing_size(code, ahead.position));)
		ahead.position += size;
	if (ahead.position >= code->bytes.size || !x86_rule_from_code(&architecture_i386, &ahead, out))
		return false;
	out->is_for_innermost = !is_in_call;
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
	return rule_outside_frame(code, out);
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
	.ends_call = x86_ends_call,
};
