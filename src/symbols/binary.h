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

#include "base/buffer.h"
#include "base/build_id.h"

struct binary;
struct elf_image;

enum binary_kind {
	BINARY_FILE,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KERNEL_SYMBOL, /* a BPF program or trampoline: one symbol, from a KSYMBOL record */
	BINARY_VDSO,
	BINARY_JIT_MAP, /* anonymous executable memory, named by /tmp/perf-PID.map */
	BINARY_MEMORY, /* heap, stack or other anonymous memory: no symbols */
	BINARY_JIT_DUMP, /* code in a jitdump; its offsets are those in that file */
	BINARY_INTERPRETED, /* a source file, such as Python's; an offset stands for a function and a line */
};

struct symbol {
	uint64_t start, end; /* offsets; `end` is beyond the last byte */
	union {
		const char *raw_name; /* as in the file */
		struct {
			uint32_t offset, aliases;
		} unread; /* private: see symbol_table.h */
	};
	uint8_t binding; /* STB_ */
	bool is_code;
	_Atomic bool is_unread; /* private */
	uint32_t distance_to_outer; /* private: back to an earlier symbol that reaches beyond `start` */
	const char *_Atomic shown_name; /* private: use symbol_name */
};

enum binary_kind binary_kind(const struct binary *binary);

/* Counts from 0 in the order in which the store first saw each, whatever the number of threads. */
uint32_t binary_number(const struct binary *binary);

/* The name as `perf script` prints it: usually the recorded path. */
const char *binary_name(struct binary *binary);

/* The same, but the kernel and its modules are named by their files where those are known. */
const char *binary_file_name(struct binary *binary);

/* The name as `perf report` prints it, such as "libc.so.6" or "[ext4]". */
const char *binary_short_name(struct binary *binary);

/* The build-id that the recording gives it. */
const struct build_id *binary_build_id(const struct binary *binary);

/* The symbol that covers the offset, or NULL. */
const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset);

/* Demangled on first use, if the store's options ask for that. */
const char *symbol_name(struct binary *binary, const struct symbol *symbol);

/* All symbols, in order of `start`, without aliases. */
const struct symbol *binary_symbols(struct binary *binary, size_t *count);

/* The next symbol after `previous` (NULL: the first) with that raw or shown name. Takes linear time. */
const struct symbol *binary_find_symbol_named(struct binary *binary, const char *name,
					      const struct symbol *previous);

/* The ELF file that was mapped, or NULL if no file can be shown to be that one. */
struct elf_image *binary_image(struct binary *binary);

/* Its separate debug file, or NULL. It has the same addresses, but other offsets and no code. */
struct elf_image *binary_debug_image(struct binary *binary);

/* The file that its names or its contents have been taken from so far, or NULL. Loads nothing. */
const char *binary_file_used(const struct binary *binary);

/* Between offsets and the addresses that the ELF and DWARF data use. They fail without a file. */
MUST_USE bool binary_offset_to_address(struct binary *binary, uint64_t offset, uint64_t *address);
MUST_USE bool binary_address_to_offset(struct binary *binary, uint64_t address, uint64_t *offset);

/* Copies machine code or other contents from an offset. */
MUST_USE bool binary_read(struct binary *binary, uint64_t offset, size_t size, void *out);

enum binary_problem {
	BINARY_IS_FINE,
	BINARY_IS_STRIPPED, /* it has exported symbols at most */
	BINARY_IS_MISSING,
	BINARY_IS_UNREADABLE, /* no permission, or not ELF */
	BINARY_HAS_CHANGED, /* the file at its path is not the one that was recorded */
	BINARY_ADDRESSES_ARE_HIDDEN, /* by kernel.kptr_restrict */
	BINARY_IS_AMBIGUOUS, /* a JIT's map gives some addresses more than one name */
};

/* Why it has no symbols, or few. Loads them. */
enum binary_problem binary_problem(struct binary *binary);

/* Appends "CAUSE; FIX", without the binary's name. Appends nothing if it is fine. */
void binary_explain_problem(struct binary *binary, struct buffer *out);
