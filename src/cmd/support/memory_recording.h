/* What `mem record` and `c2c record` share: choosing the events that sample loads and stores. */
#pragma once

#include "cmd/support/recording_run.h"
#include "events/memory_events.h"

struct memory_event_settings {
	unsigned accesses; /* 0 for loads and stores */
	uint64_t least_latency;
	bool lists_events;
};

#define MEMORY_EVENT_DEFAULTS ((struct memory_event_settings){ .least_latency = 30 })

MUST_USE struct error *parse_memory_events(void *settings, const char *value);

#define MEMORY_EVENT_OPTIONS(structure, field, latency_letter)                                        \
	OPTION_CALLBACK('e', "event", structure, field, "EVENTS",                                     \
			"ldlat-loads, ldlat-stores or mem-ldst; list shows what they stand for here", \
			parse_memory_events),                                                         \
		OPTION_UNSIGNED(latency_letter, "ldlat", structure, field.least_latency, "CYCLES",    \
				"only loads that take at least this long (default: 30)")

/* Records the invocation's command with those events, their addresses and their latencies; or lists the events. */
MUST_USE struct error *record_accesses(const struct memory_event_settings *settings,
				       struct record_settings *record, struct invocation *invocation);
