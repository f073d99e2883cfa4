/* The names of the events that the kernel defines alike on every machine. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

struct generic_event {
	uint32_t type; /* PERF_TYPE_HARDWARE or PERF_TYPE_SOFTWARE */
	uint32_t config;
	const char *name; /* the one that perf derives from an attribute */
	const char *alias; /* or NULL */
	const char *description;
};

const struct generic_event *generic_events_all(size_t *count);

/* Each returns NULL if there is no such event. */
const struct generic_event *generic_event_by_name(const char *name);
const struct generic_event *generic_event_by_config(uint32_t type, uint64_t config);

/* Such an event counts nanoseconds, and is shown in milliseconds. */
static inline bool generic_event_is_clock(uint32_t type, uint64_t config)
{
	return type == PERF_TYPE_SOFTWARE &&
	       (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
}

static inline uint64_t cache_event_config(unsigned cache, unsigned operation, unsigned result)
{
	return cache | operation << 8 | result << 16;
}

/* Appends a name such as "L1-dcache-load-misses". Returns false if the config is no cache event. */
bool cache_event_name(uint64_t config, struct buffer *out);

/* Takes every spelling that perf does, such as "l1d-read-miss". */
bool cache_event_parse(const char *name, uint64_t *config);
