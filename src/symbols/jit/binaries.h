/* JIT code as binaries of a store. */
#pragma once

#include "symbols/binary_store.h"
#include "symbols/jit/dump.h"

/* For a BINARY_JIT_MAP's identity, which needs its `path` and `pid` too. */
extern const struct binary_supplier jit_map_supplier;

/* The dump must outlive every use of the binary. `name` is its recorded path. */
struct binary *jit_dump_binary(struct binary_store *store, struct jit_dump *dump, const char *name,
			       const struct file_facts *facts);

/* NULL for any other binary. binary_read gives a dump's machine code, and `machine` says which kind. */
struct jit_dump *jit_dump_of(struct binary *binary);

static inline bool jit_is_compiled_code(const struct binary *binary)
{
	return binary_kind(binary) == BINARY_JIT_MAP || binary_kind(binary) == BINARY_JIT_DUMP;
}
