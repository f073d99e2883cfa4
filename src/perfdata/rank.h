/* A recording's place in a parallel job, kept in a header section that perf passes over. */
#pragma once

#include "base/buffer.h"
#include "perfdata/features.h"

/* Far beyond perf's own numbers. */
enum { FEATURE_RANK = 240 };

#define NO_RANK UINT32_MAX
#define RANK_LIMIT (UINT32_C(1) << 31)

struct rank {
	uint32_t number; /* or NO_RANK */
	uint32_t job_size; /* 0 if it is not known */
};

static inline bool rank_is_valid(uint64_t number, uint64_t job_size)
{
	return job_size <= RANK_LIMIT && number < (job_size ?: RANK_LIMIT);
}

void rank_put(struct buffer *section, struct rank rank);

/* Gives NO_RANK if there is no such section. */
MUST_USE struct error *rank_read(const struct features *features, struct rank *out);
