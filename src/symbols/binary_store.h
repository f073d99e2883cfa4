/* All the binaries of one recording, and the rules for finding their files. */
#pragma once

#include "base/notes.h"
#include "perfdata/file_facts.h"
#include "symbols/binary.h"
#include "symbols/debuginfod.h"
#include "symbols/kernel/guest_files.h"

struct binary_supplier;

/* From the command line. A string that was not given is NULL. */
struct symbol_options {
	const char *symfs, *kallsyms, *vmlinux;
	const char *cache_folder; /* default: ~/.debug, under symfs if that is given */
	const struct string_list *search_folders; /* where else a binary may be, by its base name */
	bool demangle, demangle_kernel;
	bool force; /* use JIT maps and source files that may not be the run's */
	download_display *show_downloads; /* or NULL */
	unsigned jobs; /* the threads that loading a binary may use; 0 is 1 */
	struct guest_files guest;
	bool ignores_vmlinux;
};

/* From the recording's header. A string that was not recorded is NULL. */
struct recorded_system {
	const char *hostname, *os_release;
	unsigned machine; /* EM_ */
	/* These three are times of day in nanoseconds, or 0. */
	uint64_t start_time; /* no later than the start of the run */
	uint64_t end_time; /* when the recording was last written */
	uint64_t clock_zero; /* when the records' clock was at 0 */
	uint32_t owner; /* of the recording's file */
	bool is_in_progress; /* its recorder would lose records if we waited for the network */
	struct held_files *held; /* or NULL */
	uint64_t nanoseconds; /* from the first sample to the last, or 0 */
	uint64_t first_sample_time, first_event_id; /* or 0; with the host they tell recordings apart */
};

/* When a process began: one of these, or the time of its fork by the records' clock. */
enum process_birth { BORN_BEFORE_RECORDING, BORN_DURING_RECORDING };

/* What a recording says about a binary when it is mapped. */
struct binary_identity {
	enum binary_kind kind;
	const char *path; /* as recorded; "/tmp/perf-PID.map" for a JIT map; a kernel symbol's name */
	struct build_id build_id; /* from the MMAP2 record, if it has one */
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	struct file_facts facts;
	int32_t pid; /* of the process that mapped it */
	uint64_t birth; /* for a JIT map: see enum process_birth */
	uint64_t start, length; /* the mapping, for the kernel, modules, kernel symbols and the vDSO */
	/* For the kernel: a symbol such as "_text" and its address in the run, or NULL. */
	const char *reference_symbol;
	uint64_t reference_address;
	/* For code that is in no ELF file: see supplier.h. Both count as part of the identity. */
	const struct binary_supplier *supplier;
	void *supplier_argument;
};

/* Copies the two structures, but not their strings, which must outlive the store. */
struct binary_store *binary_store_create(const struct symbol_options *options,
					 const struct recorded_system *system, struct notes *notes);
void binary_store_destroy(struct binary_store *store);
/* The part of that which a process must not end without. */
void binary_store_end_downloads(struct binary_store *store);

/*
 * The next two are called by one thread at a time, while others use the binaries. Neither opens a
 * file: a recording maps many binaries in which no sample ever falls.
 */

/* Notes a row of the recording's build-id table, for binaries that are got afterwards. */
void binary_store_expect(struct binary_store *store, const char *path, const struct build_id *id,
			 bool is_kernel);

/* Returns the same binary for the same identity. */
struct binary *binary_store_get(struct binary_store *store, const struct binary_identity *identity);

/* For the thread that calls binary_store_get, or once that has stopped. */
size_t binary_store_count(const struct binary_store *store);
struct binary *binary_store_at(const struct binary_store *store, size_t number);

const struct symbol_options *binary_store_options(const struct binary_store *store);
struct notes *binary_store_notes(const struct binary_store *store);

/* Whether the recording may come from this machine and kernel release, and --symfs was not given. */
bool binary_store_is_local(const struct binary_store *store);
