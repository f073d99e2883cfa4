/* The two sides of a machine that runs virtual machines, as a set. */
#pragma once

#include "perfdata/format.h"

enum side { SIDE_NOT_CHOSEN, SIDE_HOST, SIDE_GUEST, SIDE_BOTH };

static inline enum side side_of_cpu_mode(uint8_t cpu_mode)
{
	return cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL || cpu_mode == PERF_RECORD_MISC_GUEST_USER ?
		       SIDE_GUEST :
		       SIDE_HOST;
}

/* An event's own modifier :G goes before the choice for all. */
static inline void side_apply(enum side side, struct perf_event_attr *attribute)
{
	if (!side || attribute->exclude_host)
		return;
	attribute->exclude_host = !(side & SIDE_HOST);
	attribute->exclude_guest = !(side & SIDE_GUEST);
}
