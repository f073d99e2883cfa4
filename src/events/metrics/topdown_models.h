/* Each kind of core's formulas for the top-down method, and the events that they name. */
#pragma once

#include "events/metrics/topdown.h"

struct topdown_model {
	const char *const (*formulas)[TOPDOWN_SHARE_COUNT];
	enum metric_sharing sharing;
	const struct pmu_event *events; /* up to one without a name; or NULL */

	/* A core must meet each of these that is set. */
	const char *processors; /* for cpu_id_matches */
	const char *needed_event; /* in sysfs */
	bool needs_slot_count; /* caps/slots */
};

/* The first that fits is used. The last has no formulas. */
extern const struct topdown_model topdown_models[];
