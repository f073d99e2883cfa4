/* The extremes, mean and variance of a series of durations, in constant space. Zeroed, it is empty. */
#pragma once

#include <math.h>

#include "base/memory.h"

struct spread {
	uint64_t count, total, least, most;
	double mean, squared_distances; /* by Welford's method */
};

static inline void spread_add(struct spread *spread, uint64_t value)
{
	double distance = (double)value - spread->mean;

	spread->least = spread->count ? MINIMUM(spread->least, value) : value;
	spread->most = MAXIMUM(spread->most, value);
	spread->total += value;
	spread->mean += distance / (double)++spread->count;
	spread->squared_distances += distance * ((double)value - spread->mean);
}

/* The standard error of the mean, as a percentage of the mean. This is what perf calls stddev. */
static inline double spread_relative_error(const struct spread *spread)
{
	double count = (double)spread->count;

	if (spread->count < 2 || !spread->total)
		return 0;
	return 100 * sqrt(spread->squared_distances / (count - 1) / count) / spread->mean;
}
