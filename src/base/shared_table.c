#include "base/shared_table.h"

#include "base/pages.h"

static void place(struct shared_slots *slots, uint64_t slot)
{
	uint32_t i = (uint32_t)(slot >> 32);

	while (atomic_load_explicit(&slots->items[i & slots->mask], memory_order_relaxed))
		i++;
	atomic_store_explicit(&slots->items[i & slots->mask], slot, memory_order_release);
}

static struct shared_slots *grow(struct shared_slots *old)
{
	size_t capacity = old ? 2 * ((size_t)old->mask + 1) : 16;
	struct shared_slots *slots = allocate_touched(sizeof(*slots) + capacity * sizeof(uint64_t));

	slots->outgrown = old;
	slots->mask = (uint32_t)capacity - 1;
	for (size_t i = 0; old && i <= old->mask; i++) {
		uint64_t slot = atomic_load_explicit(&old->items[i], memory_order_relaxed);

		if (slot)
			place(slots, slot);
	}
	return slots;
}

/* Returns the first of `count` new numbers, which lie in one chunk. */
static uint32_t take_numbers(struct shared_table *table, uint32_t count)
{
	uint32_t first = atomic_fetch_add_explicit(&table->count, count, memory_order_relaxed);
	unsigned bit = 31 - (unsigned)__builtin_clz(first + SHARED_RUN);
	char *_Atomic *chunk = &table->chunks[bit - SHARED_FIRST_CHUNK_BITS];

	if (!atomic_load(chunk)) {
		/* Numbers end at 2^31, and that is reported as the lack of memory that it nearly is. */
		char *none = NULL, *made = allocate_to_fill(bit < 31 ? table->item_size << bit : PTRDIFF_MAX);

		if (!atomic_compare_exchange_strong(chunk, &none, made))
			free(made);
	}
	return first;
}

static uint32_t next_number(struct shared_table *table, struct shared_run *run)
{
	if (!run)
		return take_numbers(table, 1);
	if (run->next == run->end) {
		run->next = take_numbers(table, SHARED_RUN);
		run->end = run->next + SHARED_RUN;
		memset(shared_table_item(table, run->next), 0, SHARED_RUN * table->item_size);
	}
	return run->next++;
}

uint32_t shared_table_add(struct shared_table *table, uint64_t hash, const void *item, struct shared_run *run)
{
	struct shared_stripe *stripe = &table->stripes[hash % SHARED_STRIPES];

	spin_lock(&stripe->is_locked);
	uint32_t number = shared_table_find(table, hash, item, table->key_size);

	if (number == SHARED_NONE) {
		struct shared_slots *_Atomic *shared = &table->slots[hash % SHARED_STRIPES], *slots = *shared;

		number = next_number(table, run);
		char *copy = memcpy(shared_table_item(table, number), item, table->item_size);

		if (table->number_offset)
			memcpy(copy + table->number_offset, &number, sizeof(number));
		if (!slots || stripe->count > slots->mask / 3 * 2)
			atomic_store_explicit(shared, slots = grow(slots), memory_order_release);
		stripe->count++;
		place(slots, hash >> 32 << 32 | (number + 1));
	}
	spin_unlock(&stripe->is_locked);
	return number;
}

uint32_t shared_table_freeze(struct shared_table *table)
{
	for (size_t i = 0; i < SHARED_STRIPES; i++)
		spin_lock(&table->stripes[i].is_locked);
	return table->count;
}

void shared_table_thaw(struct shared_table *table)
{
	for (size_t i = 0; i < SHARED_STRIPES; i++)
		spin_unlock(&table->stripes[i].is_locked);
}

void shared_table_deinit(struct shared_table *table)
{
	for (size_t i = 0; i < SHARED_STRIPES; i++) {
		for (struct shared_slots *slots = table->slots[i], *next; slots; slots = next) {
			next = slots->outgrown;
			free(slots);
		}
	}
	for (size_t i = 0; i < COUNT_OF(table->chunks); i++)
		free(table->chunks[i]);
}
