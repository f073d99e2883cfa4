/* Each thread's system calls, summed. */
#pragma once

#include "analysis/syscalls/tracker.h"
#include "base/sink.h"

struct call_summary_options {
	bool with_errors; /* a line for each errno */
	uint64_t most_rows; /* of each table, or 0 */
};

/* Sorts the tracker's threads and their tallies. */
MUST_USE struct error *call_summary_write(struct call_tracker *tracker,
					  const struct call_summary_options *options, struct sink *sink);
