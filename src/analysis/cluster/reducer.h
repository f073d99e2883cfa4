/* Making the reduction of one recording. */
#pragma once

#include "analysis/findings.h"
#include "analysis/summary/gatherer.h"
#include "profile/summary/reduction.h"

/* What is gathered beside the profile. Its members point to each other: do not move it. */
struct reducer {
	struct gatherer gatherer;
	struct summary_options summary_options;
	struct consumer consumer, totals; /* run the first beside a collector with SUMMARY_LEDGER_OPTIONS */
	uint64_t digest; /* of the samples so far */
};

/* Totals are of the whole recording, so those of one that is read in part are left unknown. */
void reducer_init(struct reducer *reducer, const struct recording *recording, bool is_filtered);
void reducer_deinit(struct reducer *reducer);

/* After the run. Fills a reduction that has nothing but the profile. */
void reducer_conclude(struct reducer *reducer, const struct replay *replay, struct rank rank,
		      struct reduction *out);

/* The findings of all its sources, as shares of all its samples. */
void findings_of_reduction(struct findings *findings, const struct reduction *reduction);
