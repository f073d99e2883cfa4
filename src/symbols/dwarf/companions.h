/* The other files that a binary's DWARF refers to: split units, and what dwz shares between binaries. */
#pragma once

#include "base/notes.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf/unit.h"

/* Set the first two and zero the rest. */
struct dwarf_companions {
	struct debug_search search;
	struct notes *notes;

	VECTOR(struct dwarf_file *) files; /* these own their images */
	struct dwarf_file *package;
	bool has_looked_for_package;
};

/* Sets the file's supplement, if it needs one and that is found. */
void dwarf_companions_add_supplement(struct dwarf_companions *companions, struct dwarf_file *file);

/* The prepared unit that has the entries of a skeleton, or NULL. */
struct dwarf_unit *dwarf_companions_find_split(struct dwarf_companions *companions,
					       struct dwarf_unit *skeleton);

void dwarf_companions_deinit(struct dwarf_companions *companions);

/* Returns NULL if the image has no supplement, or it is not found. The caller destroys the result. */
MUST_USE struct elf_image *dwarf_supplement_open(const struct debug_search *search,
						 const struct elf_image *image);
