/* Finding the map or the dump that a recorded process wrote, and no other of that name. */
#pragma once

#include "symbols/binary_store.h"

#define JIT_HOW_TO_NAME "have the runtime write a map or a jitdump (docs/jit.md has the flags)"

/* Each gives the copy that was kept, the file as the process sees it if that still runs, or its path. */
MUST_USE struct error *jit_map_locate(struct binary_store *store, int32_t pid, uint64_t birth, char **path);
MUST_USE struct error *jit_dump_locate(struct binary_store *store, const struct binary_identity *mapped,
				       char **path);

/* The name of the build-id table's row for a process's map. The caller frees it. */
MUST_USE char *jit_map_row_name(int32_t pid);

/* The id in that row when the recorder found a map that cannot be the process's own. */
struct build_id jit_map_refusal_id(void);
