/* The event tables that `list --import` installed: named events and metrics, by processor model. */
#pragma once

#include "base/text.h"
#include "events/pmu.h"

/* Of index.json and of each table. */
enum { EVENT_TABLE_VERSION = 1 };

/* Which PMUs an entry is for. */
struct table_scope {
	const char *pmu; /* a pattern for pmu_matches; NULL for the cores */
	const char *identifier; /* a regular expression that the PMU's identifier must match, or NULL */
};

struct table_event {
	struct pmu_event event;
	struct table_scope scope;
};

/* Whether the metrics that say so are counted as one group for each PMU, and so over the same time. */
enum metric_sharing {
	SHARING_NEVER,
	SHARING_WITHOUT_WATCHDOG, /* that group takes every counter, and the NMI watchdog would keep it from running */
	SHARING_ALWAYS,
};

struct metric {
	const char *name, *formula;
	const char *groups; /* separated by semicolons */
	const char *description;
	const char *unit; /* "" if none */
	double scale; /* the formula's value times this is in `unit` */
	bool forbids_group; /* its events do not fit on the counters together */
	struct table_scope scope;
	const char *long_description; /* or NULL */
	enum metric_sharing sharing;
};

struct event_table {
	char *cpu_id;
	VECTOR(struct table_event) events;
	VECTOR(struct metric) metrics;
	struct arena arena;
};

/* The table of that processor, with the entries for devices of any system. It may be empty. */
MUST_USE struct error *event_table_load(struct event_table *table, const char *cpu_id);
void event_table_deinit(struct event_table *table);

bool table_scope_includes(const struct table_scope *scope, const struct pmu *pmu);

/* Where `list --import` puts tables, or NULL without a home. The caller frees it. */
MUST_USE char *event_tables_own_folder(void);
