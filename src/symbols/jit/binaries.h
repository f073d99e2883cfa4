/* JIT code as binaries of a store. */
#pragma once

#include "symbols/binary_store.h"
#include "symbols/jit/dump.h"

/* For a BINARY_JIT_MAP's identity, which needs its `path` and `pid` too. */
extern const struct binary_supplier jit_map_supplier;

/*
 * Where to read the jitdump that a process mapped: the cache's copy, the file as that process sees it if it
 * still runs, or its path. NULL if only another run's file is left. The caller frees the result.
 */
MUST_USE char *jit_dump_locate(struct binary_store *store, const struct binary_identity *mapped);

/* The dump must outlive every use of the binary. `name` is its recorded path. */
struct binary *jit_dump_binary(struct binary_store *store, struct jit_dump *dump, const char *name);

/* NULL for any other binary. binary_read gives a dump's machine code, and `machine` says which kind. */
struct jit_dump *jit_dump_of(struct binary *binary);

static inline bool jit_is_compiled_code(const struct binary *binary)
{
	return binary_kind(binary) == BINARY_JIT_MAP || binary_kind(binary) == BINARY_JIT_DUMP;
}

/* The name of the build-id table's row for a copy of a process's map. The caller frees it. */
MUST_USE char *jit_map_row_name(int32_t pid);
