/* The other files that a binary's DWARF refers to: split units, and what dwz shares between binaries. */
#pragma once

#include "base/notes.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf/unit.h"

struct dwarf_companion {
	struct dwarf_file *file; /* it owns its image */
	char *cached_name; /* of a single split unit that was used, or NULL */
	struct build_id supplement_id; /* if it is the supplement */
};

/* Set the first three and zero the rest. */
struct dwarf_companions {
	struct debug_search search;
	struct notes *notes;
	unsigned jobs;

	VECTOR(struct dwarf_companion) files;
	struct dwarf_file *package;
	bool has_looked_for_package;
};

/* Sets the file's supplement, if it needs one and that is found. */
void dwarf_companions_add_supplement(struct dwarf_companions *companions, struct dwarf_file *file);

/* The prepared unit that has the entries of a skeleton, or NULL. */
struct dwarf_unit *dwarf_companions_find_split(struct dwarf_companions *companions,
					       struct dwarf_unit *skeleton);

void dwarf_companions_deinit(struct dwarf_companions *companions);
