/* What a formula may ask about the machine: #SMT_on, has_event(NAME) and their like. */
#pragma once

#include "events/event_list.h"

struct metric_facts {
	struct event_list *events; /* to try names with; left as it was */
	bool counts_whole_cores; /* #core_wide */
};

/* As `fact` in struct expression_scope. */
MUST_USE struct error *metric_fact(const struct metric_facts *facts, const char *name, const char *argument,
				   double *out);
