/* What the files of src/symbols share. Nothing outside includes this. */
#pragma once

#include <stdatomic.h>

#include "base/hash_table.h"
#include "base/parallel.h"
#include "base/string_pool.h"
#include "symbols/debug_file.h"
#include "symbols/kernel/kallsyms_pieces.h"
#include "symbols/supplier.h"

/* A part of a binary that the first thread to need it loads. A part may need those listed before it. */
enum binary_part { PART_IMAGE, PART_GO_TABLE, PART_DEBUG_IMAGE, PART_SYMBOLS, PART_SOURCE, PART_COUNT };

struct binary {
	struct binary_store *store;
	struct binary_identity identity; /* its strings are the store's */
	struct build_id build_id; /* from the identity or the build-id table */
	bool is_identified_by_path; /* by a row that does not say which inode it means */
	uint32_t number;
	int32_t first_pid; /* of the first process that mapped it */
	const char *name, *short_name;

	struct {
		atomic_bool is_loaded;
		pthread_mutex_t lock;
	} parts[PART_COUNT];

	struct elf_image *image;
	enum binary_problem image_problem; /* why there is none */
	char *image_explanation;

	struct go_table *go_table;
	struct elf_image *debug_image;

	struct symbol_table table;
	struct elf_image *embedded_image; /* from .gnu_debugdata */
	void *supplier_state;
	enum binary_problem problem;
	char *explanation;
	uint64_t slide; /* of the kernel: an address in the run less the one in vmlinux */
	bool has_slide;
	const char *kallsyms_path; /* of the kernel, if its symbols came from one */
	struct kallsyms_pieces *pieces; /* of the kernel, if its symbols are there and not in `table` */
	struct kallsyms *kallsyms; /* of the kernel, if the modules' addresses in it are the run's */

	struct debug_info *debug_info;
	/* These two change under the lock of PART_SOURCE. */
	struct hash_table source_files, source_checksums;
};

/* A JIT's map or dump that has been read. */
struct located_file {
	char *name, *path;
	struct build_id id;
};

struct expected_row {
	const char *key, *path;
	struct build_id id;
	bool is_kernel;
};

struct binary_store {
	struct symbol_options options;
	struct recorded_system system;
	struct notes *notes;
	char *cache_folder;
	struct downloads *downloads;
	VECTOR(struct expected_row) foreseen; /* the rows that are fetched ahead */

	struct string_pool strings;
	VECTOR(struct binary *) binaries;
	struct hash_table by_identity;
	struct binary *_Atomic kernel; /* the host's */
	char *copied_list; /* these two are NULL without a kcore_dir: see kernel/copied_code.h */
	struct elf_image *copied_code;

	pthread_mutex_t running_list_lock;
	struct kallsyms *running_list; /* for modules that the kernel's list lacks, or NULL */

	pthread_mutex_t expected_lock;
	struct hash_table expected; /* rows of the build-id table, by the hash of their name */
	VECTOR(struct located_file) located; /* under the same lock */
};

struct binary *binary_create(struct binary_store *store, const struct binary_identity *identity);
void binary_destroy(struct binary *binary);
void binary_need(struct binary *binary, enum binary_part part);
bool binary_is_demangled(const struct binary *binary);

static inline bool binary_is_guest_kernel(const struct binary *binary)
{
	return binary->identity.kind == BINARY_KERNEL && text_starts_with(binary->identity.path, "[guest");
}

/* The image that the user has named for this kernel, or NULL. */
static inline const char *binary_given_vmlinux(const struct binary *kernel)
{
	const struct symbol_options *options = &kernel->store->options;

	return binary_is_guest_kernel(kernel) ? options->guest.vmlinux : options->vmlinux;
}

/*
 * Where a recording gives a file no id, an archive carries it under a stand-in, which is made from
 * its name and from what is peculiar to that recording. This gives the id or else the stand-in.
 */
struct build_id binary_cache_id(const struct binary *binary);

/* The same for a name in the build-id table. `is_stand_in` says that the table lacks it. */
struct build_id binary_store_cache_id(struct binary_store *store, const char *row_name, bool *is_stand_in);

/* Whether the process that now has this pid can be the one that was recorded. */
bool binary_store_process_runs(const struct binary_store *store, int32_t pid);

/* Asks debuginfod, in the background, for what the binaries of the build-id table will need. */
void binary_store_foresee_downloads(struct binary_store *store);

/* Each of these loads one part. */
void binary_load_image(struct binary *binary);
void binary_load_debug_image(struct binary *binary);
void binary_load_symbols(struct binary *binary);
void binary_load_source(struct binary *binary);

void binary_unload_source(struct binary *binary);
void binary_unload_source_text(struct binary *binary);

/* Both must live as long as the binary. */
void binary_note_source_checksum(struct binary *binary, const char *path, const uint8_t *checksum);
struct debug_search binary_debug_search(const struct binary *binary);

/* Sets why the symbols are missing or few. */
PRINTF_LIKE(3)
void binary_set_problem(struct binary *binary, enum binary_problem problem, const char *format, ...);

/* These fill and finish the table from kallsyms. For the kernel, failing sets the problem. */
void kernel_load_kallsyms(struct binary *kernel);
bool module_load_kallsyms(struct binary *module);
