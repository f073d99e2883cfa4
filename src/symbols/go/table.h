/*
 * The table by which a Go program walks and names its own stacks (.gopclntab, from Go 1.18 on). No
 * stripping removes it. It is read in place and without locks. Damaged entries are as good as absent.
 */
#pragma once

#include "base/bytes.h"
#include "symbols/source.h"

struct go_table {
	struct span names, unit_files, files, values, functions;
	uint64_t function_count;
	uint8_t address_size, instruction_size;
	bool swap;
	bool is_from_1_20; /* functions and inlined calls have another layout from then on */

	/* The runtime's description of the module knows these two. */
	uint64_t text; /* the address from which functions count; older tables have it too */
	struct span function_data; /* from go:func.* on; without it, no call is inlined */
};

struct go_function {
	uint64_t start, end; /* addresses; the padding after it is included */
	const char *name;
	bool is_root; /* of a stack */
	bool sets_stack_pointer; /* to something that the table cannot describe */
	struct span record; /* private */
};

/* Fails unless the bytes start with a table of a known version. They must outlive it. */
MUST_USE bool go_table_init(struct go_table *table, struct span bytes, bool swap);

MUST_USE bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *out);
MUST_USE bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *out);

/* How far the stack pointer lies below its value at the entry. Fails in the padding. */
MUST_USE bool go_function_frame_size(const struct go_table *table, const struct go_function *function,
				     uint64_t address, int32_t *out);

/* As binary_find_source. */
size_t go_table_find_source(const struct go_table *table, uint64_t address,
			    struct source_frame frames[SOURCE_MOST_FRAMES]);
