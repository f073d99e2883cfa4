/* How the weight of each function differs between ranks. Every source of a reduction counts as a rank. */
#pragma once

#include "profile/summary/reduction.h"

/* A rank that never ran the function counts with 0. Names live as long as the reduction. */
struct rank_spread {
	const char *name, *binary; /* "[unknown]" where there is none; NULL in the row for all code */
	double mean, deviation; /* the standard deviation of the whole population */
	uint64_t least, most;
	const struct reduced_source *slowest; /* the first with the most */
};

/* What the slowest rank would save if the work were shared evenly. */
static inline double rank_spread_excess(const struct rank_spread *spread)
{
	return MAXIMUM((double)spread->most - spread->mean, 0.0);
}

struct imbalance {
	const struct reduction *reduction;
	size_t event; /* in the reduction */
	bool with_callees;
	struct rank_spread all; /* of each rank's whole weight */
	VECTOR(struct rank_spread) functions; /* the largest excess first */
};

void imbalance_init(struct imbalance *imbalance, const struct reduction *reduction, size_t event,
		    bool with_callees);
void imbalance_deinit(struct imbalance *imbalance);
#define AUTO_IMBALANCE CLEANUP(imbalance_deinit) struct imbalance
