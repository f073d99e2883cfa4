/*
 * A binary is anything that code was mapped from: an ELF file, the kernel, a module, the vDSO, a
 * JIT's map. Its symbols load on first use. Everything here may be called from any thread, and
 * what it returns lives as long as the binary's store.
 *
 * Places in a binary are "offsets": the file offset for ELF files and the vDSO, the distance from
 * the load address for modules and single kernel symbols, and the address itself at run time for
 * the kernel and for JIT maps.
 */
#pragma once

#include "base/build_id.h"

struct binary;

enum binary_kind {
	BINARY_FILE,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KERNEL_SYMBOL, /* a BPF program or trampoline: one symbol, from a KSYMBOL record */
	BINARY_VDSO,
	BINARY_JIT_MAP, /* anonymous executable memory, named by /tmp/perf-PID.map */
	BINARY_MEMORY, /* heap, stack or other anonymous memory: no symbols */
};

struct symbol {
	uint64_t start, end; /* offsets; `end` is beyond the last byte */
	const char *raw_name; /* as in the file */
	uint8_t binding; /* STB_ */
	const char *_Atomic shown_name; /* private: use symbol_name */
};

enum binary_kind binary_kind(const struct binary *binary);

/* Counts from 0 in the order in which the store first saw each, whatever the number of threads. */
uint32_t binary_number(const struct binary *binary);

/* The name as `perf script` prints it: usually the recorded path. */
const char *binary_name(struct binary *binary);

/* The name as `perf report` prints it, such as "libc.so.6" or "[ext4]". */
const char *binary_short_name(struct binary *binary);

/* The build-id that the recording gives it. */
const struct build_id *binary_build_id(const struct binary *binary);

/* The symbol that covers the offset, or NULL. */
const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset);

/* Demangled on first use, if the store's options ask for that. */
const char *symbol_name(struct binary *binary, const struct symbol *symbol);
