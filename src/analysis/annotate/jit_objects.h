/* The object files that a JIT dumped, and which of their functions a map's lines stand for. */
#pragma once

#include "analysis/annotate/jit_samples.h"
#include "symbols/binary_store.h"

/* Zeroed, it is empty. */
struct jit_objects {
	struct binary_store *store;
	VECTOR(struct binary *) binaries;
};

MUST_USE struct error *jit_objects_add(struct jit_objects *objects, const char *path, struct notes *notes);
void jit_objects_deinit(struct jit_objects *objects);

/* The samples of one event in one line of a map. */
struct jit_function {
	const struct jit_map *map;
	const struct symbol *mapped;
	uint32_t event; /* its index in the recording */
	struct sampled_function *function; /* in its object file, with that one event; or NULL */
	struct error *error; /* why there is none */
};

struct jit_functions {
	struct jit_function *items;
	size_t count, capacity;
};

/*
 * Fills an empty list from finished samples: by event, and then the hottest first. `names` and
 * `events`, which has a flag for each of the recording's, say what to take. No names means all.
 */
void jit_functions_gather(struct jit_functions *functions, const struct jit_samples *samples,
			  const struct jit_objects *objects, const struct string_list *names,
			  const bool *events);
void jit_functions_deinit(struct jit_functions *functions);
