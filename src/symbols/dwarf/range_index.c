#include "symbols/dwarf/range_index.h"

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value)
{
	VECTOR_PUSH(&index->ranges, (struct indexed_range){ start, end, value, index->ranges.count });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct indexed_range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->reach, a->reach);
}

void range_index_finish(struct range_index *index)
{
	uint64_t reach = 0;

	VECTOR_SORT(&index->ranges, compare_ranges);
	VECTOR_FOR_EACH (range, &index->ranges)
		range->reach = reach = MAXIMUM(reach, range->end);
}

static size_t count_starting_by(const struct range_index *index, uint64_t address)
{
	size_t low = 0;

	for (size_t count = index->ranges.count; count;) {
		size_t half = count / 2;
		bool is_before = index->ranges.items[low + half].start <= address;

		low += is_before ? half + 1 : 0;
		count = is_before ? count - half - 1 : half;
	}
	return low;
}

const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address,
					     const struct indexed_range *previous)
{
	const struct indexed_range *ranges = index->ranges.items;

	for (size_t i = previous ? (size_t)(previous - ranges) : count_starting_by(index, address);
	     i && ranges[i - 1].reach > address; i--)
		if (ranges[i - 1].end > address)
			return &ranges[i - 1];
	return NULL;
}

void range_index_deinit(struct range_index *index)
{
	VECTOR_DEINIT(&index->ranges);
}
