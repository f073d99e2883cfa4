/* Where a variable is when the program reaches a site. */
#pragma once

#include "probe/fetch.h"
#include "probe/sites.h"

enum location_result {
	LOCATION_FOUND,
	LOCATION_OPTIMISED_OUT,
	LOCATION_UNREACHABLE, /* it is computed, or in a register that probes cannot read */
	LOCATION_AFTER_PROLOGUE, /* a parameter, whose place is known only once the function has stored it */
};

/* Finds the bytes at `offset` within the variable. The site must have an instance. */
enum location_result location_find(struct probe_target *target, struct probe_site *site, Dwarf_Die *variable,
				   uint64_t offset, struct value_place *out);
