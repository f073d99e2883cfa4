/*
 * All that depends on how brisk is linked. A static glibc program can load neither libraries nor the
 * modules of the name service, so the static brisk has packaging/static_linkage.c in place of linkage.c.
 */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

bool linkage_is_static(void);

/* In the static brisk, an error that says "this static brisk cannot ACTION". */
MUST_USE struct error *linkage_require_dynamic(const char *action);

enum library_kind {
	LIBRARY_OF_SYSTEM, /* stays loaded, for it may leave handlers behind; the static brisk has some built in */
	LIBRARY_PLUGIN, /* is checked for missing symbols at once */
	LIBRARY_RUNTIME, /* the same, and what it loads later sees its symbols */
};

struct shared_library;

MUST_USE struct error *shared_library_open(const char *name, enum library_kind kind,
					   struct shared_library **out);

/* Returns NULL if the library has no such symbol. */
void *shared_library_find(struct shared_library *library, const char *symbol);

/* Takes NULL. */
void shared_library_close(struct shared_library *library);

/* Returns false if there is no such user. `id` and `home` may be NULL; the caller frees `home`. */
MUST_USE bool user_find(const char *name, uid_t *id, char **home);
