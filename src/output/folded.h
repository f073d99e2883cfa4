/* Folded stacks, as FlameGraph's stackcollapse-perf.pl writes them: "comm;outer;inner WEIGHT". */
#pragma once

#include "base/sink.h"
#include "profile/profile.h"

struct folded_style {
	bool show_pid; /* comm-PID */
	bool show_tid; /* comm-PID/TID */
	bool mark_kernel; /* name_[k] */
	bool mark_jit; /* name_[j] */
	bool shows_addresses; /* of code without a name */
	bool is_refolded; /* the input was folded, so its names and marks stay as they are */
};

/* Writes one event's stacks in byte order. Those whose text is the same become one line. */
MUST_USE struct error *folded_write(const struct profile *profile, uint32_t event,
				    const struct folded_style *style, unsigned jobs, struct sink *sink);
