/* Filling a profile from a recording. */
#pragma once

#include "analysis/profile/profile.h"
#include "replay/consumer.h"

/*
 * A consumer that adds every sample to the profile; call profile_finish after the run. It takes from
 * a sample what `script` prints of it, so a recording and its text give the same profile: a
 * tracepoint weighs 1, and has no frames unless its call stack was recorded.
 */
struct consumer profile_collector(struct profile *profile);

/* Its `work`, for a consumer that wants to know the sample's entry. */
const struct profile_entry *profile_collector_count(void *state, const struct item *item);
