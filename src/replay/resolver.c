#include "replay/resolver.h"

#include <stdatomic.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "perfdata/spare_stack.h"
#include "replay/chain_walker.h"
#include "replay/sequencer.h"

enum { SEEN_STACKS = 1 << 16 };

struct frame_store {
	atomic_uint references;
	struct arena arena;
};

struct tallied_stack {
	struct stack_tally tally;
	struct stack stack;
};

struct known_stack {
	uint64_t check; /* of its key */
	struct stack *stack;
	void *sum; /* or NULL */
	struct repeats repeats; /* without a sum, only their number */
};

struct resolver {
	struct repeat_taker taker;
	bool wants_stacks;
	size_t budget;
	struct frame_store *store;
	uint64_t generation; /* counts the stores */
	struct frame_cache frames;
	struct hash_table stacks; /* of struct known_stack */
	struct arena known; /* holds those close together */
	struct stack_tally *tallies; /* of every stack in the store */
	struct chain_builder builder;
	struct chain_walker walker;
	struct quality judged;
	uint16_t seen[SEEN_STACKS]; /* some bits of the hashes of stacks that were not cached */
};

static struct frame_rules choose_rules(const struct stack_options *options, const struct consumer *demand,
				       const struct quality *quality)
{
	bool wants_stacks = demand->needs & NEED_STACK;
	struct frame_rules rules = { demand->sharing, wants_stacks ? options->inlines : INLINE_NEVER,
				     demand->needs & NEED_SYMBOLS, options->places_calls };

	VECTOR_FOR_EACH (each, &quality->recording->events) {
		const struct event *event = *each;

		rules.expands_user_frames |= rules.inlines == INLINE_UNWOUND && event_was_unwound(event);
		rules.may_expand_user_frames |=
			rules.inlines != INLINE_NEVER && event_has(event, PERF_SAMPLE_STACK_USER);
		if (wants_stacks && event_has(event, PERF_SAMPLE_CALLCHAIN) &&
		    !event->attribute.exclude_callchain_user && !event_was_unwound(event))
			rules.frame_pointer_judge = quality->tables;
	}
	return rules;
}

struct resolver *resolver_create(const struct stack_options *options, const struct consumer *demand,
				 struct repeat_taker taker, size_t budget, struct quality *quality)
{
	struct resolver *resolver = NEW(struct resolver);

	resolver->walker = (struct chain_walker){ &resolver->frames, options->most_frames };
	resolver->taker = taker;
	resolver->wants_stacks = demand->needs & NEED_STACK;
	resolver->frames.rules = choose_rules(options, demand, quality);
	resolver->budget = budget;
	resolver->builder = (struct chain_builder){ .quality = quality, .most_frames = options->most_frames };
	resolver->builder.has_false_entries =
		unwinder_chains_have_false_entries(recording_machine(quality->recording));
	quality_init(&resolver->judged, quality->recording, quality->tables);
	return resolver;
}

void frame_store_release(struct frame_store *store)
{
	if (!store || atomic_fetch_sub(&store->references, 1) > 1)
		return;
	arena_deinit(&store->arena);
	free(store);
}

uint64_t resolver_generation(const struct resolver *resolver)
{
	return resolver->generation;
}

struct arena *frame_store_arena(struct frame_store *store)
{
	return &store->arena;
}

static struct tallied_stack *make_stack(struct arena *arena, struct frame *const *frames, size_t count)
{
	struct tallied_stack *made = arena_allocate(arena, sizeof(*made) + count * sizeof(*frames));

	made->tally.stack = &made->stack;
	made->stack.arena = arena;
	made->stack.count = (uint32_t)count;
	if (count)
		memcpy(made->stack.frames, frames, count * sizeof(*frames));
	return made;
}

/* It is judged when the cache is emptied, and its uses are known. */
static struct stack *keep_stack(struct resolver *resolver, struct tallied_stack *made)
{
	made->tally.next = resolver->tallies;
	resolver->tallies = &made->tally;
	return &made->stack;
}

static struct stack *stack_of_location(struct resolver *resolver, struct frame *location)
{
	struct cached_frame *cached = cached_frame_of(location);

	if (UNLIKELY(!cached->alone))
		cached->alone = keep_stack(resolver, make_stack(&resolver->store->arena, &location, 1));
	return cached->alone;
}

static struct stack_tally *tally_of(struct stack *stack)
{
	return &CONTAINER_OF(stack, struct tallied_stack, stack)->tally;
}

static void hand_in_repeats(struct resolver *resolver)
{
	HASH_TABLE_FOR_EACH (slot, &resolver->stacks) {
		const struct known_stack *known = slot->value;

		tally_of(known->stack)->uses += known->repeats.samples;
		if (known->sum && known->repeats.samples)
			resolver->taker.add(resolver->taker.state, known->sum, &known->repeats);
	}
	hash_table_deinit(&resolver->stacks);
	arena_deinit(&resolver->known);
}

void resolver_forget_all(struct resolver *resolver)
{
	hand_in_repeats(resolver);
	for (struct stack_tally *tally = TAKE(resolver->tallies); tally; tally = tally->next)
		quality_add_tally(&resolver->judged, tally, resolver->frames.rules.finds_symbols);
	frame_store_release(TAKE(resolver->store));
	frame_cache_empty(&resolver->frames);
	chain_walker_empty(&resolver->walker);
}

void resolver_destroy(struct resolver *resolver)
{
	resolver_forget_all(resolver);
	quality_add_part(resolver->builder.quality, &resolver->judged);
	quality_deinit(&resolver->judged);
	chain_builder_deinit(&resolver->builder);
	free(resolver);
}

struct frame_store *resolver_begin_batch(struct resolver *resolver)
{
	size_t slots = resolver->frames.frames.capacity + resolver->frames.functions.capacity +
		       resolver->stacks.capacity;

	if (resolver->store &&
	    resolver->store->arena.size + resolver->known.size + slots * sizeof(struct hash_slot) >
		    resolver->budget)
		resolver_forget_all(resolver);
	if (!resolver->store) {
		resolver->store = NEW(struct frame_store);
		resolver->store->references = 1;
		resolver->generation++;
		frame_cache_begin(&resolver->frames, &resolver->store->arena);
	}
	atomic_fetch_add(&resolver->store->references, 1);
	return resolver->store;
}

struct frame *resolver_frame(struct resolver *resolver, const struct thread_view *thread, uint64_t address,
			     uint8_t cpu_mode)
{
	return frame_cache_find(&resolver->frames, thread, address, cpu_mode);
}

struct frame *resolver_frame_in_any_mode(struct resolver *resolver, const struct thread_view *thread,
					 uint64_t address)
{
	bool is_kernel =
		!thread_view_find_user(thread, address) && address_space_find(thread->kernel, address);

	return resolver_frame(resolver, thread, address,
			      is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

/* The digest of the chain, which may be NULL, with the rest mixed in so that a lone address has an exact key. */
static inline void set_key(struct chain chain, uint64_t address, uint64_t context, struct stack_key *key)
{
	XXH128_hash_t digest =
		chain.addresses ? XXH3_128bits(chain.addresses, 8 * chain.count) : (XXH128_hash_t){ 0 };

	key->check = digest.high64 ^ context;
	key->hash = hash_combine(hash_combine(digest.low64, address), context);
}

/* Chains that are alike may have ended for different reasons. */
static inline uint64_t context_of_stack(const struct thread_view *thread, uint16_t misc)
{
	return thread->spaces_id << 16 | (misc & STACK_END_BITS);
}

static bool has_check(const void *known, const void *check)
{
	return ((const struct known_stack *)known)->check == *(const uint64_t *)check;
}

static inline struct known_stack *find_known(const struct resolver *resolver, const struct stack_key *key)
{
	if (LIKELY(key->likely && key->likely->check == key->check))
		return key->likely;
	return hash_table_find(&resolver->stacks, key->hash, has_check, &key->check);
}

static struct known_stack *add_known(struct resolver *resolver, const struct stack_key *key,
				     struct stack *stack)
{
	struct known_stack *known = ARENA_NEW(&resolver->known, struct known_stack);

	known->check = key->check;
	known->stack = stack;
	hash_table_add(&resolver->stacks, key->hash, known);
	return known;
}

static inline size_t seen_index(uint64_t hash)
{
	return (hash >> 16) % SEEN_STACKS;
}

/* A stack is worth keeping when it comes a second time. */
static bool is_worth_keeping(struct resolver *resolver, uint64_t hash)
{
	uint16_t *seen = &resolver->seen[seen_index(hash)], mark = (uint16_t)(hash >> 48);
	bool was_seen = *seen == mark;

	*seen = mark;
	return was_seen;
}

/* The stack is kept in the store, unless it is to be in `passing`. */
static __attribute__((noinline)) struct stack *make_chain(struct resolver *resolver, const struct item *item,
							  struct chain chain, struct arena *passing)
{
	struct stack_tally tally = chain_walker_walk(&resolver->walker, item->thread, chain);
	struct tallied_stack *made = make_stack(passing ?: &resolver->store->arena,
						resolver->walker.frames.items, resolver->walker.frames.count);

	made->tally.origin = tally.origin;
	made->tally.end = tally.end;
	if (made->tally.origin == FROM_FRAME_POINTERS && event_was_unwound(item->event)) {
		made->tally.origin = FROM_RECORDER;
		made->tally.end = stack_end_from_misc(item->sample.misc);
	}
	made->tally.uses = 1;
	if (!passing)
		return keep_stack(resolver, made);
	quality_add_tally(&resolver->judged, &made->tally, resolver->frames.rules.finds_symbols);
	return &made->stack;
}

static inline struct stack *stack_of_chain(struct resolver *resolver, const struct item *item,
					   struct chain chain, const struct stack_key *key,
					   struct arena *passing)
{
	struct stack_key own = { 0 };

	/* One that may repeat has been searched for, and resolver_expect_repeats will add it. */
	if (key && key->use == KEY_OF_SAMPLE)
		return make_chain(resolver, item, chain,
				  is_worth_keeping(resolver, key->hash) ? NULL : passing);
	if (!key || key->use == KEY_UNKNOWN) {
		set_key(chain, 0, context_of_stack(item->thread, item->sample.misc), &own);
		key = &own;
	}
	struct known_stack *known = find_known(resolver, key);

	if (LIKELY(known)) {
		known->repeats.samples++;
		return known->stack;
	}
	if (!is_worth_keeping(resolver, key->hash))
		return make_chain(resolver, item, chain, passing);
	return add_known(resolver, key, make_chain(resolver, item, chain, NULL))->stack;
}

void resolver_count_location(struct resolver *resolver, struct frame *location)
{
	tally_of(stack_of_location(resolver, location))->uses++;
}

static __attribute__((noinline)) struct stack *stack_on_second_try(struct resolver *resolver,
								   struct item item, struct arena *passing)
{
	struct chain chain = chain_builder_retry(&resolver->builder, &item);

	return stack_of_chain(resolver, &item, chain, NULL, passing);
}

struct stack *resolver_stack(struct resolver *resolver, const struct item *item, const struct stack_key *key,
			     struct arena *passing)
{
	const struct sample *sample = &item->sample;
	struct chain chain = { sample->callchain, sample->callchain_count };

	if (UNLIKELY(spare_stack_may_follow(sample->misc)) && event_was_unwound(item->event) &&
	    chain.addresses)
		return stack_on_second_try(resolver, *item, passing);
	if (chain_needs_building(item->event) || resolver->builder.has_false_entries)
		chain = chain_builder_build(&resolver->builder, item);
	if (chain.addresses)
		return stack_of_chain(resolver, item, chain, key, passing);
	struct frame *location = resolver_frame(resolver, item->thread, sample->ip, sample->cpu_mode);

	resolver_count_location(resolver, location);
	return stack_of_location(resolver, location);
}

/* Whether the entry is a sample that has nothing after its fixed fields but a call chain that stands as it is. */
static inline bool is_plain(const struct resolver *resolver, const struct entry *entry)
{
	return entry->record->type == PERF_RECORD_SAMPLE && sample_check_is_complete(entry->event) &&
	       !entry->layout && !resolver->builder.has_false_entries &&
	       !(spare_stack_may_follow(entry->record->misc) && event_was_unwound(entry->event));
}

static inline struct chain chain_of_entry(const struct resolver *resolver, const struct entry *entry)
{
	const uint8_t *rest = entry->record->body + entry->event->offsets.end;

	if (!resolver->wants_stacks || !event_has(entry->event, PERF_SAMPLE_CALLCHAIN))
		return (struct chain){ 0 };
	return (struct chain){ (const void *)(rest + 8), load_u64(rest) };
}

/* It is written in place, as a copy would have to wait for the stores of its members. */
static inline void find_key(const struct resolver *resolver, const struct entry *entry, struct stack_key *key)
{
	enum { EVENT_BITS = 8 };
	const struct event *event = entry->event;
	const struct record *record = entry->record;

	key->use = KEY_UNKNOWN;
	key->hash = 0;
	if (!is_plain(resolver, entry) || !sample_seems_whole(event, record))
		return;
	struct chain chain = chain_of_entry(resolver, entry);

	if (resolver->taker.add && event->index < 1 << EVENT_BITS &&
	    (int32_t)word_or(record->body, event->offsets.thread, UINT64_MAX) == entry->thread->pid) {
		set_key(chain, word_or(record->body, event->offsets.ip, 0),
			~((entry->thread->id << EVENT_BITS | event->index) << 16 | record->misc), key);
		key->use = KEY_OF_SAMPLE;
	} else if (chain.addresses) {
		set_key(chain, 0, context_of_stack(entry->thread, record->misc), key);
		key->use = KEY_OF_STACK;
	}
}

static void prefetch_new_stack(const struct resolver *resolver, const struct entry *entry, uint64_t hash)
{
	enum { LIKELY_RARE_FRAMES = 6 };
	struct chain chain = chain_of_entry(resolver, entry);

	prefetch_line(&resolver->seen[seen_index(hash)]);
	for (size_t i = 1; i < MINIMUM(chain.count, (size_t)LIKELY_RARE_FRAMES + 1); i++)
		prefetch_line(recent_home(&resolver->frames, entry->thread, chain.addresses[i]));
}

void resolver_prefetch_stacks(const struct resolver *resolver, const struct entry *entries, size_t count,
			      struct stack_key *keys)
{
	const struct hash_table *stacks = &resolver->stacks;

	for (size_t i = 0; i < count; i++) {
		find_key(resolver, &entries[i], &keys[i]);
		if (stacks->count)
			prefetch_line(&stacks->slots[hash_table_home(stacks, keys[i].hash)]);
	}
	for (size_t i = 0; i < count; i++) {
		struct known_stack *known =
			keys[i].use == KEY_UNKNOWN ? NULL : hash_table_get(stacks, keys[i].hash);

		if (known) {
			prefetch_line(known);
			prefetch_line((const char *)(known + 1) - 1);
		} else if (keys[i].use != KEY_UNKNOWN) {
			prefetch_new_stack(resolver, &entries[i], keys[i].hash);
		}
		keys[i].likely = known;
	}
}

size_t resolver_take_repeats(struct resolver *resolver, const struct entry *entries,
			     const struct stack_key *keys, size_t count)
{
	size_t taken = 0;

	for (struct known_stack *known; taken < count && keys[taken].use == KEY_OF_SAMPLE &&
					(known = find_known(resolver, &keys[taken]));
	     taken++) {
		const struct event *event = entries[taken].event;
		uint64_t period = word_or(entries[taken].record->body, event->offsets.period,
					  event->attribute.sample_period);

		known->repeats.samples++;
		known->repeats.periods += period;
		known->repeats.squares += (unsigned __int128)period * period;
	}
	return taken;
}

void resolver_expect_repeats(struct resolver *resolver, const struct item *item, const struct stack_key *key)
{
	struct stack *stack = item->stack ?: stack_of_location(resolver, item->location);

	if (stack->arena == &resolver->store->arena)
		add_known(resolver, key, stack)->sum = item->sum;
}

void resolver_prefetch_locations(const struct resolver *resolver, const struct entry *entries, size_t count)
{
	const struct recent_frame *slots[PREFETCHED_ENTRIES];
	size_t found = 0;

	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		if (entry->record->type != PERF_RECORD_SAMPLE || entry->layout ||
		    entry->event->offsets.ip == NO_FIELD)
			continue;
		uint64_t address = load_u64(entry->record->body + entry->event->offsets.ip);

		slots[found] = recent_home(&resolver->frames, entry->thread, address);
		prefetch_line(slots[found++]);
	}
	for (size_t i = 0; i < found; i++) {
		if (!slots[i]->frame)
			continue;
		prefetch_line(&slots[i]->frame->binary);
		prefetch_line(&slots[i]->frame->memo);
	}
}
