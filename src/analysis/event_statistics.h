/* How many samples each event has, and how many it lost. */
#pragma once

#include "perfdata/recording.h"
#include "replay/consumer.h"

struct event_statistics {
	uint64_t samples, lost_samples;
};

/* `by_event` has a zeroed element for each of the recording's events. */
void event_statistics_add(struct event_statistics *by_event, const struct item *item);

/* A consumer that does only that. */
struct consumer event_statistics_consumer(struct event_statistics *by_event);
