/* Finding a recording's event by the name that the user typed. */
#pragma once

#include "perfdata/recording.h"

/* The name may leave out the modifiers. Returns NULL if there is none. */
const struct event *recording_event_named(const struct recording *recording, const char *name);

/* The same, with an error that lists the events. */
MUST_USE struct error *recording_find_event(const struct recording *recording, const char *name,
					    const struct event **out);

/* Such an event only carries the records of tasks and mappings. */
static inline bool event_is_dummy(const struct event *event)
{
	return event->attribute.type == PERF_TYPE_SOFTWARE && event->attribute.config == PERF_COUNT_SW_DUMMY;
}
