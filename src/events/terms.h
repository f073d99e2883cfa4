/* The comma-separated terms between an event's slashes. */
#pragma once

#include "events/event_list.h"

struct event_term {
	char *name;
	char *value; /* without its quotes; NULL if there is no "=" */
};

struct event_terms {
	struct event_term *items;
	size_t count, capacity;
};

/* Adds to what the list holds. */
MUST_USE struct error *event_terms_parse(struct event_terms *terms, const char *text);
void event_terms_deinit(struct event_terms *terms);

#define AUTO_EVENT_TERMS CLEANUP(event_terms_deinit) struct event_terms

/* A term without a value is 1. */
MUST_USE struct error *event_term_number(const struct event_term *term, uint64_t *out);

/* Whether it is one that every event takes, such as period or name. */
bool event_term_is_common(const struct event_term *term);
MUST_USE struct error *event_term_apply_common(const struct event_term *term, struct event_request *request);
void event_terms_add_common_names(struct string_list *names);
