/*
 * An open-addressing table from 64-bit keys to non-NULL pointers. A zeroed table is empty.
 *
 * Used as a map, the key is the number itself. Used as a set of larger things, the key is the
 * thing's hash and `hash_table_find` tells equal hashes apart.
 */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

struct hash_slot {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

struct hash_table {
	struct hash_slot *slots;
	size_t capacity; /* a power of two */
	size_t count;
};

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static inline uint64_t hash_pointer(uint64_t hash, const void *pointer)
{
	return hash_combine(hash, (uintptr_t)pointer);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

static inline size_t hash_table_home(const struct hash_table *table, uint64_t key)
{
	return (size_t)((key ^ key >> 32) * 0xd6e8feb86659fd93ULL >> 32) & (table->capacity - 1);
}

/* Returns the value under `key` that `matches` accepts (any, if that is NULL), or NULL. */
static inline void *hash_table_find(const struct hash_table *table, uint64_t key,
				    bool (*matches)(const void *value, const void *wanted),
				    const void *wanted)
{
	if (!table->capacity)
		return NULL;
	for (size_t i = hash_table_home(table, key);; i = (i + 1) & (table->capacity - 1)) {
		const struct hash_slot *slot = &table->slots[i];

		if (!slot->value || (slot->key == key && (!matches || matches(slot->value, wanted))))
			return slot->value;
	}
}

static inline void *hash_table_get(const struct hash_table *table, uint64_t key)
{
	return hash_table_find(table, key, NULL, NULL);
}

/* Adds a value, also beside others with the same key. */
void hash_table_add(struct hash_table *table, uint64_t key, void *value);
/* Sets the value of a key, and returns the one that it replaces, or NULL. */
void *hash_table_put(struct hash_table *table, uint64_t key, void *value);
/* Removes a key, and returns its value, or NULL. */
void *hash_table_remove(struct hash_table *table, uint64_t key);
void hash_table_deinit(struct hash_table *table);
/* Also calls free() on every value. */
void hash_table_deinit_freeing(struct hash_table *table);

/* The order is arbitrary: sort before anything reaches the output. */
#define HASH_TABLE_FOR_EACH(slot, table)                                       \
	for (struct hash_slot * (slot) = (table)->slots;                       \
	     (slot) && (slot) != (table)->slots + (table)->capacity; (slot)++) \
		if ((slot)->value)
