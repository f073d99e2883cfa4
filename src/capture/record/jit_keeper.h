/* Keeps copies of the maps and dumps that JITs write, also in other namespaces. A zeroed keeper is empty. */
#pragma once

#include "base/buffer.h"
#include "base/hash_table.h"
#include "base/notes.h"
#include "base/vector.h"
#include "perfdata/side_band.h"

struct jit_file {
	char *row_name; /* in the build-id table */
	char *path; /* in `folder`, for a map */
	int descriptor, folder; /* a dump has the first, and a map the second; AT_FDCWD and -1 hold nothing */
	int64_t start_seconds; /* of a map's process, or 0 */
};

struct jit_keeper {
	VECTOR(struct jit_file) files;
	struct hash_table pids; /* a set: those whose map is among the files */
	unsigned open_count;
};

/* Call it at once for each mapping: after a process has ended, there is no way into its namespace. */
void jit_keeper_note_mapping(struct jit_keeper *keeper, const struct mmap_record *mapping);

/* Copies the files as they are now, and appends their rows of the build-id table. */
void jit_keeper_save(const struct jit_keeper *keeper, const char *cache_folder, struct notes *notes,
		     struct buffer *rows);

void jit_keeper_deinit(struct jit_keeper *keeper);
