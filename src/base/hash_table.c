#include "base/hash_table.h"

#include "base/pages.h"

enum { LARGE_TABLE = 1 << 18 };

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t other = size;
	uint64_t tail = 0;

	/* Two lanes, so that one multiplication need not wait for the last. */
	for (; size >= 16; size -= 16, next += 16) {
		hash = hash_combine(hash, load_u64(next));
		other = hash_combine(other, load_u64(next + 8));
	}
	if (size >= 8) {
		hash = hash_combine(hash, load_u64(next));
		size -= 8;
		next += 8;
	}
	while (size--)
		tail = tail << 8 | *next++;
	return hash_combine(hash_combine(other, tail) + 1, hash);
}

static void place(struct hash_table *table, struct hash_slot slot)
{
	size_t i = hash_table_home(table, slot.key);

	while (table->slots[i].value)
		i = (i + 1) & (table->capacity - 1);
	table->slots[i] = slot;
}

static void grow(struct hash_table *table)
{
	struct hash_table old = *table;

	table->capacity = old.capacity ? old.capacity * 2 : 16;
	table->slots = allocate_touched(table->capacity * sizeof(*table->slots));
	HASH_TABLE_FOR_EACH (slot, &old)
		place(table, *slot);
	free(old.slots);
}

void hash_table_add(struct hash_table *table, uint64_t key, void *value)
{
	/* A table that outgrows the caches pays for each line, and hardly for a few more steps within one. */
	if (table->count >= (table->capacity < LARGE_TABLE ? table->capacity / 2 : table->capacity / 4 * 3))
		grow(table);
	place(table, (struct hash_slot){ key, value });
	table->count++;
}

static struct hash_slot *slot_of(const struct hash_table *table, uint64_t key)
{
	if (!table->capacity)
		return NULL;
	for (size_t i = hash_table_home(table, key); table->slots[i].value;
	     i = (i + 1) & (table->capacity - 1))
		if (table->slots[i].key == key)
			return &table->slots[i];
	return NULL;
}

void *hash_table_put(struct hash_table *table, uint64_t key, void *value)
{
	struct hash_slot *slot = slot_of(table, key);

	if (!slot) {
		hash_table_add(table, key, value);
		return NULL;
	}
	void *replaced = slot->value;

	slot->value = value;
	return replaced;
}

void *hash_table_remove(struct hash_table *table, uint64_t key)
{
	struct hash_slot *slot = slot_of(table, key);

	if (!slot)
		return NULL;
	void *removed = slot->value;
	size_t mask = table->capacity - 1;

	slot->value = NULL;
	table->count--;
	/* The entries behind the hole may have been pushed past it, so place them again. */
	for (size_t i = ((size_t)(slot - table->slots) + 1) & mask; table->slots[i].value;
	     i = (i + 1) & mask) {
		struct hash_slot moved = table->slots[i];

		table->slots[i].value = NULL;
		place(table, moved);
	}
	return removed;
}

void hash_table_deinit(struct hash_table *table)
{
	free(table->slots);
	*table = (struct hash_table){ 0 };
}

void hash_table_deinit_freeing(struct hash_table *table)
{
	HASH_TABLE_FOR_EACH (slot, table)
		free(slot->value);
	hash_table_deinit(table);
}
