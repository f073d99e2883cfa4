/* Folded stacks, as FlameGraph's stackcollapse-perf.pl writes them: "comm;outer;inner WEIGHT". */
#pragma once

#include "analysis/profile/profile.h"
#include "base/sink.h"

struct folded_style {
	bool show_pid; /* comm-PID */
	bool show_tid; /* comm-PID/TID */
	bool mark_kernel; /* name_[k] */
	bool mark_jit; /* name_[j] */
};

/* Writes one event's stacks in byte order. Those whose text is the same become one line. */
MUST_USE struct error *folded_write(const struct profile *profile, const struct profile_event *event,
				    const struct folded_style *style, struct sink *sink);
