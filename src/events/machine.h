/* Facts about this machine that choose event tables and that metrics refer to. */
#pragma once

#include "perfdata/counts/topology.h"

/* An offline CPU has a socket of -1. */
void machine_read_topology(struct cpu_topology *topology);

/* Adds its caches and clusters, which take many more files to read. */
void machine_read_caches(struct cpu_topology *topology);

/*
 * As the event tables' map files spell it, such as "GenuineIntel-6-55-4" or "0x004e1202"; "" if it
 * is not known. $PERF_CPUID overrides it. `cpu` matters where cores differ. The caller frees it.
 */
MUST_USE char *machine_cpu_id(unsigned cpu);

/* `pattern` is the first column of a map file. */
bool cpu_id_matches(const char *id, const char *pattern);
