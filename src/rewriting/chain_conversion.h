/* Replaces the registers and the copied stack in samples with the call chain that was unwound from them. */
#pragma once

#include "perfdata/recording.h"
#include "replay/consumer.h"

/* The events as the converted samples have them. They share their strings and ids with the recording's. */
struct converted_events {
	struct event *copies;
	struct event **pointers;
};

/* Fills a zeroed one with the events as they are. */
void converted_events_copy(struct converted_events *events, const struct recording *recording);

/* Fills a zeroed one, which must be deinitialised also on error. */
MUST_USE struct error *converted_events_init(struct converted_events *events,
					     const struct recording *recording);
void converted_events_deinit(struct converted_events *events);

/* Appends the item's record, converted if it is such a sample. The item must have its stack. */
void chain_conversion_put(const struct item *item, struct buffer *out);
