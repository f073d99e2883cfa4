/* What this machine knows by name. Each source is read when it is first needed. */
#pragma once

#include "events/event_list.h"
#include "events/tables/table.h"

struct event_catalog {
	struct pmu_set pmus;
	VECTOR(struct event_table *) tables; /* one for each kind of core */
	struct arena arena; /* of the built-in metrics that depend on the machine */
	struct libpfm *libpfm;
	struct temporary_probes *probes; /* made for the events that name a function or an SDT */
};

void event_catalog_destroy(struct event_catalog *catalog);

/* The imported table that covers the PMU, or the first CPU if that is NULL. It may be empty. */
MUST_USE struct error *event_catalog_table(struct event_catalog *catalog, const struct pmu *pmu,
					   const struct event_table **out);

/* Sets `out` to the PMU's event of that name, in any case, in the imported tables or the built-in ones, or to NULL. */
MUST_USE struct error *event_catalog_find_in_table(struct event_catalog *catalog, struct pmu *pmu,
						   const char *name, const struct pmu_event **out);

const char *event_tool_name(enum event_tool tool);

/* Says that there is no such event, and which names are near. */
MUST_USE struct error *event_catalog_unknown(struct event_catalog *catalog, const char *name,
					     bool may_be_pmu);
