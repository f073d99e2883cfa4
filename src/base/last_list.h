/*
 * A copy of the list that came last, to tell how much of its end the next one shares: a thread's next stack mostly
 * differs only in its innermost frames. Sizes are in bytes. A zeroed one is empty.
 */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

/* The list lies at the end of its room, so the shared part never moves. */
struct last_list {
	char *room;
	size_t size, capacity;
};

static inline const void *last_list_end(const struct last_list *last, size_t size)
{
	return last->room + last->capacity - size;
}

/* Returns a number of items. */
static inline size_t last_list_count_shared(const struct last_list *last, const void *items, size_t count,
					    size_t item_size)
{
	enum { BLOCK = 32 };
	size_t most = MINIMUM(last->size, count * item_size), shared = 0;

	if (!most)
		return 0;
	const char *ours = last_list_end(last, 0), *theirs = (const char *)items + count * item_size;

	while (shared + BLOCK <= most && !memcmp(ours - shared - BLOCK, theirs - shared - BLOCK, BLOCK))
		shared += BLOCK;
	while (shared < most && !memcmp(ours - shared - item_size, theirs - shared - item_size, item_size))
		shared += item_size;
	return shared / item_size;
}

/* The last `shared` bytes are there already. */
static inline void last_list_replace(struct last_list *last, const void *items, size_t size, size_t shared)
{
	if (UNLIKELY(size > last->capacity)) {
		free(last->room);
		last->room = allocate(last->capacity = 2 * size);
		shared = 0;
	}
	last->size = size;
	if (size > shared)
		memcpy(last->room + last->capacity - size, items, size - shared);
}

static inline void last_list_deinit(struct last_list *last)
{
	free(last->room);
	*last = (struct last_list){ 0 };
}
