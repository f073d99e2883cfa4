/* Finding the separate debug file of an ELF file. */
#pragma once

#include "symbols/elf/image.h"

struct debug_search {
	const char *root; /* --symfs, or "" */
	const char *cache_folder;
};

/*
 * Looks in the cache, in build-id folders, where .gnu_debuglink points and where distributions put
 * them. `path` is where the file was when it ran. Returns NULL, or an image for the caller to destroy.
 */
MUST_USE struct elf_image *debug_file_find(const struct debug_search *search, const struct elf_image *image,
					   const char *path);

/* The same by an id alone, such as that of a file which dwz made. */
MUST_USE struct elf_image *debug_file_find_by_id(const struct debug_search *search,
						 const struct build_id *id);

bool elf_image_has_dwarf(const struct elf_image *image);
