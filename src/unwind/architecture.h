/* All that unwinding needs to know about one processor. Each has its own file. */
#pragma once

#include "unwind/rule.h"

/* The machine code round an address, as far as it can be had. */
struct code_window {
	struct span bytes;
	size_t position; /* of the address */
};

/* Whether these bytes lie at that distance from the address. */
bool code_window_has(const struct code_window *code, int distance, const char *bytes, size_t size);
#define CODE_HAS(code, distance, literal) code_window_has(code, distance, literal, sizeof(literal) - 1)

/* How a frame leads to its caller's without tables. A record is the caller's frame pointer and a return address. */
enum frame_links {
	LINKS_AT_POINTER, /* the frame pointer is at a record */
	LINKS_BELOW_POINTER, /* it is the CFA, with the record just below */
	LINKS_BACK_CHAIN, /* the stack pointer is at the caller's, whose frame has the return address */
};

struct binary;

struct architecture {
	unsigned machine; /* EM_ */
	uint8_t word_size;
	/* DWARF numbers */
	uint8_t program_counter, stack_pointer, frame_pointer, return_register;

	/* By DWARF number, the PERF_REG_ number. */
	const uint8_t *sample_registers;
	uint8_t register_count;

	/* NULL if a table's columns are the numbers above. A column of no use gives UNWIND_REGISTER_LIMIT. */
	uint64_t (*register_of_column)(uint64_t column);

	bool has_link_register; /* a call leaves the return address in a register */
	enum frame_links frame_links;

	/* The widths that addresses may have, widest first, where return addresses are signed above that. */
	const uint8_t *address_bits;
	uint8_t address_bits_count;

	/* For an address that no table covers: recognises signal returns, prologues and epilogues. */
	bool (*rule_from_code)(const struct code_window *code, struct unwind_rule *out);
	/* Whether a call may end with the byte at the address. NULL where fibers start with a real call. */
	bool (*ends_call)(const struct code_window *code);
	/* Unless it is NULL: the two bytes with which assemblers align code that is run. */
	const char *padding;
	/* Unless it is NULL: puts right a table's rule that returns through another register than the usual one. */
	void (*mend_unusual_return)(const struct code_window *code, struct unwind_rule *rule);
	/* Failing a rule from code, and unless it is NULL: works the rule out from the whole function. */
	bool (*rule_by_tracing)(struct binary *binary, uint64_t offset, struct unwind_rule *out);
};

extern const struct architecture architecture_x86_64, architecture_i386, architecture_arm64,
	architecture_ppc64, architecture_riscv64;

/* A record may lie anywhere in its frame, so following one does not tell the caller's stack pointer. */
static inline bool architecture_has_loose_records(const struct architecture *architecture)
{
	return architecture->has_link_register && architecture->frame_links == LINKS_AT_POINTER;
}

/* For a process on that machine, or NULL. `abi` is a PERF_SAMPLE_REGS_ABI_ value. */
const struct architecture *architecture_find(unsigned machine, uint64_t abi);

/* Whether the rule shows a frame record, the caller's frame pointer below the return address, and where. */
bool architecture_frame_record(const struct architecture *architecture, const struct unwind_rule *rule,
			       int32_t *cfa_offset);

/* Whether a walk of frame pointers would find the caller of a function with this rule. */
bool architecture_keeps_frame_pointer(const struct architecture *architecture,
				      const struct unwind_rule *rule);

/* For a function of x86-64 that keeps a frame pointer: how far its prologue moves the stack pointer below that. */
uint64_t x86_64_frame_size(struct binary *binary, uint64_t function_start);

/* What x86-64 and i386 share: the instructions round a frame record. */
bool x86_rule_from_code(const struct architecture *architecture, const struct code_window *code,
			struct unwind_rule *out);
bool x86_ends_call(const struct code_window *code);
