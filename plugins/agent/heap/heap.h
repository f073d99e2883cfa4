/*
 * The agent's job for `record --heap`. It stands in for the allocator, so it is built into a copy of the agent
 * of its own, which no other recording loads.
 *
 *     malloc.c, new.c --> sampling.c: is this block one of the few? --+--> messages.c --> the recorder
 *     extras.c            blocks.c: was it?                           |
 *     mappings.c -----------------------------------------------------+
 *
 * Each thread counts down a random number of bytes, and the block that reaches zero is sampled. All other calls
 * cost a subtraction or a load, and then jump to the real function. No block is changed, moved or padded, nothing
 * here takes a lock, and what the agent itself allocates is passed through.
 */
#pragma once

#include "../agent.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define UNPACK(...) __VA_ARGS__

struct heap_thread {
	size_t bytes_to_sample; /* 0 until the thread's first allocation */
	uint64_t random; /* 0 until it is seeded */
	int32_t tid; /* or 0 */
	bool is_busy; /* in the agent */
};

extern HIDDEN THREAD_LOCAL struct heap_thread heap_thread;

/* Counts the bytes, unless they reach the next sample: then the block must go to heap_sample. */
static inline bool heap_passes_over(size_t size)
{
	if (UNLIKELY(size >= heap_thread.bytes_to_sample))
		return false;
	heap_thread.bytes_to_sample -= size;
	return true;
}

/* Returns the block, which may be NULL. */
void *heap_sample(void *block, size_t size, uintptr_t caller);

/* Samples it without a draw. */
void heap_keep(void *block, size_t size);

typedef void *resizing_function(void *block, size_t size, uintptr_t third);

/* Calls it. That counts as a free and a new block. */
void *heap_resize(resizing_function *resize, void *old, size_t size, uintptr_t third, uintptr_t caller);

/* Returns whether the block was sampled. */
bool heap_release(void *block);

/* For an action on a range of mapped memory. */
void heap_note_range(enum heap_action action, const void *start, size_t size);

/*
 * Counts of the sampled blocks by some bits of their address, which nearly always tell a block that is not one.
 * The small table stays in the cache, and the large one still tells when the heap has many gigabytes.
 */
enum { SMALL_FILTER_BITS = 14, LARGE_FILTER_BITS = 19, FILTER_GRAIN_BITS = 5 };
extern HIDDEN _Atomic uint8_t small_filter[1 << SMALL_FILTER_BITS], large_filter[1 << LARGE_FILTER_BITS];

static inline size_t filter_place(const void *block, unsigned bits)
{
	uintptr_t grain = (uintptr_t)block >> FILTER_GRAIN_BITS;

	return (grain ^ grain >> bits) & ((1U << bits) - 1);
}

static inline bool blocks_may_hold(const void *block)
{
	return UNLIKELY(atomic_load_explicit(&small_filter[filter_place(block, SMALL_FILTER_BITS)],
					     memory_order_relaxed)) &&
	       atomic_load_explicit(&large_filter[filter_place(block, LARGE_FILTER_BITS)],
				    memory_order_relaxed);
}

/* The set of sampled blocks. Adding fails if there is no memory. The child of a fork starts with none. */
bool blocks_add(const void *block);
bool blocks_remove(const void *block);

/* Returns whether the message is on its way. A loss is counted. */
bool heap_send(enum heap_action action, uintptr_t address, size_t size);

/* The library that has malloc, unless that is the C library. What it calls in turn is its own business. */
extern HIDDEN struct code_range allocator_code;

/* Finds the real functions. Returns false while this thread is doing so. */
bool allocator_find(void);
void mappings_find(void);

/* All of the loaded file that holds the address. */
struct code_range code_range_of_file(const void *address);

/* Finds the real operators, and gives the code of those that call malloc. */
void operators_prepare(struct code_range *wrappers, size_t most);

/* Stands in for those functions of the allocator's own that it has. */
void extras_prepare(void);

/* Leads every use of the allocator's function to ours, also in libraries that are opened later. */
void binding_divert(const char *name, const void *own);

/* Changes a word of a loaded file's tables. Its page keeps its protection, which is that of PROT_*. */
void binding_store(void *word, uintptr_t value, int protection);
