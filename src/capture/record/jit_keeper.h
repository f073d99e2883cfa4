/* Keeps copies of the maps and dumps that JITs write, also in other namespaces. */
#pragma once

#include "capture/record/copier.h"
#include "capture/record/plan.h"
#include "perfdata/side_band.h"

struct jit_keeper {
	const struct plan *plan;
	struct copier *copier;
	uint64_t start_time; /* of day */
	VECTOR(struct jit_file *) files;
	struct hash_table by_name, maps; /* the first by the hash of a row's name, the second by pid */
	unsigned open_count;
};

/* Without a copier it only identifies the maps. */
void jit_keeper_init(struct jit_keeper *keeper, const struct plan *plan, struct copier *copier);
void jit_keeper_deinit(struct jit_keeper *keeper);

/* Call it at once for each mapping: after a process has ended, there is no way into its namespace. */
void jit_keeper_note_mapping(struct jit_keeper *keeper, const struct mmap_record *mapping, uint64_t time);
void jit_keeper_note_fork(struct jit_keeper *keeper, const struct task_record *task);

/* Copies the files as they are now, and appends their rows of the build-id table. */
void jit_keeper_save(const struct jit_keeper *keeper, struct buffer *rows);
