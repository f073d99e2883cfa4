/* Which cgroup each counted event is limited to. */
#pragma once

#include "events/event_list.h"

/* A zeroed structure is empty. */
struct events_in_cgroups {
	struct event_list events;
	VECTOR(char *) cgroups; /* by event, each a name or NULL; may be shorter than the list */
};

/*
 * -G: gives the comma-separated names to the events that have come since the last call, in order.
 * An empty name is no cgroup, and a single name serves all of those events.
 */
MUST_USE struct error *events_assign_cgroups(struct events_in_cgroups *set, const char *names);

/* --for-each-cgroup: repeats all events for each name, or each cgroup that a regular expression matches. */
MUST_USE struct error *events_repeat_for_cgroups(struct events_in_cgroups *set,
						 const struct string_list *patterns);

void events_in_cgroups_deinit(struct events_in_cgroups *set);
