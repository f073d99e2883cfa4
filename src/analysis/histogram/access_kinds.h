/* The fields op, cache, memory and dtlb. Each splits an entry's share by one part of its samples' data sources. */
#pragma once

#include "analysis/histogram/layout.h"

enum { ACCESS_KIND_COUNT = 25 };

struct access_field {
	const char *name, *title;
};

/* One measure for each kind of each field. A kind is an index here, and in an entry's `accesses`. */
extern const struct measure access_measures[ACCESS_KIND_COUNT];

/* Adds the weight to one kind of each field. */
void accesses_add(uint64_t *accesses, uint64_t data_source, uint64_t weight);
