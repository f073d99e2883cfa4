/* One run of the kernel's function tracers. */
#pragma once

#include "base/sink.h"
#include "capture/target.h"

enum tracer { TRACER_GRAPH, TRACER_FUNCTION };

/* The tracers' own switches. Each is off unless asked for. */
enum tracer_switch {
	SWITCH_STACKS,
	SWITCH_INTERRUPT_STATE,
	SWITCH_ARGUMENTS,
	SWITCH_RESULTS,
	SWITCH_HEX_RESULTS,
	SWITCH_CALLERS,
	SWITCH_NO_SLEEP,
	SWITCH_NO_INTERRUPTS,
	SWITCH_CONTEXT,
	SWITCH_TAILS,
	SWITCH_LIMIT,
};

struct tracing_options {
	struct target_options target;
	enum tracer tracer;
	struct string_list functions, skipped_functions; /* patterns */
	struct string_list roots, skipped_roots; /* the same, with all that those call */
	bool switches[SWITCH_LIMIT];
	uint64_t most_depth, least_microseconds; /* or 0 */
	uint64_t buffer_bytes; /* for each CPU; 0 for the default */
	uint64_t delay_milliseconds;
	bool inherits, is_verbose;
};

/* Where the results go: either the kernel's text to a sink, or each finished call to a function. */
struct tracing_output {
	struct sink *text;
	void (*add_call)(void *context, uint64_t function, uint64_t nanoseconds);
	void *context;
	struct notes *notes;
	uint64_t lost_events; /* is set */
	int exit_status; /* is set to the command's */
};

/*
 * Traces until the command or the target ends, or until SIGINT, SIGTERM or SIGHUP, and then leaves tracefs as it
 * was. `command` ends with NULL, and may be empty.
 */
MUST_USE struct error *tracing_run(const struct tracing_options *options, char *const *command,
				   struct tracing_output *output);
