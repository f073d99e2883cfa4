/*
 * Inlined functions and source lines from a binary's DWARF. A unit is read when an address first
 * falls in it, and a function's inlined calls when one first falls in that. Any thread may
 * look addresses up.
 */
#pragma once

#include "symbols/dwarf/companions.h"
#include "symbols/source.h"

/* The image, the notes and the search's strings must outlive it. */
struct debug_info *debug_info_create(struct elf_image *image, const struct debug_search *search,
				     bool demangle, unsigned jobs, struct notes *notes);
void debug_info_destroy(struct debug_info *info);

/* As binary_find_source, or without `with_lines` as binary_find_inlines. */
size_t debug_info_find(struct debug_info *info, uint64_t address, bool with_lines,
		       struct source_frame frames[SOURCE_MOST_FRAMES]);

/* False if the data is large, and `is_wanted` holds for none of the folders of its sources. */
bool debug_info_may_have_folder(struct debug_info *info, bool (*is_wanted)(const char *path));

/* The other files that have been opened for the addresses so far. */
const struct dwarf_companions *debug_info_companions(const struct debug_info *info);
