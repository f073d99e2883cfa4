/* The performance monitoring units that sysfs describes. $SYSFS_PATH stands in for /sys. */
#pragma once

#include <linux/perf_event.h>

#include "base/arena.h"
#include "base/number_ranges.h"

/* Where a term's value goes: its bits fill those of `mask`, from the lowest up. */
struct pmu_format {
	const char *name;
	unsigned word; /* 0 for config, 1 for config1, ... */
	uint64_t mask;
};

/* A named event of a PMU, from sysfs or from an event table. */
struct pmu_event {
	const char *name;
	const char *terms; /* "event=0xcd,umask=0x1" */
	const char *unit; /* "" if none */
	double scale;
	bool is_snapshot, is_deprecated;
	const char *topic, *description, *long_description; /* NULL for an event from sysfs */
};

struct pmu {
	const char *name;
	uint32_t type;
	struct number_ranges cpus; /* empty if it counts on every CPU */
	bool is_core; /* counts what a processor core does */
	bool is_uncore; /* counts for a whole package, and so for no one task */

	const char *folder; /* in sysfs */

	/* Read when first needed. */
	bool has_formats, has_events;
	VECTOR(struct pmu_format) formats;
	VECTOR(struct pmu_event) events;
	struct arena arena;
};

/* A zeroed set has not been read yet. */
struct pmu_set {
	struct pmu **items;
	size_t count, capacity;
	bool is_read;
};

const char *sysfs_root(void);

/* Reads the PMUs at the first call: the cores' first, then by name. */
void pmu_set_read(struct pmu_set *set);
/* The number of core PMUs if generic events must name one of them, and otherwise 0. */
size_t pmu_set_hybrid_count(struct pmu_set *set);
void pmu_set_deinit(struct pmu_set *set);

/* Matches its name, a wildcard, or its name without "uncore_" and without its instance number. */
bool pmu_matches(const struct pmu *pmu, const char *pattern);

void pmu_read_formats(struct pmu *pmu);
const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name);
MUST_USE struct error *pmu_format_apply(const struct pmu_format *format, uint64_t value,
					struct perf_event_attr *attribute);

void pmu_read_events(struct pmu *pmu);
/* Ignores case. Looks only at sysfs. */
const struct pmu_event *pmu_find_event(struct pmu *pmu, const char *name);
