/*
 * Adds up reductions, from any number of threads at once. Every step is a union, a sum of integers, a minimum or
 * a maximum, so neither order nor grouping shows in the result.
 */
#pragma once

#include "profile/summary/reduction.h"

/* Do not move it. */
struct combiner {
	struct ledger *ledger;
	pthread_mutex_t lock; /* for the sum */
	struct reduction sum;
};

/* The ids of threads tell nothing across machines, and would make the sum grow with each rank. */
void combiner_init(struct combiner *combiner, bool keeps_thread_ids);
/* Safe on a zeroed combiner. */
void combiner_deinit(struct combiner *combiner);

/* Adds nothing, and returns false, if `more` has other events than what was added before. */
MUST_USE bool combiner_add(struct combiner *combiner, const struct reduction *more);

/* Moves the sum to a zeroed reduction. Only combiner_deinit may follow. */
void combiner_finish(struct combiner *combiner, struct reduction *out);
