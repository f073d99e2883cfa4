/* The kernel's symbol list, as in /proc/kallsyms: "ADDRESS TYPE NAME", and a module's "\t[NAME]". */
#pragma once

#include "symbols/symbol_table.h"

enum { KALLSYMS_MOST_BYTES = 256 << 20 };

struct kallsyms_module {
	const char *name; /* with its brackets */
	struct symbol_table table; /* in the file's order, without sizes */
};

struct kallsyms {
	struct symbol_table core; /* in the file's order, without sizes; it holds all names */
	VECTOR(struct kallsyms_module) modules;
	uint64_t reference_address; /* or 0 */
	const char *path; /* among the names too */
};

/* Fills a zeroed list. `reference` is a symbol whose address to note, or NULL. */
MUST_USE struct error *kallsyms_read(struct kallsyms *list, const char *path, const char *reference);
void kallsyms_deinit(struct kallsyms *list);

/* Adds the lines in a part of an open list. Returns their text, with NULs for line ends, or NULL. */
const char *kallsyms_read_part(struct kallsyms *list, int descriptor, size_t offset, size_t size,
			       const char *reference);

/* Gives the symbols their sizes, adds the distance to them, and makes the table ready for look-ups. */
void kallsyms_finish_table(struct symbol_table *table, uint64_t distance);

/* False if it cannot be read, or if kernel.kptr_restrict made its addresses zeros. Reads little. */
bool kallsyms_shows_addresses(const char *path);
