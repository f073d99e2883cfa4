/* The scheduler's own counters: as /proc/schedstat has them, and as `sched stats record` stores two readings. */
#pragma once

#include "base/number_ranges.h"
#include "perfdata/recording.h"
#include "perfdata/write/writer.h"

enum {
	FEATURE_CPU_DOMAINS = 32,
	SCHEDSTAT_CPU_VALUES = 9,
	SCHEDSTAT_MOST_VALUES = 45,
	SCHEDSTAT_MOST_LINES = 1 << 17,
	NO_DOMAIN = -1,
};

/* The counters of a CPU, or of one of the domains that it balances its load in. */
struct schedstat_line {
	uint32_t cpu;
	int domain; /* or NO_DOMAIN */
	const char *name, *mask, *cpus; /* of a domain; the name is NULL before version 17 */
	uint64_t values[SCHEDSTAT_MOST_VALUES];
};

/* A zeroed one is empty. Deinitialise it also after an error. */
struct schedstat {
	unsigned version; /* 15, 16 or 17 */
	uint64_t jiffies;
	VECTOR(struct schedstat_line) lines; /* each CPU's own, and then those of its domains */
	struct arena strings;
};

void schedstat_deinit(struct schedstat *stats);
#define AUTO_SCHEDSTAT CLEANUP(schedstat_deinit) struct schedstat

MUST_USE struct error *schedstat_parse(struct schedstat *stats, const char *text);

/* Keeps all if the list is empty. */
MUST_USE struct error *schedstat_keep_cpus(struct schedstat *stats, const struct number_ranges *cpus);

/* Leaves in `later` what was counted since `earlier`. */
MUST_USE struct error *schedstat_subtract(struct schedstat *later, const struct schedstat *earlier);

/* Sets the header's section. perf expects all CPUs there, so do this before any are left out. */
void schedstat_describe_domains(struct writer *writer, const struct schedstat *stats);

/* Writes and finishes the file. */
MUST_USE struct error *schedstat_write(struct writer *writer, const struct schedstat *earlier,
				       const struct schedstat *later);

/* Gives what was counted between a file's two readings. */
MUST_USE struct error *schedstat_read(struct recording *recording, struct schedstat *out);
