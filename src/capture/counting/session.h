/* One run of counting: starts the workload, waits for the end, and reports each round. */
#pragma once

#include "capture/control.h"
#include "capture/counting/counters.h"

struct counting_options {
	struct target_options target;
	char *const *command; /* ends with NULL; or NULL */
	bool command_output_to_errors;
	struct counter_options counters; /* `starts_at_exec` is set by the run */
	bool every_thread; /* a system-wide count follows each thread that exists, not each CPU */
	int delay_milliseconds; /* below 0, counting waits for a control command */
	uint64_t interval_milliseconds, most_intervals, timeout_milliseconds; /* 0 for none */
	struct control *control; /* or NULL */
};

enum counting_moment {
	COUNTING_READY, /* the events are open, and nothing has started */
	COUNTING_INTERVAL,
	COUNTING_END, /* with intervals, follows the last one and has the same totals */
};

struct counting_observer {
	struct error *(*observe)(void *context, enum counting_moment moment, const struct count_sheet *sheet);
	void *context;
};

struct counting_result {
	struct tool_times times;
	bool was_interrupted; /* by a signal or a control command */
	int exit_status; /* of the workload, if it ended by itself or by an interruption; else 0 */
	int fatal_signal; /* that ended the workload without our doing, or 0 */
};

/*
 * SIGINT, SIGTERM and SIGHUP end the run properly. They stay blocked afterwards, so that one
 * between two runs ends the next. A workload that outlives the count is sent SIGTERM.
 */
MUST_USE struct error *counting_run(const struct event_list *events, const struct counting_options *options,
				    struct counting_observer observer, struct notes *notes,
				    struct counting_result *result);
