/* JIT code as binaries of a store. */
#pragma once

#include "symbols/binary_store.h"
#include "symbols/jit/dump.h"

/*
 * Anonymous code, as the process's map names it. For memory that came with a fork, `inherited` is what it was in
 * the parent: that names whatever the process's own map does not. `birth` is as in a binary's identity.
 */
struct binary *jit_map_binary(struct binary_store *store, int32_t pid, uint64_t birth,
			      struct binary *inherited);

/* Whether the process has a map that may be used. */
bool jit_map_exists(struct binary_store *store, int32_t pid, uint64_t birth);

/* The dump must outlive every use of the binary. `name` is its recorded path. */
struct binary *jit_dump_binary(struct binary_store *store, struct jit_dump *dump, const char *name,
			       const struct file_facts *facts);

/* NULL for any other binary. binary_read gives a dump's machine code, and `machine` says which kind. */
struct jit_dump *jit_dump_of(struct binary *binary);

static inline bool jit_is_compiled_code(const struct binary *binary)
{
	return binary_kind(binary) == BINARY_JIT_MAP || binary_kind(binary) == BINARY_JIT_DUMP;
}
