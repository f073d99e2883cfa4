/* The unwind tables of a store's binaries, each read on first use. Any thread may use them. */
#pragma once

#include "symbols/binary.h"
#include "unwind/architecture.h"

/* Destroy the tables before the binaries' store. */
struct unwind_tables *unwind_tables_create(void);
void unwind_tables_destroy(struct unwind_tables *tables);

/* The rule for an offset. Its expressions live as long as the binary. */
void unwind_tables_rule(struct unwind_tables *tables, const struct architecture *architecture,
			struct binary *binary, uint64_t offset, struct unwind_rule *out);

/* The offset at which the function round `offset` starts, going by the tables alone. */
MUST_USE bool unwind_tables_function_start(struct unwind_tables *tables, struct binary *binary,
					   uint64_t offset, uint64_t *start);

/* The size of the function, or of the part of one, that starts just at `offset`. Otherwise 0. */
uint64_t unwind_tables_size_from(struct unwind_tables *tables, struct binary *binary, uint64_t offset);

enum frame_pointer_use {
	FRAME_POINTER_UNKNOWN,
	FRAME_POINTER_KEPT,
	FRAME_POINTER_NO_FRAME, /* a small leaf, or a prologue or epilogue */
	FRAME_POINTER_OMITTED,
};

enum frame_pointer_use unwind_tables_frame_pointer_use(struct unwind_tables *tables, struct binary *binary,
						       uint64_t offset);

/*
 * Whether the code calls `main` or a thread's function. Frame pointers lead that far at most. An
 * unnamed function of the C or C++ library counts, so ask this of a stack's outermost frame only.
 */
bool unwind_is_start_routine(struct binary *binary, uint64_t offset);
