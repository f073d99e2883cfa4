/* The variables that the code at a site can name. */
#pragma once

#include "probe/dwarf/location.h"

struct variable {
	Dwarf_Die die;
	const char *name;
	bool is_parameter, is_global;
};

struct variables {
	struct variable *items;
	size_t count, capacity;
};

static inline void variables_deinit(struct variables *variables)
{
	VECTOR_DEINIT(variables);
}
#define AUTO_VARIABLES CLEANUP(variables_deinit) struct variables

/* Fills an empty list, in the order of declaration, locals first, without those that others hide. */
void variables_find(struct variables *variables, struct probe_site *site, bool with_globals);

/* Appends the exported global of that name, if any source file declares it. */
void variables_add_exported(struct variables *variables, struct probe_target *target, const char *name);

/* Returns NULL if there is none. */
struct variable *variables_named(const struct variables *variables, const char *name);

/* Whether a probe at the site can fetch it, or some member of it. */
bool variable_is_available(struct probe_target *target, struct probe_site *site, struct variable *variable);

/* Appends "FUNCTION+[0-8,8-33]": where a local variable has a place. Appends nothing if it never has one. */
void variable_add_ranges(struct probe_target *target, const struct probe_site *site,
			 struct variable *variable, struct buffer *out);

/* Says why variables cannot be fetched at the site, if they cannot. */
MUST_USE struct error *variables_check_site(struct probe_target *target, const struct probe_site *site);
