#pragma once

#include "profile/ledger.h"

/*
 * Adds a note for each function, binary or thread that the filter names and no sample has, with the
 * near names, and one if no sample is left at all. `filter` may be NULL.
 */
void note_unmatched_filters(const struct profile *profile, const struct filter *filter,
			    const char *input_name, struct notes *notes);
