/* Address ranges that may nest. A zeroed index is empty. Add to it, finish it, and then look in it. */
#pragma once

#include "base/vector.h"

struct indexed_range {
	uint64_t start, end;
	uint64_t value;
	uint64_t reach; /* the highest end so far; until the index is finished, the order of arrival */
};

struct range_index {
	VECTOR(struct indexed_range) ranges;
};

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value);
void range_index_finish(struct range_index *index);

/*
 * The range that covers the address and starts last, or of several such the one added first; NULL
 * if there is none. With `previous`, the next in that order.
 */
const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address,
					     const struct indexed_range *previous);

void range_index_deinit(struct range_index *index);
