/* The one pair of counters. */
#pragma once

#include "base/memory.h"

/* Sums stop at UINT64_MAX. */
struct tally {
	uint64_t samples;
	uint64_t weight; /* the sum of the samples' periods */
};

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline void tally_add(struct tally *sum, struct tally more)
{
	*sum = (struct tally){ add_saturating(sum->samples, more.samples),
			       add_saturating(sum->weight, more.weight) };
}

static inline void tally_subtract(struct tally *sum, struct tally part)
{
	sum->samples -= MINIMUM(sum->samples, part.samples);
	sum->weight -= MINIMUM(sum->weight, part.weight);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
