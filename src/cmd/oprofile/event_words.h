#pragma once

#include "events/oprofile_events.h"

/* Parses the items of an --events option against this machine's events. */
static inline struct error *event_specs_from(struct event_specs *specs, const struct string_list *texts,
					     bool have_counts)
{
	AUTO_MASKED_EVENTS known = { 0 };

	if (texts->count)
		TRY(masked_events_load(&known, NULL));
	VECTOR_FOR_EACH (text, texts)
		TRY(event_specs_add(specs, &known, *text, have_counts));
	return NULL;
}
