/* What the commands that record and analyse their own tracepoints share: sched, lock, kmem and kwork. */
#pragma once

#include "analysis/kernel/hits.h"
#include "cmd/support/subcommand.h"

/* An open recording and its tracepoint formats. */
struct trace_input {
	struct reader reader;
	struct trace_catalog catalog;
};

MUST_USE struct error *trace_input_open(struct trace_input *input, struct reader_settings *settings,
					struct invocation *invocation);
void trace_input_deinit(struct trace_input *input);

#define AUTO_TRACE_INPUT CLEANUP(trace_input_deinit) struct trace_input

/* Errors are those of reader_run: write the results first. */
MUST_USE struct error *trace_input_read_hits(struct trace_input *input, struct hit_reader *hits);

/*
 * Hands over to `record`, with `options`, which are separated by spaces, and the tracepoints in `words`. Options that
 * only concern reading are refused.
 */
MUST_USE struct error *record_tracepoints(const char *options, struct string_list *words, bool is_verbose,
					  struct invocation *invocation);

/* Hands over to `script`. */
MUST_USE struct error *show_tracepoints(const struct reader_settings *settings, bool dumps_records,
					struct invocation *invocation);
