/*
 * A set of fixed-size items that any number of threads search and add to at once. Each item has a number,
 * and never moves or goes. A search takes no lock; an addition locks one of many stripes.
 *
 * An item begins with its key, which is compared as bytes and so must have no padding.
 */
#pragma once

#include <string.h>

#include "base/spin.h"

enum { SHARED_STRIPES = 64, SHARED_FIRST_CHUNK_BITS = 6, SHARED_RUN = 1 << SHARED_FIRST_CHUNK_BITS };

#define SHARED_NONE UINT32_MAX

struct shared_slots {
	struct shared_slots *outgrown; /* a search may still be in it */
	uint32_t mask;
	_Atomic uint64_t items[]; /* half of the hash, and the number plus 1; or 0 */
};

/* Set the first three members of a zeroed table. */
struct shared_table {
	size_t item_size, key_size;
	size_t number_offset; /* where an item gets its own number; 0 for nowhere */

	struct shared_slots *_Atomic slots[SHARED_STRIPES];
	char *_Atomic chunks[32]; /* each twice as large as the one before */
	/* What is written often has cache lines of its own. */
	char gap[64];
	_Atomic uint32_t count;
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

/* Returns the item's number, or SHARED_NONE. `key_size` is the table's; as a constant it saves a call. */
static inline uint32_t shared_table_find(const struct shared_table *table, uint64_t hash, const void *key,
					 size_t key_size)
{
	const struct shared_slots *slots =
		atomic_load_explicit(&table->slots[hash % SHARED_STRIPES], memory_order_acquire);
	uint32_t tag = (uint32_t)(hash >> 32);

	for (uint32_t i = tag; slots; i++) {
		uint64_t slot = atomic_load_explicit(&slots->items[i & slots->mask], memory_order_acquire);

		if (!slot)
			break;
		if (slot >> 32 == tag && !memcmp(shared_table_item(table, (uint32_t)slot - 1), key, key_size))
			return (uint32_t)slot - 1;
	}
	return SHARED_NONE;
}

/* Adds a copy of the item, unless its key is there by now. Returns the number. `run` may be NULL. */
uint32_t shared_table_add(struct shared_table *table, uint64_t hash, const void *item,
			  struct shared_run *run);

/* Holds up additions, so that all items can be read. Returns a count beyond every number. */
uint32_t shared_table_freeze(struct shared_table *table);
void shared_table_thaw(struct shared_table *table);

void shared_table_deinit(struct shared_table *table);
