/*
 * Keeps files safe from being deleted or overwritten until it is known whether samples need them, and
 * then copies them into the build-id cache. It works on threads of its own, so the rings are read meanwhile.
 */
#pragma once

#include "base/notes.h"
#include "perfdata/held_files.h"
#include "symbols/cache/build_id_cache.h"

struct copier;
struct guarded_file;

/* A file is among `held` until it is in the cache. Without `fills_cache` it stays there. Failures become notes. */
struct copier *copier_create(const char *cache_folder, struct held_files *held, bool fills_cache,
			     struct notes *notes);

/* Waits for the copies. Takes NULL. */
void copier_destroy(struct copier *copier);

/*
 * Takes over the descriptor. Pass the result to one of the next two in the end. It is NULL if
 * descriptors are too scarce to hold the file, which is then kept at once.
 */
struct guarded_file *copier_guard(struct copier *copier, const char *name, const struct build_id *id,
				  enum cached_file kind, int descriptor);

/* These two take NULL. */
void copier_keep(struct copier *copier, struct guarded_file *file);
void copier_let_go(struct copier *copier, struct guarded_file *file);

/* Keeps a file at once, and takes over the descriptor. */
void copier_add_file(struct copier *copier, const char *name, const struct build_id *id,
		     enum cached_file kind, int descriptor);

void copier_add_kallsyms(struct copier *copier, const struct build_id *id);
