/* On a hybrid processor one typed event is one for each kind of core. A summary also gives their sum. */
#pragma once

#include "analysis/summary/summary.h"

/* Appends an event for each set of siblings. Call it before any figures are made. */
void summary_add_joined_events(struct summary *summary);

/* Fills in the figures of those events from the others'. */
void summary_join_figures(const struct summary *summary, struct figures *figures);
