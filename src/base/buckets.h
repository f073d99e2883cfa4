/* Sorting by small numbers, in linear time. */
#pragma once

#include "base/pages.h"

#define NO_BUCKET UINT32_MAX

/* Indexes grouped by a key. Those of key K are order[starts[K]] up to order[starts[K + 1]], and they rise. */
struct buckets {
	uint32_t *order, *starts;
};

/* Each key is below `limit`, or is NO_BUCKET, which leaves its index out. */
static inline struct buckets buckets_of(const uint32_t *keys, size_t count, size_t limit)
{
	struct buckets buckets = { allocate_to_fill(count * sizeof(uint32_t)),
				   allocate_touched((limit + 2) * sizeof(uint32_t)) };

	for (size_t i = 0; i < count; i++)
		if (keys[i] != NO_BUCKET)
			buckets.starts[keys[i] + 2]++;
	for (size_t key = 0; key < limit; key++)
		buckets.starts[key + 2] += buckets.starts[key + 1];
	for (uint32_t i = 0; i < count; i++)
		if (keys[i] != NO_BUCKET)
			buckets.order[buckets.starts[keys[i] + 1]++] = i;
	return buckets;
}

static inline void buckets_deinit(struct buckets *buckets)
{
	free(buckets->order);
	free(buckets->starts);
}

#define AUTO_BUCKETS CLEANUP(buckets_deinit) struct buckets
