/* `record --per-rank` and `record --reduce`. */
#pragma once

#include "cmd/support/record_options.h"

struct rank_recording_settings {
	bool is_per_rank, reduces;
};

extern const struct option rank_recording_options[];

/* As record_to_output. The output gets its name only once it is whole. */
MUST_USE struct error *record_for_cluster(const struct rank_recording_settings *cluster,
					  struct record_settings *settings, struct invocation *invocation);
