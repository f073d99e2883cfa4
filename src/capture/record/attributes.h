/* From the options and an event's own terms to what perf_event_open gets. docs/record.md compares with perf. */
#pragma once

#include "capture/record/plan.h"

/* Fills the attribute and the call graph of each event. */
MUST_USE struct error *attributes_decide(struct plan *plan);
