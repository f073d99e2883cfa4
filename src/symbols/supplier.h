/* How code that is in no ELF file, such as a JIT's, gives a binary its symbols, bytes and lines. */
#pragma once

#include "symbols/binary_store.h"
#include "symbols/source.h"
#include "symbols/symbol_table.h"

/* Only `load` is required. The others are called after it, from any thread at once. */
struct binary_supplier {
	/*
	 * Called once, when symbols are first needed, with the identity's `supplier_argument`.
	 * It adds symbols to the table, which the store then sorts. An error becomes the binary's
	 * problem, so it should name the cause and the fix. `state` starts as the argument.
	 */
	struct error *(*load)(struct binary_store *store, const struct binary_identity *identity,
			      struct symbol_table *symbols, void **state);
	/* For symbols that are not all known at first. It takes the place of the table. */
	const struct symbol *(*find_symbol)(void *state, uint64_t offset);
	bool (*read)(void *state, uint64_t offset, size_t size, void *out);
	/* Fills in the inlined functions, innermost first, then the real one. Returns the count, or 0. */
	size_t (*find_source)(void *state, uint64_t offset, struct source_frame frames[SOURCE_MOST_FRAMES]);
	void (*unload)(void *state); /* only if `load` ran */
};
