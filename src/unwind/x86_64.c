#include <elf.h>

#include "symbols/binary.h"
#include "symbols/x86_length.h"
#include "unwind/architecture.h"

enum { RBP = 6, RSP = 7, RIP = 16 };

/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip */
static const uint8_t sample_registers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };

#define LOAD_SIGRETURN_NUMBER "\x48\xc7\xc0\x0f\x00\x00\x00"
#define SYSTEM_CALL "\x0f\x05"

/* The stack pointer is at a ucontext_t. */
static void signal_rule(struct unwind_rule *out)
{
	static const uint8_t saved[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, RBP, 3, 1, 0, 2, RSP, RIP };
	enum { REGISTERS_OFFSET = 40 };

	unwind_rule_init(out, RSP, REGISTERS_OFFSET, RIP);
	out->is_signal_frame = true;
	for (unsigned i = 0; i < COUNT_OF(saved); i++)
		unwind_rule_add_saved(out, saved[i], 8 * i);
}

/* HotSpot probes the stack before it makes a frame, and polls for a safepoint between `pop %rbp` and `ret`. */
static bool is_outside_java_frame(const struct code_window *code)
{
	return (CODE_HAS(code, 0, "\x89\x84\x24") && CODE_HAS(code, 6, "\xff\x55")) ||
	       CODE_HAS(code, -1, "\x5d\x49\x3b\xa7") || CODE_HAS(code, -1, "\x5d\x49\x3b\x67") ||
	       (CODE_HAS(code, 0, "\x0f\x87") && CODE_HAS(code, 6, "\xc3"));
}

static bool rule_from_code(const struct code_window *code, struct unwind_rule *out)
{
	/* Seen from a handler, from its first instruction, and from the system call. musl has no table here. */
	if (CODE_HAS(code, 1, LOAD_SIGRETURN_NUMBER SYSTEM_CALL) ||
	    CODE_HAS(code, 0, LOAD_SIGRETURN_NUMBER SYSTEM_CALL) ||
	    CODE_HAS(code, -7, LOAD_SIGRETURN_NUMBER SYSTEM_CALL)) {
		signal_rule(out);
		return true;
	}
	if (is_outside_java_frame(code)) {
		unwind_rule_init(out, RSP, 8, RIP);
		unwind_rule_add_saved(out, RIP, -8);
		out->is_for_innermost = true;
		return true;
	}
	return x86_rule_from_code(&architecture_x86_64, code, out);
}

const struct architecture architecture_x86_64 = {
	.machine = EM_X86_64,
	.word_size = 8,
	.program_counter = RIP,
	.stack_pointer = RSP,
	.frame_pointer = RBP,
	.return_register = RIP,
	.sample_registers = sample_registers,
	.register_count = COUNT_OF(sample_registers),
	.rule_from_code = rule_from_code,
	.ends_call = x86_ends_call,
};

uint64_t x86_64_frame_size(struct binary *binary, uint64_t function_start)
{
	enum { PROLOGUE_BYTES = 96, CALL = 0xe8, FIRST_PUSH = 0x50, HIGH_REGISTER = 0x41 };
	uint8_t bytes[PROLOGUE_BYTES + sizeof(uint64_t)] = { 0 };
	struct code_window code = { { bytes, PROLOGUE_BYTES } };
	size_t length = PROLOGUE_BYTES;
	uint64_t size = 0;

	while (length && !binary_read(binary, function_start, length, bytes))
		length /= 2;
	for (;
	     (length = x86_instruction_length(bytes + code.position, PROLOGUE_BYTES - code.position, true)) &&
	     bytes[code.position] != CALL;
	     code.position += length) {
		const uint8_t *at = bytes + code.position;

		if (CODE_HAS(&code, 0, "\x48\x89\xe5")) /* mov %rsp,%rbp */
			size = 0;
		else if ((at[*at == HIGH_REGISTER] & ~7) == FIRST_PUSH)
			size += sizeof(uint64_t);
		else if (CODE_HAS(&code, 0, "\x48\x83\xec")) /* sub $BYTE,%rsp */
			return size + at[3];
		else if (CODE_HAS(&code, 0, "\x48\x83\xc4\x80")) /* add $-128,%rsp */
			return size + 128;
		else if (CODE_HAS(&code, 0, "\x48\x81\xec")) /* sub $WORD,%rsp */
			return size + (at[3] | at[4] << 8 | at[5] << 16 | (uint32_t)at[6] << 24);
	}
	return size;
}
