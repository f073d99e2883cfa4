/* Turning a reduction into what the commands show. */
#pragma once

#include "analysis/cluster/reduction.h"
#include "analysis/histogram/ledger.h"

/*
 * Adds the stacks that the filter accepts to the profile; call profile_finish afterwards. The filter may
 * be NULL, and must have no times, CPUs or side.
 */
MUST_USE struct error *reduction_expand(const struct reduction *reduction, const struct filter *filter,
					struct profile *profile);

/* Adds a finished profile. The ledger's events are the profile's. */
void ledger_add_profile(struct ledger *ledger, const struct profile *profile, bool drops_unnamed);
