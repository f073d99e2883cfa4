/* Finding the separate debug file of an ELF file. Each search gives NULL, or an image to destroy. */
#pragma once

#include "symbols/elf/image.h"

struct debug_search {
	const char *root; /* --symfs, or "" */
	const char *cache_folder; /* debug_file_find takes NULL */
	const char *binary_path; /* where the binary was when it ran */

	/* The rest may be zero. */
	struct build_id cache_id; /* of the binary, which need not have a build-id */
	uint64_t run_time; /* a time of day in nanoseconds at which the binary was in use */
	struct held_files *held;
	struct downloads *downloads;
};

/* Looks in the cache, in build-id folders, where .gnu_debuglink points and where distributions put them. */
MUST_USE struct elf_image *debug_file_find(const struct debug_search *search, const struct elf_image *image);

/* Looks in the first two only. */
MUST_USE struct elf_image *debug_file_find_by_id(const struct debug_search *search,
						 const struct build_id *id);

/* Asks debuginfod. */
MUST_USE struct elf_image *debug_file_fetch(const struct debug_search *search, const struct build_id *id);

/* Whether the two have their code in the same places, as a binary and its debug file do. */
bool debug_file_fits(const struct elf_image *debug, const struct elf_image *image);

bool elf_image_has_dwarf(const struct elf_image *image);

/* The path up to and with its last slash. The caller frees it. */
MUST_USE char *path_folder(const char *path);
