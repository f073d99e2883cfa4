/* One worker's cache of frames and stacks. frame.h has the rules for what it returns. */
#pragma once

#include "replay/consumer.h"

/* Resolves any address of a sample, such as its data address, in the given CPU mode's space. */
struct frame *resolver_frame(struct resolver *resolver, const struct thread_view *thread, uint64_t address,
			     uint8_t cpu_mode);

/* The same for an address whose mode is not known, such as a branch's: tries each space. */
struct frame *resolver_frame_in_any_mode(struct resolver *resolver, const struct thread_view *thread,
					 uint64_t address);

/* Counts from 1, and changes whenever the frames and stacks given so far may be gone. */
uint64_t resolver_generation(const struct resolver *resolver);

/* The rest is for the pipeline. */

struct quality;
struct stack_options;

/* Holds frames and stacks. Batches keep it alive after its resolver has moved on to a new one. */
struct frame_store;

struct resolver *resolver_create(const struct stack_options *options, bool finds_symbols,
				 enum frame_sharing sharing, size_t budget, struct quality *quality);
void resolver_destroy(struct resolver *resolver);

/* Empties the cache. `quality` gets what was counted when the resolver is destroyed. */
void resolver_forget_all(struct resolver *resolver);

/* Starts over if the cache is full. Returns a reference to the store that the batch will use. */
struct frame_store *resolver_begin_batch(struct resolver *resolver);
void frame_store_release(struct frame_store *store);
struct arena *frame_store_arena(struct frame_store *store);

/*
 * The sample's call stack, or its location alone if it has none. `hash` is what prefetching gave for
 * it. A stack that is not worth caching is put in `passing`. Both count the sample for `quality`.
 */
struct stack *resolver_stack(struct resolver *resolver, const struct item *item, uint64_t hash,
			     struct arena *passing);
void resolver_count_location(struct resolver *resolver, struct frame *location);

enum { PREFETCHED_ENTRIES = 16 };

/*
 * Starts to load what resolver_stack will read for up to that many entries. The cache of stacks is
 * larger than a core's own, and waiting for several loads at once costs little more than for one.
 */
struct entry;
void resolver_prefetch_stacks(const struct resolver *resolver, const struct entry *entries, size_t count,
			      uint64_t *hashes);

/* The same for their locations. */
void resolver_prefetch_locations(const struct resolver *resolver, const struct entry *entries, size_t count);
