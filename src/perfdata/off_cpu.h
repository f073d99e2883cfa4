/* The event of `record --off-cpu`, as perf names it. A sample is one wait; its period, the nanoseconds. */
#pragma once

#include "base/text.h"
#include "perfdata/event.h"

#define OFF_CPU_EVENT_NAME "offcpu-time"

static inline bool event_is_off_cpu(const struct event *event)
{
	return event->name && text_equal(event->name, OFF_CPU_EVENT_NAME);
}
