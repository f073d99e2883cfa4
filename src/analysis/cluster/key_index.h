/*
 * Finds the items of a vector by their first three 32-bit words. A slot takes a quarter of the room
 * of a hash_table's, which decides how many stacks a merge can hold. A zeroed index is empty.
 */
#pragma once

#include "base/hash_table.h"
#include "base/vector.h"

struct key_index {
	uint32_t *slots; /* an item's index plus 1, or 0 */
	size_t capacity; /* a power of two */
};

/* The key's slot, or the free one where it belongs. */
static inline uint32_t *key_index_slot(const struct key_index *index, const void *items, size_t item_size,
				       const void *key)
{
	/* Word by word, as the key was just stored: a wider load would wait for those stores. */
	const uint32_t *words = key;
	uint64_t hash = hash_combine(hash_combine(words[0], (uint64_t)words[1] << 32), words[2]);

	for (;; hash++) {
		uint32_t *slot = &index->slots[hash & (index->capacity - 1)];

		if (!*slot)
			return slot;
		const uint32_t *found = (const void *)((const char *)items + (*slot - 1) * item_size);

		if (found[0] == words[0] && found[1] == words[1] && found[2] == words[2])
			return slot;
	}
}

static inline void key_index_grow(struct key_index *index, const void *items, size_t item_size, size_t count)
{
	free(index->slots);
	index->capacity = MAXIMUM(2 * index->capacity, (size_t)256);
	index->slots = NEW_ARRAY(uint32_t, index->capacity);
	for (size_t i = 0; i < count; i++)
		*key_index_slot(index, items, item_size, (const char *)items + i * item_size) =
			(uint32_t)i + 1;
}

/* The index of the item with this one's key. If there is none, this one is added. */
#define KEY_INDEX_INTERN(index, vector, item)                                                       \
	({                                                                                          \
		if (UNLIKELY(2 * (vector)->count >= (index)->capacity))                             \
			key_index_grow(index, (vector)->items, sizeof(item), (vector)->count);      \
		uint32_t *interned = key_index_slot(index, (vector)->items, sizeof(item), &(item)); \
		if (!*interned) {                                                                   \
			VECTOR_PUSH(vector, item);                                                  \
			*interned = (uint32_t)(vector)->count;                                      \
		}                                                                                   \
		*interned - 1;                                                                      \
	})
