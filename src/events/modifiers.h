/* The letters after an event or a group, as in cycles:upp. */
#pragma once

#include "events/event_list.h"

/* Whether the text is not empty and holds nothing but such letters. */
bool event_modifiers_are_valid(const char *text);

/* A group's modifiers are applied after the event's own, and add to them. */
MUST_USE struct error *event_modifiers_apply(const char *text, bool are_of_group,
					     struct event_request *request);
