/*
 * The addresses of the sampled blocks, without locks. An address has one bucket in each level and lies in the
 * first that had room, so nothing ever moves. Each level is four times the last, and is mapped when needed.
 */
#include <sys/mman.h>

#include "heap.h"

enum { BUCKET_SLOTS = 8, FIRST_LEVEL_BITS = 9, LEVELS = 12 };

struct bucket {
	_Atomic uintptr_t slots[BUCKET_SLOTS];
};

_Atomic uint8_t small_filter[1 << SMALL_FILTER_BITS], large_filter[1 << LARGE_FILTER_BITS];
static struct bucket *_Atomic levels[LEVELS];

static unsigned bits_of(unsigned level)
{
	return FIRST_LEVEL_BITS + 2 * level;
}

static bool map_level(unsigned level)
{
	size_t size = sizeof(struct bucket) << bits_of(level);
	struct bucket *none = NULL, *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
						   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	if (madvise(memory, size, MADV_WIPEONFORK) ||
	    !atomic_compare_exchange_strong(&levels[level], &none, memory))
		munmap(memory, size);
	return levels[level];
}

static bool replace(unsigned level, const void *block, uintptr_t old, uintptr_t new)
{
	uint64_t hash = (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15);
	struct bucket *bucket = &levels[level][hash >> (64 - bits_of(level))];

	for (size_t i = 0; i < BUCKET_SLOTS; i++) {
		uintptr_t found = atomic_load_explicit(&bucket->slots[i], memory_order_relaxed);

		if (found == old && atomic_compare_exchange_strong(&bucket->slots[i], &found, new))
			return true;
	}
	return false;
}

/* A counter that has been full stays so. One that is too high only costs a search. */
static void change_counter(_Atomic uint8_t *counter, int change)
{
	uint8_t old = *counter;

	while (old != UINT8_MAX && !atomic_compare_exchange_weak(counter, &old, (uint8_t)(old + change)))
		;
}

static void count(const void *block, int change)
{
	change_counter(&small_filter[filter_place(block, SMALL_FILTER_BITS)], change);
	change_counter(&large_filter[filter_place(block, LARGE_FILTER_BITS)], change);
}

bool blocks_add(const void *block)
{
	for (unsigned level = 0; level < LEVELS && (levels[level] || map_level(level)); level++) {
		if (replace(level, block, 0, (uintptr_t)block)) {
			count(block, 1);
			return true;
		}
	}
	return false;
}

bool blocks_remove(const void *block)
{
	for (unsigned level = 0; block && level < LEVELS && levels[level]; level++) {
		if (replace(level, block, (uintptr_t)block, 0)) {
			count(block, -1);
			return true;
		}
	}
	return false;
}
