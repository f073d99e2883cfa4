/* Finding functions by name, among the symbols and in the debug data. */
#pragma once

#include "probe/definition.h"
#include "probe/dwarf/lines.h"

struct probe_site {
	uint64_t address;
	const char *function; /* its name; lives as long as the target */
	bool has_instance; /* debug data describes the place */
	struct code_instance instance;
	bool is_exit; /* an instruction that returns, where an ordinary probe stands for a return probe */
};

struct probe_sites {
	struct probe_site *items;
	size_t count, capacity;
};

static inline void probe_sites_deinit(struct probe_sites *sites)
{
	VECTOR_DEINIT(sites);
}
#define AUTO_PROBE_SITES CLEANUP(probe_sites_deinit) struct probe_sites

/*
 * Fills an empty list with the entries of the point's function, inlined ones too, in order of address.
 * To find none is an error.
 */
MUST_USE struct error *function_sites_find(struct probe_sites *sites, struct probe_target *target,
					   const struct probe_point *point);

/* Sorts by address. Of several sites at one address it keeps one, which has debug data if any has. */
void probe_sites_sort(struct probe_sites *sites);

/* The name of the instance's function, with its class and namespace where those are known. */
const char *code_instance_name(struct probe_target *target, struct code_instance *instance);

/* Adds the names of the functions that have a symbol, sorted and each once. */
void function_names_list(const struct probe_target *target, bool demangles, struct string_list *names);
