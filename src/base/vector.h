/* A growable array of any type. A zeroed vector is empty. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__((vector)->items[0]))

#define VECTOR_RESERVE(vector, needed)                                                       \
	((void)(UNLIKELY((needed) > (vector)->capacity) &&                                   \
		((vector)->items = vector_grow((vector)->items, &(vector)->capacity, needed, \
					       VECTOR_ITEM_SIZE(vector)))))

/* Appends a value, which may be a compound literal. */
#define VECTOR_PUSH(vector, ...)                                            \
	do {                                                                \
		__typeof__((vector)->items[0]) pushed_item = (__VA_ARGS__); \
		VECTOR_RESERVE(vector, (vector)->count + 1);                \
		(vector)->items[(vector)->count++] = pushed_item;           \
	} while (0)

/* Sets the count. New items are zeroed. */
#define VECTOR_RESIZE(vector, new_count)                                                      \
	do {                                                                                  \
		size_t resized_count = (new_count);                                           \
		VECTOR_RESERVE(vector, resized_count);                                        \
		if (resized_count > (vector)->count)                                          \
			memset((vector)->items + (vector)->count, 0,                          \
			       (resized_count - (vector)->count) * VECTOR_ITEM_SIZE(vector)); \
		(vector)->count = resized_count;                                              \
	} while (0)

#define VECTOR_LAST(vector) ((vector)->items[(vector)->count - 1])

#define VECTOR_SORT(vector, compare)                                                                \
	do {                                                                                        \
		if ((vector)->count > 1)                                                            \
			qsort((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare); \
	} while (0)

/* `item` points to each element in turn. The vector must not grow meanwhile. */
#define VECTOR_FOR_EACH(item, vector)                                \
	for (__typeof__((vector)->items + 0) item = (vector)->items; \
	     (item) && (item) != (vector)->items + (vector)->count; (item)++)

#define VECTOR_DEINIT(vector)                             \
	do {                                              \
		free((vector)->items);                    \
		(vector)->items = NULL;                   \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)
