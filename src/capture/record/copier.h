/* Copies files into the build-id cache on threads of its own, so that the rings are read meanwhile. */
#pragma once

#include "base/build_id.h"
#include "base/notes.h"

struct copier;

/* Failures become notes. */
struct copier *copier_create(const char *cache_folder, struct notes *notes);

/* Waits for the copies. Takes NULL. */
void copier_destroy(struct copier *copier);

/* Takes over the descriptor. With `waits`, the copy is there when this returns. */
void copier_add_file(struct copier *copier, const char *name, const struct build_id *id, int descriptor,
		     bool waits);

void copier_add_kallsyms(struct copier *copier, const struct build_id *id);
void copier_add_vdso(struct copier *copier, const struct build_id *id);
