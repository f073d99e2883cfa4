/* Two runs as the two events of one profile, which is also what folded stacks with two counts give. */
#pragma once

#include "profile/profile.h"

struct compared_run {
	const struct profile *profile;
	uint32_t event;
};

/* The first event is the baseline. A program that was renamed between the runs gets its earlier name. */
MUST_USE struct profile *profile_pair(struct compared_run before, struct compared_run after);
