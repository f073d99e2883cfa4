/*
 * Resolved addresses and stacks.
 *
 * Each worker resolves an address once, and hands out the same object afterwards. It does the same for a
 * raw stack that comes again: in real programs, most never do.
 * The objects are valid as long as the item that carries them, or the output that `commit_output` gets:
 * caches are bounded and start over when full. Binaries, symbols and names live as long as the replay, so key
 * lasting tables on those.
 *
 * `memo` belongs to the consumer, and starts as NULL. It is the place for what the consumer derives
 * from a frame or stack (its text, its counter, its node in a tree), so that it does that once. Set
 * it either in `work` or in `commit`, never in both. Nothing frees it: let it point into the
 * consumer's own tables, or into the item's `cache_arena` for a frame, and into a stack's own `arena`.
 */
#pragma once

#include "replay/address_space.h"

struct frame {
	uint64_t address; /* at run time */
	uint64_t offset; /* in the binary; the address if it is not mapped */
	uint64_t source_offset; /* `offset`; one less for a return address whose inlines are shown */
	const struct mapping *mapping; /* or NULL */
	struct binary *binary; /* or NULL */
	const char *name; /* of the symbol or the inlined function, or NULL */
	/* A walk over a stack reads little but the rest. */
	const struct symbol *symbol; /* or NULL */
	uint8_t cpu_mode; /* PERF_RECORD_MISC_KERNEL and so on */
	bool is_inlined; /* `name` was inlined into the next frame; `symbol` is the real function */
	uint8_t inline_depth; /* its place in what binary_find_source gives for `source_offset` */
	bool always_expands : 1; /* private: its inlined calls are shown in any kind of stack */
	bool is_whole_function : 1; /* private: see SHARES_FUNCTIONS */
	bool is_nameless_in_file : 1; /* private */
	uint8_t frame_pointer_use[2]; /* private: of the code here, and of the call before it */
	uint8_t role; /* private: whether it is code, and whether threads start there */
	uint8_t naming; /* private: whether its name is missed */
	void *memo;
};

struct stack {
	void *memo;
	struct arena *arena; /* for `work` only; lives as long as the stack */
	uint32_t count;
	struct frame *frames[]; /* the innermost first */
};
