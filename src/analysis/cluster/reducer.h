/* Making the reduction of one recording. */
#pragma once

#include "analysis/cluster/reduction.h"
#include "analysis/summary/gatherer.h"
#include "replay/replay.h"

/* Its members point to each other: do not move it. */
struct reducer {
	struct profile profile;
	struct gatherer gatherer;
	struct summary_options summary_options;
	struct consumer totals; /* the gatherer's */
	uint64_t digest; /* of the samples so far */
	bool has_totals;
};

/* Totals are of the whole recording, so those of one that is read in part are left unknown. */
void reducer_init(struct reducer *reducer, const struct recording *recording, bool is_filtered);
void reducer_deinit(struct reducer *reducer);

struct consumer reducer_consumer(struct reducer *reducer);

/* After the run. Fills a zeroed reduction. */
void reducer_conclude(struct reducer *reducer, const struct replay *replay, struct rank rank,
		      struct reduction *out);
