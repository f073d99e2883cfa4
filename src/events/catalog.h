/* What this machine knows by name. Each source is read when it is first needed. */
#pragma once

#include "events/event_list.h"

struct event_catalog {
	struct pmu_set pmus;
};

void event_catalog_destroy(struct event_catalog *catalog);

const char *event_tool_name(enum event_tool tool);

/* Says that there is no such event, and which names are near. */
MUST_USE struct error *event_catalog_unknown(struct event_catalog *catalog, const char *name);
