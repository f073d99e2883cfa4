/*
 * The top-down method: what became of the slots in which a core could have started an operation. The
 * first level needs no imported table on the processors that docs/stat.md lists.
 */
#pragma once

#include "events/metrics/metric_set.h"

enum topdown_share {
	TOPDOWN_NONE,
	TOPDOWN_RETIRING,
	TOPDOWN_BAD_SPECULATION,
	TOPDOWN_FRONT_END,
	TOPDOWN_BACK_END,
	TOPDOWN_OTHER_THREAD,
	/* Of cycles, on a core that does not count slots. */
	TOPDOWN_FRONT_END_CYCLES,
	TOPDOWN_BACK_END_CYCLES,
	/* The second level. */
	TOPDOWN_HEAVY_OPERATIONS,
	TOPDOWN_LIGHT_OPERATIONS,
	TOPDOWN_MISPREDICTS,
	TOPDOWN_MACHINE_CLEARS,
	TOPDOWN_FETCH_LATENCY,
	TOPDOWN_FETCH_BANDWIDTH,
	TOPDOWN_MEMORY,
	TOPDOWN_CORE,
	TOPDOWN_SHARE_COUNT,
};

enum { TOPDOWN_MOST_LEVELS = 9 };

/* Appends the built-in metrics of each kind of core. They live as long as the catalog. */
void topdown_add_metrics(struct event_catalog *catalog, struct metric_set *set);

/* An event that those need and that the kernel may not name, or NULL. Ignores case. */
const struct pmu_event *topdown_find_event(struct pmu *pmu, const char *name);

/* What a metric of that name is, ours or a vendor's. */
enum topdown_share topdown_share_of(const char *name);

/* Of a group such as "TopdownL2", under any vendor's name for it; otherwise 0. */
unsigned topdown_level_of(const char *group, size_t length);

/* Says why this machine has no metrics for that level. */
MUST_USE struct error *topdown_unavailable(struct event_catalog *catalog, unsigned level);
