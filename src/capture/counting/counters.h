/* A list of events, open for counting on a target, and the sheet of their readings. */
#pragma once

#include "capture/event_open.h"
#include "events/event_list.h"
#include "perfdata/counts/sheet.h"
#include "perfdata/side.h"

struct counter_options {
	bool no_inherit; /* children and new threads are not counted */
	bool all_user, all_kernel;
	enum side side;
	bool starts_at_exec; /* of the target's one thread */
	bool explains_unsupported; /* a note for each event that the machine lacks */
	char *const *cgroups; /* by event, each a name or NULL; or NULL */
};

/* The values of the events that brisk measures by itself, in nanoseconds. */
struct tool_times {
	uint64_t elapsed, user, system;
	bool has_usage; /* the last two are known once a workload has ended */
};

struct counters {
	struct count_sheet sheet; /* its events are the list's, in order */

	/* The rest is private. */
	const struct event_list *events;
	struct opened_event *opened; /* by event */
	uint64_t *group_reading; /* room for the largest group's */
};

/*
 * An event that the machine lacks is no error: it has no cells. Deinitialize the counters also
 * after an error.
 */
MUST_USE struct error *counters_open(struct counters *counters, const struct event_list *events,
				     const struct target *target, const struct counter_options *options,
				     struct notes *notes);

/* `except_at_exec` leaves those alone that the kernel starts when the workload does. */
void counters_enable(const struct counters *counters, bool except_at_exec);
void counters_disable(const struct counters *counters);

/* Begins a round and fills in the totals. */
void counters_read(struct counters *counters, const struct tool_times *times);
void counters_deinit(struct counters *counters);
