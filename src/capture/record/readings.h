/* Reading the counts of open events, and the time that CPUs were busy. */
#pragma once

#include "capture/record/plan.h"

struct reading {
	uint64_t value, enabled, running, lost;
};

/* One descriptor, with the threads that inherited it. Zeros if it cannot be read. */
struct reading reading_of_descriptor(const struct planned_event *event,
				     const struct event_descriptor *opened);

/* The sum of all its descriptors. */
struct reading reading_of_event(const struct planned_event *event);

struct busy_time {
	uint64_t user, system;
};

/* In nanoseconds since boot, from /proc/stat. */
struct busy_time reading_of_cpus(const struct cpu_list *cpus);
