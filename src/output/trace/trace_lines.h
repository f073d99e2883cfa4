/* A line for each system call, page fault and other event, as `trace` prints them. */
#pragma once

#include "analysis/syscalls/tracker.h"
#include "base/sink.h"

struct trace_line_options {
	double least_milliseconds; /* only calls that take this long */
	bool failures_only;
	bool shows_cpu, shows_comm, shows_full_time, shows_kernel_frames;
	bool is_verbose; /* name the binary and the symbol of both addresses of a fault */
	bool uses_print_formats; /* for tracepoints, instead of listing their fields */
	uint64_t least_frames; /* only events whose stacks are this deep */
	uint64_t most_events; /* or 0 */
	struct string_list event_patterns; /* other events that are shown in any case */
	bool hides_other_events;
};

struct trace_lines {
	const struct trace_line_options *options;
	struct call_tracker *tracker;
	const struct trace_catalog *catalog;
	struct sink *sink;
	uint64_t events; /* printed so far */

	/* The rest is private. */
	struct call_thread *current; /* whose call began last and has no line yet */
	bool *shows_event; /* by index */
	struct buffer label; /* "comm/tid " */
	const char *label_comm;
	int32_t label_tid;
};

/* Set the first four members before. Becomes the tracker's listener, and returns the consumer to run. */
struct consumer trace_lines_begin(struct trace_lines *lines, const struct recording *recording);
void trace_lines_deinit(struct trace_lines *lines);
