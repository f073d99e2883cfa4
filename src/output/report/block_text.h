/* The tables of `report --total-cycles`: one for each event. */
#pragma once

#include "analysis/block_cycles.h"
#include "perfdata/recording.h"

/* The blocks must be sorted. Those with a smaller share of the cycles than `percent_limit` are left out. */
void block_text_add(struct buffer *out, const struct block_cycles *cycles, const struct recording *recording,
		    double percent_limit);
