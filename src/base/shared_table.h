/*
 * A set of fixed-size items that any number of threads search and add to at once. Each item has a number,
 * and never moves or goes. A search takes no lock; an addition locks one of many stripes.
 *
 * An item begins with its key, which is compared as bytes and so must have no padding.
 */
#pragma once

#include <string.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/spin.h"

enum { SHARED_STRIPES = 64, SHARED_FIRST_CHUNK_BITS = 6, SHARED_RUN = 1 << SHARED_FIRST_CHUNK_BITS };

#define SHARED_NONE UINT32_MAX

/* A search that pairs new items with the old mask only misses, and its addition then searches again. */
struct shared_slots {
	_Atomic uint64_t *_Atomic items; /* half of the hash, and the number plus 1; or 0 */
	_Atomic uint32_t mask; /* 0 without items; stored after them */
};

/* Set the first three members of a zeroed table. */
struct shared_table {
	size_t item_size, key_size;
	size_t number_offset; /* where an item gets its own number; 0 for nowhere */

	struct shared_slots slots[SHARED_STRIPES];
	char *_Atomic chunks[32]; /* each twice as large as the one before */
	/* What is written often has cache lines of its own. */
	char gap[64];
	_Atomic uint32_t count;
	atomic_bool is_growing;
	struct arena slot_arena; /* outgrown slots stay readable, since a search may still be in them */
	struct shared_stripe {
		char gap[56];
		atomic_bool is_locked;
		uint32_t count;
	} stripes[SHARED_STRIPES];
};

/*
 * Numbers that one thread has set aside, so that threads write neither to one counter nor to neighbouring
 * items. Those that it never uses stay zeroed items. A table is filled either always with runs, or never.
 */
struct shared_run {
	uint32_t next, end;
};

static inline void *shared_table_item(const struct shared_table *table, uint32_t number)
{
	uint32_t place = number + SHARED_RUN;
	unsigned bit = 31 - (unsigned)__builtin_clz(place);

	return atomic_load_explicit(&table->chunks[bit - SHARED_FIRST_CHUNK_BITS], memory_order_relaxed) +
	       (place ^ 1U << bit) * table->item_size;
}

/* Returns the number of an item with that hash which `matches` accepts, or SHARED_NONE. */
static ALWAYS_INLINE uint32_t shared_table_search(const struct shared_table *table, uint64_t hash,
						  bool (*matches)(const struct shared_table *table,
								  uint32_t number, const void *wanted),
						  const void *wanted)
{
	const struct shared_slots *slots = &table->slots[hash % SHARED_STRIPES];
	uint32_t tag = (uint32_t)(hash >> 32),
		 mask = atomic_load_explicit(&slots->mask, memory_order_acquire);
	const _Atomic uint64_t *items = atomic_load_explicit(&slots->items, memory_order_acquire);

	for (uint32_t i = tag; i - tag < mask; i++) {
		uint64_t slot = atomic_load_explicit(&items[i & mask], memory_order_acquire);

		if (!slot)
			break;
		if (slot >> 32 == tag && matches(table, (uint32_t)slot - 1, wanted))
			return (uint32_t)slot - 1;
	}
	return SHARED_NONE;
}

static inline bool shared_item_has_key(const struct shared_table *table, uint32_t number, const void *key)
{
	const struct span *bytes = key;

	return !memcmp(shared_table_item(table, number), bytes->data, bytes->size);
}

/* The same for a key. `key_size` is the table's; as a constant it saves a call. */
static inline uint32_t shared_table_find(const struct shared_table *table, uint64_t hash, const void *key,
					 size_t key_size)
{
	return shared_table_search(table, hash, shared_item_has_key, &(struct span){ key, key_size });
}

/* Searches that will follow one another overlap if this goes first for all of their hashes. */
static inline void shared_table_prefetch(const struct shared_table *table, uint64_t hash)
{
	const struct shared_slots *slots = &table->slots[hash % SHARED_STRIPES];
	uint32_t mask = atomic_load_explicit(&slots->mask, memory_order_acquire);

	if (mask)
		prefetch_line(atomic_load_explicit(&slots->items, memory_order_acquire) +
			      (hash >> 32 & mask));
}

/* Adds a copy of the item, unless its key is there by now. Returns the number. `run` may be NULL. */
uint32_t shared_table_add(struct shared_table *table, uint64_t hash, const void *item,
			  struct shared_run *run);

/* Holds up additions, so that all items can be read. Returns a count beyond every number. */
uint32_t shared_table_freeze(struct shared_table *table);
void shared_table_thaw(struct shared_table *table);

/* Frees what searches need. The items stay, and none may be searched for or added any more. */
void shared_table_seal(struct shared_table *table);

void shared_table_deinit(struct shared_table *table);
