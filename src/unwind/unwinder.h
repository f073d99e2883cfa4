/*
 * Turns a sample's user registers and copied stack into return addresses. It knows nothing of
 * address spaces: a callback says what lies at an address.
 */
#pragma once

#include "perfdata/sample.h"
#include "perfdata/stack_end.h"
#include "unwind/machine_state.h"
#include "unwind/tables.h"

struct code_place {
	struct binary *binary; /* NULL for code of which nothing is known */
	uint64_t offset;
};

/* The code of one process at one moment. */
struct code_map {
	/* Returns false unless the address lies in executable memory. */
	bool (*locate)(void *context, uint64_t address, struct code_place *out);
	void *context;
	uint64_t id; /* maps with the same id give the same answers, which are cached */
};

/* What was found out about one frame on the way. */
struct frame_state {
	struct code_place place;
	uint64_t stack_pointer;
	bool is_exact; /* it was interrupted there; otherwise only the registers that calls preserve are its own */
	struct register_set registers;
};

struct unwind_request {
	const struct event *event;
	const struct sample *sample;
	struct code_map code;
	/*
	 * The kernel's own walk of the user frame pointers, starting with the ip, if there is one. It
	 * continues a stack beyond the copy.
	 */
	const unaligned_u64 *chain;
	uint32_t chain_count;
	/*
	 * Gives callers as a call chain stores them: the return address, unless that is in the next
	 * function. Otherwise as perf prints unwound stacks: one less, which lies within the call. An
	 * interrupted frame is always exact.
	 */
	bool as_call_chain;
	bool has_only_pointers; /* of the registers, only the ip and the stack pointer are known */
	struct frame_state *states; /* optional: room for one for each address */
};

struct unwind_result {
	uint32_t count;
	uint32_t state_count; /* frames beyond the copy have no state */
	enum stack_end end;
	bool starts_interpreted; /* the first address stands for what an interpreter ran, and is not the ip */
	struct binary *last_binary; /* of the outermost frame, or NULL */
	uint64_t first_stack_pointer;
	uint64_t last_stack_pointer; /* of the outermost frame, or 0 */
};

/* One thread's cache of rules, of bounded size. `machine` is the recorded system's EM_ number. */
struct unwinder *unwinder_create(struct unwind_tables *tables, unsigned machine, bool is_foreign_order);
void unwinder_destroy(struct unwinder *unwinder);

/* Stores up to `most` addresses, the innermost first. */
struct unwind_result unwinder_run(struct unwinder *unwinder, const struct unwind_request *request,
				  uint64_t *addresses, uint32_t most);

/*
 * Where calls use a link register, a walk of frame pointers misses the caller of a function that has
 * not saved it. Gives that caller's return address, if the sample has the register and the chain.
 */
bool unwinder_leaf_caller(struct unwinder *unwinder, const struct unwind_request *request, uint64_t *out);

/*
 * On POWER and RISC-V the kernel puts the link register after the ip, whether it holds the caller or not.
 * On POWER the next entry is stale if the function has a frame and has not saved the register there.
 */
bool unwinder_chains_have_false_entries(unsigned machine);
/* On such a machine, the index of the false entry in the request's chain, or 0. */
uint32_t unwinder_false_entry(struct unwinder *unwinder, const struct unwind_request *request);

/* The PERF_REG_ bits that a recorder must ask for, or 0 if we cannot unwind that machine. */
uint64_t unwinder_register_mask(unsigned machine);
