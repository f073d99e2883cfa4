#pragma once

#include "events/metrics/plan.h"

/* Adds the events of the plan's operands to the list, in groups, and sets the operands' origins. */
MUST_USE struct error *metric_plan_schedule(struct metric_plan *plan, const struct metric_options *options,
					    struct event_list *events);
