/* Finding the separate debug file of an ELF file. Each search gives NULL, or an image to destroy. */
#pragma once

#include "symbols/elf/image.h"

struct debug_search {
	const char *root; /* --symfs, or "" */
	const char *cache_folder;
	const char *binary_path; /* where the binary was when it ran */
};

/* Looks in the cache, in build-id folders, where .gnu_debuglink points and where distributions put them. */
MUST_USE struct elf_image *debug_file_find(const struct debug_search *search, const struct elf_image *image);

/* Looks in the first two only. */
MUST_USE struct elf_image *debug_file_find_by_id(const struct debug_search *search,
						 const struct build_id *id);

/* Asks debuginfod. */
MUST_USE struct elf_image *debug_file_fetch(const struct build_id *id);

bool elf_image_has_dwarf(const struct elf_image *image);

/* The path up to and with its last slash. The caller frees it. */
MUST_USE char *path_folder(const char *path);
