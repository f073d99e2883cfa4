/* Where each CPU sits. */
#pragma once

#include "perfdata/features.h"

enum { MOST_CACHE_LEVELS = 4 };

struct cpu_position {
	int node, socket, die, core;
	/* These are ids plus 1, or 0 if they are not known. Recordings do not store clusters. */
	int cluster, caches[MOST_CACHE_LEVELS];
};

/* By CPU number. A zeroed topology is empty. */
struct cpu_topology {
	struct cpu_position *items;
	size_t count, capacity;
};

/* Stays empty if the header does not tell. */
MUST_USE struct error *cpu_topology_from_features(struct cpu_topology *topology,
						  const struct features *features);
