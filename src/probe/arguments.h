/* From the arguments that the user typed to what the kernel fetches at one site. */
#pragma once

#include "probe/dwarf/variables.h"

/*
 * Appends the arguments. A variable that is not to be had at this site gets a NULL fetch, and
 * `*absence` then says why, unless it was set already. If parameters are in place only after the
 * function's prologue, the site moves there.
 */
MUST_USE struct error *probe_arguments_add(struct probe_arguments *out, struct probe_target *target,
					   struct probe_site *site, const struct probe_definition *definition,
					   struct error **absence);

/* Returns NULL if there is none. */
struct probe_argument *probe_arguments_named(const struct probe_arguments *arguments, const char *name);
