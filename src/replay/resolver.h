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

/* A consumer's `add_repeats` with its worker's state; or NULL. */
struct repeat_taker {
	void (*add)(void *state, void *sum, const struct repeats *repeats);
	void *state;
};

/* `demand` gives the needs and the sharing. */
struct resolver *resolver_create(const struct stack_options *options, const struct consumer *demand,
				 struct repeat_taker taker, size_t budget, struct quality *quality);
void resolver_destroy(struct resolver *resolver);

/* Empties the cache, and hands in the repeats. `quality` gets what was counted when the resolver is destroyed. */
void resolver_forget_all(struct resolver *resolver);

/* Starts over if the cache is full. Returns a reference to the store that the batch will use. */
struct frame_store *resolver_begin_batch(struct resolver *resolver);
void frame_store_release(struct frame_store *store);
struct arena *frame_store_arena(struct frame_store *store);

/*
 * A stack is known by a digest of 128 bits, so a search compares no addresses. Where repeats are taken, the key also
 * has all else that decides the sample's sum.
 */
struct stack_key {
	uint64_t hash, check;
	enum { KEY_UNKNOWN, KEY_OF_STACK, KEY_OF_SAMPLE } use;
	struct known_stack *likely; /* what has that hash, or NULL */
};

/*
 * The sample's call stack, or its location alone if it has none. `key` is what prefetching gave for
 * it. A stack that is not worth caching is put in `passing`. Both count the sample for `quality`.
 */
struct stack *resolver_stack(struct resolver *resolver, const struct item *item, const struct stack_key *key,
			     struct arena *passing);
void resolver_count_location(struct resolver *resolver, struct frame *location);

enum { PREFETCHED_ENTRIES = 16 };

/*
 * Starts to load what resolver_stack will read for up to that many entries. The cache of stacks is
 * larger than a core's own, and waiting for several loads at once costs little more than for one.
 */
struct entry;
void resolver_prefetch_stacks(const struct resolver *resolver, const struct entry *entries, size_t count,
			      struct stack_key *keys);

/* Counts the entries for as long as they repeat earlier ones, and returns how many did. */
size_t resolver_take_repeats(struct resolver *resolver, const struct entry *entries,
			     const struct stack_key *keys, size_t count);

/* After the consumer's work on one with a KEY_OF_SAMPLE that did not. */
void resolver_expect_repeats(struct resolver *resolver, const struct item *item, const struct stack_key *key);

/* The same for their locations. */
void resolver_prefetch_locations(const struct resolver *resolver, const struct entry *entries, size_t count);
