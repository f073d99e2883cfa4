/* Looking after the cache: what is in it, and adding and removing files by their paths. */
#pragma once

#include "base/build_id.h"
#include "base/vector.h"

struct cache_entry {
	struct build_id id;
	char *name; /* the path that it was added under, or such as "[vdso]" */
	uint64_t bytes;
	uint64_t last_use; /* by a recorder or a reader: a time of day in nanoseconds */
};

/* Zeroed, it is empty. */
struct cache_entries {
	VECTOR(struct cache_entry) all;
};

/* Lists the entries that hold a file, in order of id. A folder that does not exist has none. */
MUST_USE struct error *cache_entries_read(struct cache_entries *entries, const char *folder);
void cache_entries_deinit(struct cache_entries *entries);

/* Whether the cache has something that names the symbols of that id. */
bool cache_has_symbols(const char *folder, const struct build_id *id);

/* Removes an entry and its link; it is an error if there is none. Nothing outside the folder is touched. */
MUST_USE struct error *cache_remove(const char *folder, const struct build_id *id);

/*
 * Adds an ELF file and the debug file that is found for it, or a debug file alone, and gives its id.
 * `root` goes before the path, such as /proc/PID/root.
 */
MUST_USE struct error *cache_add_file(const char *folder, const char *root, const char *path, bool replace,
				      struct build_id *id);
