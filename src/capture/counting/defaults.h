/* The events that `stat` counts when it is not told which. */
#pragma once

#include "events/event_list.h"

MUST_USE struct error *default_events_add(struct event_list *events, bool is_system_wide);

/* The cache events of -d, -dd and -ddd. */
MUST_USE struct error *detailed_events_add(struct event_list *events, int level);

/* Whether the kernel lets us count that event on ourselves. */
bool event_can_be_counted(const char *name);
