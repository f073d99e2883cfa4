/* What the commands that make or read summaries share. */
#pragma once

#include "analysis/cluster/reduction.h"
#include "cmd/support/reader.h"

#define DEFAULT_SUMMARY "perf.brisk"

/*
 * Runs an open reader, and fills a zeroed reduction unless the recording is damaged. `rank` may be
 * NULL; otherwise it stands in for the recording's.
 */
MUST_USE struct error *reduce_recording(struct reader *reader, const struct rank *rank,
					struct reduction *out);

/* The same, but refuses a file that is truncated, for callers that give no one the choice. */
MUST_USE struct error *reduce_whole_recording(struct reader *reader, const struct rank *rank,
					      struct reduction *out);

/* Refuses the options that need what a summary does not keep, and notes what it lacks. */
MUST_USE struct error *reduction_input_accept(const struct reduction *reduction, const char *name,
					      const struct reader_settings *settings,
					      struct invocation *invocation);

/* Refuses an output that cannot be written, or that would replace a recording. */
MUST_USE struct error *check_summary_output(const char *path);
