/* The events with which this machine samples loads and stores. */
#pragma once

#include "events/event_list.h"

enum memory_access { ACCESS_LOAD = 1, ACCESS_STORE = 2 };

/*
 * Adds the events for those of the accesses that the machine can sample, in the grammar of -e. Loads
 * that take fewer cycles than `least_latency` are not sampled, where the hardware can tell.
 */
void memory_events_find(struct pmu_set *pmus, unsigned accesses, uint64_t least_latency,
			struct string_list *events);
