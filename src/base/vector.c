#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t doubled = *capacity ? *capacity * 2 : 8;

	*capacity = MAXIMUM(needed, doubled);
	return reallocate(items, *capacity, item_size);
}
