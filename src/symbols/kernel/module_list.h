/* A kernel's loaded modules, as in /proc/modules: "NAME SIZE USERS USED_BY STATE ADDRESS". */
#pragma once

#include "base/memory.h"

/*
 * Visits each module whose address is shown, lowest first. A size includes data that lies elsewhere,
 * so each module must cut short the one before it.
 */
MUST_USE struct error *module_list_read(const char *path,
					void (*visit)(void *context, const char *name, uint64_t start,
						      uint64_t size),
					void *context);
