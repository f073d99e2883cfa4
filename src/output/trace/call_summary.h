/* Each thread's system calls, summed. */
#pragma once

#include "analysis/syscalls/tracker.h"
#include "base/sink.h"

/* Sorts the tracker's threads and their tallies. */
MUST_USE struct error *call_summary_write(struct call_tracker *tracker, bool with_errors, struct sink *sink);
