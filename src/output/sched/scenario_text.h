/* What `sched replay` prints. */
#pragma once

#include "analysis/sched/scenario.h"

void scenario_describe(const struct scenario *scenario, struct buffer *out);

/* `sum` includes the latest performance, whose `number` counts from 1. */
void performance_describe(uint64_t number, struct performance latest, struct performance sum,
			  struct buffer *out);
