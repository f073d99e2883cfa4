/* All the binaries of one recording, and the rules for finding their files. */
#pragma once

#include "base/notes.h"
#include "symbols/binary.h"

/* From the command line. A string that was not given is NULL. */
struct symbol_options {
	const char *symfs, *kallsyms, *vmlinux;
	const char *cache_folder; /* default: ~/.debug, under symfs if that is given */
	bool demangle, demangle_kernel;
	bool force; /* use files of other users */
};

/* From the recording's header. A string that was not recorded is NULL. */
struct recorded_system {
	const char *hostname, *os_release;
	unsigned machine; /* EM_ */
};

/* What a recording says about a binary when it is mapped. */
struct binary_identity {
	enum binary_kind kind;
	const char *path; /* as recorded; "/tmp/perf-PID.map" for a JIT map; a kernel symbol's name */
	struct build_id build_id; /* from the MMAP2 record, if it has one */
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	int32_t pid; /* of the process that mapped it */
	uint64_t start, length; /* the mapping, for the kernel, modules, kernel symbols and the vDSO */
	/* For the kernel: a symbol such as "_text" and its address in the run, or NULL. */
	const char *reference_symbol;
	uint64_t reference_address;
};

/* Copies the two structures, but not their strings, which must outlive the store. */
struct binary_store *binary_store_create(const struct symbol_options *options,
					 const struct recorded_system *system, struct notes *notes);
void binary_store_destroy(struct binary_store *store);

/*
 * The next two are called by one thread at a time, while others use the binaries. Neither opens a
 * file: a recording maps many binaries in which no sample ever falls.
 */

/* Notes a row of the recording's build-id table, for binaries that are got afterwards. */
void binary_store_expect(struct binary_store *store, const char *path, const struct build_id *id,
			 bool is_kernel);

/* Returns the same binary for the same identity. */
struct binary *binary_store_get(struct binary_store *store, const struct binary_identity *identity);
