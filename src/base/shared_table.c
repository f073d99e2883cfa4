#include "base/shared_table.h"

#include <sys/mman.h>

static void place(_Atomic uint64_t *items, uint32_t mask, uint64_t slot)
{
	uint32_t i = (uint32_t)(slot >> 32);

	while (atomic_load_explicit(&items[i & mask], memory_order_relaxed))
		i++;
	atomic_store_explicit(&items[i & mask], slot, memory_order_release);
}

/* A search that is still in them finds empty slots, and only misses. */
static void give_back(const _Atomic uint64_t *slots, size_t count)
{
	enum { WORTH_A_CALL = 8192 };
	size_t page = (size_t)getpagesize(), before = -(uintptr_t)slots % page;

	if (count >= WORTH_A_CALL)
		madvise((char *)slots + before, (count * sizeof(*slots) - before) / page * page,
			MADV_DONTNEED);
}

static void grow(struct shared_table *table, struct shared_slots *slots)
{
	const _Atomic uint64_t *old = slots->items;
	uint32_t mask = 2 * slots->mask + (old ? 1 : 15);

	spin_lock(&table->is_growing);
	_Atomic uint64_t *items = arena_allocate(&table->slot_arena, ((size_t)mask + 1) * sizeof(*items));

	spin_unlock(&table->is_growing);
	for (size_t i = 0; old && i <= mask / 2; i++) {
		uint64_t slot = atomic_load_explicit(&old[i], memory_order_relaxed);

		if (slot)
			place(items, mask, slot);
	}
	slots->items = items;
	slots->mask = mask;
	give_back(old, mask / 2 + 1);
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
		struct shared_slots *slots = &table->slots[hash % SHARED_STRIPES];

		number = next_number(table, run);
		char *copy = memcpy(shared_table_item(table, number), item, table->item_size);

		if (table->number_offset)
			memcpy(copy + table->number_offset, &number, sizeof(number));
		if (stripe->count++ >= slots->mask / 3 * 2)
			grow(table, slots);
		place(slots->items, slots->mask, hash >> 32 << 32 | (number + 1));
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

void shared_table_seal(struct shared_table *table)
{
	arena_deinit(&table->slot_arena);
	memset(table->slots, 0, sizeof(table->slots));
}

void shared_table_deinit(struct shared_table *table)
{
	arena_deinit(&table->slot_arena);
	for (size_t i = 0; i < COUNT_OF(table->chunks); i++)
		free(atomic_exchange(&table->chunks[i], NULL));
}
