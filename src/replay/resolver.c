#include "replay/resolver.h"

#include <stdatomic.h>

#include "base/pages.h"
#include "perfdata/spare_stack.h"
#include "replay/chain_builder.h"
#include "replay/sequencer.h"
#include "symbols/source.h"

enum { LEAST_RECENT_FRAMES = 4096, SEEN_STACKS = 1 << 16, TAIL_SLOTS = 8, KEPT_MAPPINGS = 16 };

struct frame_store {
	atomic_uint references;
	struct arena arena;
};

struct cached_frame {
	struct frame frame;
	uint64_t uses_alone; /* kept beside the memo, which the consumer reads anyway */
	uint64_t mapping_id; /* `frame.mapping` may be gone, so it cannot be asked */
	struct stack *alone; /* the stack of this frame only, or NULL */
	/* With what was inlined there, as an exact address and as a return address; NULL until asked. */
	struct stack *expansions[2];
	struct frame *call; /* see places_calls */
};

struct tallied_stack {
	struct stack_tally tally;
	struct stack stack;
};

struct cached_stack {
	uint64_t spaces_id;
	struct stack *stack;
	size_t count;
	uint64_t chain[];
};

struct chain_key {
	uint64_t spaces_id;
	const unaligned_u64 *chain;
	size_t count;
};

struct recent_frame {
	uint64_t address, spaces_and_mode;
	struct frame *frame;
};

/* Spares the search for the mapping. */
struct recent_frames {
	struct recent_frame *slots;
	size_t mask, count;
	size_t new_frames; /* how many of those had not been resolved before */
};

/* The outer end of the chain that a thread had last, as far as each entry gave one frame. The next mostly shares it. */
struct chain_tail {
	uint64_t spaces_id;
	uint8_t cpu_mode, origin;
	VECTOR(uint64_t) addresses;
	VECTOR(struct frame *) frames;
};

struct resolver {
	struct stack_options options;
	bool finds_symbols, expands_user_frames;
	enum frame_sharing sharing;
	size_t budget;
	struct frame_store *store;
	uint64_t generation; /* counts the stores */
	struct hash_table frames; /* by mapping, so they outlast other changes to an address space */
	const struct mapping *kept_mappings[KEPT_MAPPINGS]; /* copies in the store, by id */
	struct hash_table stacks;
	struct stack_tally *tallies; /* of every stack in the store */
	VECTOR(struct cached_frame *) used_alone;
	struct chain_builder builder;
	VECTOR(struct frame *) scratch;
	struct quality judged;
	struct chain_tail tails[TAIL_SLOTS];
	/* For user space and for the kernel, whose few frames stay close together however many processes pass. */
	struct recent_frames recent[2];
	uint16_t seen[SEEN_STACKS]; /* some bits of the hashes of stacks that were not cached */
};

struct resolver *resolver_create(const struct stack_options *options, bool finds_symbols,
				 enum frame_sharing sharing, size_t budget, struct quality *quality)
{
	struct resolver *resolver = NEW(struct resolver);

	resolver->options = *options;
	resolver->finds_symbols = finds_symbols;
	resolver->sharing = sharing;
	resolver->budget = budget;
	VECTOR_FOR_EACH (event, &quality->recording->events)
		resolver->expands_user_frames |=
			options->inlines == INLINE_UNWOUND && event_was_unwound(*event);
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

static struct stack *stack_of_location(struct resolver *resolver, struct cached_frame *cached)
{
	if (!cached->alone)
		cached->alone = keep_stack(resolver, make_stack(&resolver->store->arena,
								&(struct frame *){ &cached->frame }, 1));
	return cached->alone;
}

static struct stack_tally *tally_of(struct stack *stack)
{
	return &CONTAINER_OF(stack, struct tallied_stack, stack)->tally;
}

void resolver_forget_all(struct resolver *resolver)
{
	VECTOR_FOR_EACH (cached, &resolver->used_alone)
		tally_of(stack_of_location(resolver, *cached))->uses = (*cached)->uses_alone;
	VECTOR_DEINIT(&resolver->used_alone);
	for (struct stack_tally *tally = TAKE(resolver->tallies); tally; tally = tally->next)
		if (tally->uses)
			quality_add_tally(&resolver->judged, tally, resolver->finds_symbols);
	frame_store_release(TAKE(resolver->store));
	hash_table_deinit(&resolver->frames);
	hash_table_deinit(&resolver->stacks);
	memset(resolver->kept_mappings, 0, sizeof(resolver->kept_mappings));
	for (size_t side = 0; side < COUNT_OF(resolver->recent); side++)
		free(TAKE(resolver->recent[side].slots));
	for (struct chain_tail *tail = resolver->tails; tail < resolver->tails + TAIL_SLOTS; tail++) {
		VECTOR_DEINIT(&tail->addresses);
		VECTOR_DEINIT(&tail->frames);
	}
}

void resolver_destroy(struct resolver *resolver)
{
	resolver_forget_all(resolver);
	quality_add_part(resolver->builder.quality, &resolver->judged);
	quality_deinit(&resolver->judged);
	chain_builder_deinit(&resolver->builder);
	VECTOR_DEINIT(&resolver->scratch);
	free(resolver);
}

static void recent_frames_init(struct recent_frames *recent, size_t capacity)
{
	*recent = (struct recent_frames){ allocate_touched(capacity * sizeof(*recent->slots)), capacity - 1 };
}

struct frame_store *resolver_begin_batch(struct resolver *resolver)
{
	size_t table_bytes =
		(resolver->frames.capacity + resolver->stacks.capacity) * sizeof(struct hash_slot);

	if (resolver->store && resolver->store->arena.size + table_bytes > resolver->budget)
		resolver_forget_all(resolver);
	if (!resolver->store) {
		resolver->store = NEW(struct frame_store);
		resolver->store->references = 1;
		resolver->generation++;
		for (size_t side = 0; side < COUNT_OF(resolver->recent); side++)
			recent_frames_init(&resolver->recent[side], MAXIMUM(resolver->recent[side].mask + 1,
									    (size_t)LEAST_RECENT_FRAMES));
	}
	atomic_fetch_add(&resolver->store->references, 1);
	return resolver->store;
}

/* The kernel's recorded range ends with its text. Its start-up code, where idle stacks begin, follows. */
static const struct mapping *find_beyond_kernel_text(const struct address_space *space, uint64_t address)
{
	const struct mapping *below = NULL;

	for (const struct mapping *next;
	     (next = address_space_next(space, below ? below->end : 0)) && next->end <= address;)
		below = next;
	return below && binary_kind(below->binary) == BINARY_KERNEL &&
			       binary_find_symbol(below->binary, address) ?
		       below :
		       NULL;
}

static const struct mapping *find_mapping(const struct thread_view *thread, uint64_t address,
					  uint8_t cpu_mode)
{
	if (cpu_mode == PERF_RECORD_MISC_USER)
		return thread_view_find_user(thread, address);
	if (cpu_mode == PERF_RECORD_MISC_KERNEL)
		return address_space_find(thread->kernel, address) ?:
			       find_beyond_kernel_text(thread->kernel, address);
	return thread_view_find_guest(thread, address, cpu_mode);
}

struct frame_key {
	uint64_t address, mapping_id;
	uint8_t cpu_mode;
};

static bool is_same_frame(const void *value, const void *wanted)
{
	const struct cached_frame *cached = value;
	const struct frame_key *key = wanted;

	return cached->frame.address == key->address && cached->mapping_id == key->mapping_id &&
	       cached->frame.cpu_mode == key->cpu_mode;
}

static void locate(const struct resolver *resolver, struct frame *frame)
{
	frame->source_offset = frame->offset = frame->address;
	if (!frame->mapping)
		return;
	frame->binary = frame->mapping->binary;
	frame->always_expands =
		resolver->options.inlines != INLINE_NEVER &&
		(resolver->options.inlines == INLINE_ALWAYS ||
		 (resolver->expands_user_frames && frame->cpu_mode == PERF_RECORD_MISC_USER) ||
		 binary_kind(frame->binary) == BINARY_JIT_DUMP);
	frame->source_offset = frame->offset = mapping_offset(frame->mapping, frame->address);
	if (resolver->finds_symbols)
		frame->symbol = binary_find_symbol(frame->binary, frame->offset);
	if (frame->symbol)
		frame->name = symbol_name(frame->binary, frame->symbol);
}

static bool is_same_place(const void *value, const void *wanted)
{
	const struct frame *a = &((const struct cached_frame *)value)->frame, *b = wanted;

	return a->offset == b->offset && a->binary == b->binary && a->cpu_mode == b->cpu_mode &&
	       a->mapping->end - a->mapping->start == b->mapping->end - b->mapping->start;
}

/* A frame that processes share outlives the mapping of the first. */
static const struct mapping *keep_mapping(struct resolver *resolver, const struct mapping *mapping)
{
	const struct mapping **kept = &resolver->kept_mappings[mapping->id % KEPT_MAPPINGS];

	if (!*kept || (*kept)->id != mapping->id)
		*kept = arena_copy(&resolver->store->arena, mapping, sizeof(*mapping));
	return *kept;
}

static struct cached_frame *add_frame(struct resolver *resolver, uint64_t hash, const struct mapping *mapping,
				      uint64_t address, uint8_t cpu_mode)
{
	struct cached_frame *cached = ARENA_NEW(&resolver->store->arena, struct cached_frame);

	cached->frame.address = address;
	cached->frame.mapping = mapping;
	cached->frame.cpu_mode = cpu_mode;
	cached->mapping_id = mapping ? mapping->id : 0;
	locate(resolver, &cached->frame);
	hash_table_add(&resolver->frames, hash, cached);
	return cached;
}

/* NULL if the mapping needs a frame of its own. The lowest bit of the hashes keeps the two kinds apart. */
static struct cached_frame *find_shared_frame(struct resolver *resolver, const struct mapping *mapping,
					      uint64_t address)
{
	struct frame wanted = { .offset = mapping_offset(mapping, address),
				.mapping = mapping,
				.binary = mapping->binary,
				.cpu_mode = PERF_RECORD_MISC_USER };
	uint64_t hash = hash_combine(hash_pointer(1, mapping->binary), wanted.offset) | 1;
	struct cached_frame *cached =
		hash_table_find(&resolver->frames, hash, is_same_place, &wanted) ?:
			add_frame(resolver, hash, keep_mapping(resolver, mapping), address, wanted.cpu_mode);

	return cached->frame.name || resolver->sharing == SHARES_ALL_FRAMES ||
			       cached->mapping_id == mapping->id ?
		       cached :
		       NULL;
}

static struct frame *find_frame(struct resolver *resolver, const struct mapping *mapping, uint64_t address,
				uint8_t cpu_mode)
{
	struct frame_key key = { address, mapping ? mapping->id : 0, cpu_mode };
	uint64_t hash = hash_combine(hash_combine(1, key.mapping_id), address) & ~UINT64_C(1);
	struct cached_frame *cached = NULL;

	if (resolver->sharing && mapping && cpu_mode == PERF_RECORD_MISC_USER &&
	    binary_kind(mapping->binary) == BINARY_FILE)
		cached = find_shared_frame(resolver, mapping, address);
	cached = cached ?: hash_table_find(&resolver->frames, hash, is_same_frame, &key);
	return &(cached ?: add_frame(resolver, hash, mapping, address, cpu_mode))->frame;
}

static inline struct recent_frames *recent_frames_of(const struct resolver *resolver, uint64_t address)
{
	return (struct recent_frames *)&resolver->recent[address >> 63];
}

/* An address keeps its place while its process maps and unmaps other things. */
static inline size_t recent_index(const struct recent_frames *recent, const struct thread_view *thread,
				  uint64_t address)
{
	uint64_t owner = (int64_t)address < 0 ? 0 : (uint32_t)thread->pid;

	return hash_combine(owner << 44, address) & recent->mask;
}

static inline const struct recent_frame *recent_home(const struct resolver *resolver,
						     const struct thread_view *thread, uint64_t address)
{
	const struct recent_frames *recent = recent_frames_of(resolver, address);

	return &recent->slots[recent_index(recent, thread, address)];
}

static inline uint64_t spaces_and_mode(const struct thread_view *thread, uint8_t cpu_mode)
{
	return (cpu_mode == PERF_RECORD_MISC_KERNEL ? thread->kernel_version : thread->spaces_id) << 8 |
	       cpu_mode;
}

/* Returns an empty entry if there is none. */
static inline struct recent_frame *find_recent(const struct recent_frames *recent,
					       const struct thread_view *thread, uint64_t address)
{
	size_t i = recent_index(recent, thread, address);

	while (UNLIKELY(recent->slots[i].address != address) && recent->slots[i].frame)
		i = (i + 1) & recent->mask;
	return &recent->slots[i];
}

/*
 * Where frames come back, it grows, and keeps those that hold for the thread. Where nearly all are new, they are of
 * processes that have ended, and it starts over.
 */
static void make_room(struct recent_frames *recent, const struct thread_view *thread, size_t frame_count)
{
	struct recent_frames full = *recent;
	bool grows = full.new_frames < full.count - full.count / 8 && full.mask < 4 * frame_count;

	recent_frames_init(recent, (full.mask + 1) << grows);
	for (const struct recent_frame *old = full.slots; grows && old <= full.slots + full.mask; old++) {
		if (old->frame &&
		    old->spaces_and_mode == spaces_and_mode(thread, (uint8_t)old->spaces_and_mode)) {
			*find_recent(recent, thread, old->address) = *old;
			recent->count++;
		}
	}
	free(full.slots);
}

static __attribute__((noinline)) struct frame *
renew_frame(struct resolver *resolver, const struct thread_view *thread, uint64_t address, uint8_t cpu_mode)
{
	const struct mapping *mapping = find_mapping(thread, address, cpu_mode);

	struct recent_frames *table = recent_frames_of(resolver, address);
	size_t known_frames = resolver->frames.count;

	if (table->count > table->mask / 2)
		make_room(table, thread, known_frames);
	struct recent_frame *recent = find_recent(table, thread, address);
	struct frame *frame = recent->frame;

	table->count += !frame;
	if (!frame || frame->cpu_mode != cpu_mode ||
	    CONTAINER_OF(frame, struct cached_frame, frame)->mapping_id != (mapping ? mapping->id : 0))
		frame = find_frame(resolver, mapping, address, cpu_mode);
	table->new_frames += resolver->frames.count - known_frames;
	*recent = (struct recent_frame){ address, spaces_and_mode(thread, cpu_mode), frame };
	return frame;
}

static inline struct frame *frame_at(struct resolver *resolver, const struct thread_view *thread,
				     uint64_t address, uint8_t cpu_mode)
{
	const struct recent_frame *recent = find_recent(recent_frames_of(resolver, address), thread, address);

	return LIKELY(recent->spaces_and_mode == spaces_and_mode(thread, cpu_mode)) ?
		       recent->frame :
		       renew_frame(resolver, thread, address, cpu_mode);
}

struct frame *resolver_frame(struct resolver *resolver, const struct thread_view *thread, uint64_t address,
			     uint8_t cpu_mode)
{
	return frame_at(resolver, thread, address, cpu_mode);
}

struct frame *resolver_frame_in_any_mode(struct resolver *resolver, const struct thread_view *thread,
					 uint64_t address)
{
	bool is_kernel =
		!thread_view_find_user(thread, address) && address_space_find(thread->kernel, address);

	return resolver_frame(resolver, thread, address,
			      is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

/* Field by field, as another thread may be setting the memo. */
static struct frame *copy_frame(struct resolver *resolver, const struct frame *real, uint64_t source_offset)
{
	struct frame frame = { real->address, real->offset, source_offset, real->mapping,
			       real->binary,  real->name,   real->symbol,  real->cpu_mode };

	return arena_copy(&resolver->store->arena, &frame, sizeof(frame));
}

static struct stack *expand_inlines(struct resolver *resolver, struct frame *real, bool is_return_address)
{
	struct source_frame sources[SOURCE_MOST_FRAMES];
	uint64_t offset = real->offset - is_return_address;
	size_t count = binary_find_inlines(real->binary, offset, sources);
	struct arena *arena = &resolver->store->arena;
	struct stack *expansion = arena_allocate(arena, sizeof(*expansion) + (count + 1) * sizeof(real));

	expansion->count = (uint32_t)MAXIMUM(count, 1);
	expansion->frames[0] = real;
	if (count <= !is_return_address)
		return expansion;
	for (size_t i = 0; i < count; i++) {
		struct frame *frame = expansion->frames[i] = copy_frame(resolver, real, offset);

		frame->is_inlined = i + 1 < count;
		frame->name = frame->is_inlined ? sources[i].function : real->name;
		frame->inline_depth = (uint8_t)i;
	}
	return expansion;
}

static struct frame *call_before(struct resolver *resolver, struct frame *real)
{
	struct frame **call = &CONTAINER_OF(real, struct cached_frame, frame)->call;

	if (!*call)
		*call = copy_frame(resolver, real, real->offset - 1);
	return *call;
}

/* Returns whether it pushed just that frame, as it would for any address in a chain. */
static inline bool push_frame(struct resolver *resolver, struct frame *frame, bool is_unwound,
			      bool is_return_address)
{
	if (!frame->always_expands &&
	    (!is_unwound || !frame->binary || resolver->options.inlines == INLINE_NEVER)) {
		bool is_plain = !resolver->options.places_calls || !frame->binary;

		VECTOR_PUSH(&resolver->scratch,
			    is_plain || !is_return_address ? frame : call_before(resolver, frame));
		return is_plain;
	}
	struct stack **expansion =
		&CONTAINER_OF(frame, struct cached_frame, frame)->expansions[is_return_address];

	if (!*expansion)
		*expansion = expand_inlines(resolver, frame, is_return_address);
	for (uint32_t i = 0; i < (*expansion)->count; i++)
		VECTOR_PUSH(&resolver->scratch, (*expansion)->frames[i]);
	return false;
}

/* Returns false for a marker that no kernel writes. */
static bool mode_of_marker(uint64_t marker, uint8_t *cpu_mode)
{
	static const struct {
		uint64_t marker;
		uint8_t cpu_mode;
	} modes[] = {
		{ PERF_CONTEXT_USER, PERF_RECORD_MISC_USER },
		{ PERF_CONTEXT_KERNEL, PERF_RECORD_MISC_KERNEL },
		{ PERF_CONTEXT_HV, PERF_RECORD_MISC_HYPERVISOR },
		{ PERF_CONTEXT_GUEST, PERF_RECORD_MISC_GUEST_KERNEL },
		{ PERF_CONTEXT_GUEST_KERNEL, PERF_RECORD_MISC_GUEST_KERNEL },
		{ PERF_CONTEXT_GUEST_USER, PERF_RECORD_MISC_GUEST_USER },
	};

	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		if (modes[i].marker == marker) {
			*cpu_mode = modes[i].cpu_mode;
			return true;
		}
	}
	return false;
}

static size_t count_shared(const struct chain_tail *tail, const struct chain_key *key)
{
	size_t most = tail->spaces_id == key->spaces_id ? MINIMUM(tail->addresses.count, key->count) : 0,
	       shared = 0;

	while (shared < most && tail->addresses.items[tail->addresses.count - 1 - shared] ==
					key->chain[key->count - 1 - shared])
		shared++;
	return shared;
}

static void keep_tail(struct chain_tail *tail, const struct resolver *resolver, const struct chain_key *key,
		      size_t count)
{
	tail->spaces_id = key->spaces_id;
	VECTOR_RESERVE(&tail->addresses, count);
	VECTOR_RESERVE(&tail->frames, count);
	tail->addresses.count = tail->frames.count = count;
	if (!count)
		return;
	memcpy(tail->addresses.items, key->chain + key->count - count, 8 * count);
	memcpy(tail->frames.items, resolver->scratch.items + resolver->scratch.count - count,
	       count * sizeof(void *));
}

static void push_tail(struct resolver *resolver, const struct chain_tail *tail, size_t count)
{
	VECTOR_RESERVE(&resolver->scratch, resolver->scratch.count + count);
	memcpy(resolver->scratch.items + resolver->scratch.count,
	       tail->frames.items + tail->frames.count - count, count * sizeof(void *));
	resolver->scratch.count += count;
}

static void prefetch_frames(const struct resolver *resolver, const struct thread_view *thread,
			    const unaligned_u64 *chain, size_t count)
{
	for (size_t i = 0; i < count; i++)
		prefetch_line(recent_home(resolver, thread, chain[i]));
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = recent_home(resolver, thread, chain[i])->frame;

		prefetch_line(frame ? &frame->cpu_mode : NULL);
	}
}

static struct tallied_stack *resolve_chain(struct resolver *resolver, const struct thread_view *thread,
					   const struct chain_key *key, struct arena *arena)
{
	struct stack_tally tally = { .origin = FROM_FRAME_POINTERS };
	uint8_t cpu_mode = PERF_RECORD_MISC_USER;
	uint32_t room = resolver->options.most_frames;
	bool is_first = true; /* of its part of the chain */
	struct chain_tail *tail = &resolver->tails[thread->number % TAIL_SLOTS];
	size_t shared = count_shared(tail, key), plain = 0;

	resolver->scratch.count = 0;
	prefetch_frames(resolver, thread, key->chain, key->count - shared);
	for (size_t i = 0; i < key->count; i++) {
		uint64_t address = key->chain[i];
		bool is_marker = address >= (uint64_t)PERF_CONTEXT_MAX;

		if (key->count - i == shared && shared <= room && tail->cpu_mode == cpu_mode &&
		    tail->origin == tally.origin) {
			push_tail(resolver, tail, shared);
			room -= (uint32_t)shared;
			plain += shared;
			break;
		}
		plain = is_marker || !room ? 0 : plain + 1;
		if (!is_marker && room) {
			if (!push_frame(resolver, frame_at(resolver, thread, address, cpu_mode),
					tally.origin == FROM_UNWINDING,
					tally.origin == FROM_FRAME_POINTERS && !is_first))
				plain = 0;
			room--;
		} else if (address == CONTEXT_BRANCHES) {
			tally.origin = FROM_BRANCHES;
			cpu_mode = PERF_RECORD_MISC_USER;
		} else if (address - CONTEXT_UNWOUND(0) < STACK_END_COUNT) {
			tally = (struct stack_tally){ .origin = FROM_UNWINDING,
						      .end = address - CONTEXT_UNWOUND(0) };
			cpu_mode = PERF_RECORD_MISC_USER;
			/* As in perf, the kernel's frames do not count. */
			room = resolver->options.most_frames;
		} else if (address == CONTEXT_USER_DEFERRED) {
			break; /* the rest never came */
		} else if (is_marker && !mode_of_marker(address, &cpu_mode)) {
			/* perf takes this for a corrupt chain, and gives none of it. */
			resolver->scratch.count = room ? 0 : resolver->scratch.count;
			break;
		}
		is_first = is_marker;
	}
	keep_tail(tail, resolver, key, plain);
	tail->cpu_mode = cpu_mode;
	tail->origin = tally.origin;

	struct tallied_stack *made = make_stack(arena, resolver->scratch.items, resolver->scratch.count);

	/* Where --max-stack ended a chain, nothing can be told from its end. */
	made->tally.origin = room || tally.origin == FROM_UNWINDING ? tally.origin : FROM_LOCATION;
	made->tally.end = tally.end;
	return made;
}

static bool is_same_stack(const void *value, const void *wanted)
{
	const struct cached_stack *cached = value;
	const struct chain_key *key = wanted;

	return cached->spaces_id == key->spaces_id && cached->count == key->count &&
	       (!key->count || !memcmp(cached->chain, key->chain, 8 * key->count));
}

/* No multiplication waits for the one before it. Never 0. */
static inline uint64_t hash_chain(const struct chain_key *key)
{
	uint64_t hash = key->spaces_id;

	for (size_t i = 0; i < key->count; i++)
		hash = (hash << 23 | hash >> 41) + key->chain[i] * 0x9e3779b97f4a7c15ULL;
	return hash_combine(hash, key->count) | 1;
}

static __attribute__((noinline)) struct stack *add_chain(struct resolver *resolver, const struct item *item,
							 const struct chain_key *key, uint64_t hash,
							 struct arena *passing)
{
	uint16_t *seen = &resolver->seen[(hash >> 16) % SEEN_STACKS], mark = (uint16_t)(hash >> 48);
	struct arena *arena = *seen == mark ? &resolver->store->arena : passing;
	struct cached_stack *cached =
		arena == passing ? NULL : arena_allocate(arena, sizeof(*cached) + 8 * key->count);
	struct tallied_stack *made = resolve_chain(resolver, item->thread, key, arena);

	if (made->tally.origin == FROM_FRAME_POINTERS && event_was_unwound(item->event)) {
		made->tally.origin = FROM_RECORDER;
		made->tally.end = stack_end_from_misc(item->sample.misc);
	}
	made->tally.uses = 1;
	*seen = mark;
	if (!cached) {
		quality_add_tally(&resolver->judged, &made->tally, resolver->finds_symbols);
		return &made->stack;
	}
	*cached = (struct cached_stack){ key->spaces_id, keep_stack(resolver, made), key->count };
	for (size_t i = 0; i < key->count; i++)
		cached->chain[i] = key->chain[i];
	hash_table_add(&resolver->stacks, hash, cached);
	return cached->stack;
}

/* `hash` is 0 if it is not known yet. */
static inline struct stack *stack_of_chain(struct resolver *resolver, const struct item *item,
					   struct chain chain, uint64_t hash, struct arena *passing)
{
	/* Chains that are alike may have ended for different reasons. */
	uint64_t end = (uint64_t)(item->sample.misc & STACK_END_BITS) << 56;
	struct chain_key key = { item->thread->spaces_id ^ end, chain.addresses, chain.count };

	hash = hash ?: hash_chain(&key);
	struct cached_stack *cached = hash_table_find(&resolver->stacks, hash, is_same_stack, &key);

	if (UNLIKELY(!cached))
		return add_chain(resolver, item, &key, hash, passing);
	tally_of(cached->stack)->uses++;
	return cached->stack;
}

void resolver_count_location(struct resolver *resolver, struct frame *location)
{
	struct cached_frame *cached = CONTAINER_OF(location, struct cached_frame, frame);

	if (UNLIKELY(!cached->uses_alone++))
		VECTOR_PUSH(&resolver->used_alone, cached);
}

static __attribute__((noinline)) struct stack *stack_on_second_try(struct resolver *resolver,
								   struct item item, struct arena *passing)
{
	struct chain chain = chain_builder_retry(&resolver->builder, &item);

	return stack_of_chain(resolver, &item, chain, 0, passing);
}

struct stack *resolver_stack(struct resolver *resolver, const struct item *item, uint64_t hash,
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
		return stack_of_chain(resolver, item, chain, hash, passing);
	struct frame *location = resolver_frame(resolver, item->thread, sample->ip, sample->cpu_mode);

	resolver_count_location(resolver, location);
	return stack_of_location(resolver, CONTAINER_OF(location, struct cached_frame, frame));
}

/* Whether the entry's stack is its call chain as it stands, right after the fixed fields. */
static bool has_plain_chain(const struct entry *entry)
{
	return entry->record->type == PERF_RECORD_SAMPLE && event_has(entry->event, PERF_SAMPLE_CALLCHAIN) &&
	       sample_check_is_complete(entry->event) && !entry->layout;
}

void resolver_prefetch_stacks(const struct resolver *resolver, const struct entry *entries, size_t count,
			      uint64_t *hashes)
{
	enum { CACHE_LINE = 64, USUAL_STACK_BYTES = 6 * CACHE_LINE };
	const struct hash_slot *slots[PREFETCHED_ENTRIES];
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = &entries[i];

		hashes[i] = 0;
		if (!resolver->stacks.count || !has_plain_chain(entry))
			continue;
		const unaligned_u64 *chain = (const void *)(entry->record->body + entry->event->offsets.end);

		hashes[i] = hash_chain(&(struct chain_key){ entry->thread->spaces_id, chain + 1, chain[0] });
		slots[found] = &resolver->stacks.slots[hash_table_home(&resolver->stacks, hashes[i])];
		prefetch_line(slots[found++]);
		prefetch_line(&resolver->seen[(hashes[i] >> 16) % SEEN_STACKS]);
	}
	for (size_t i = 0; i < found; i++)
		for (size_t line = 0; slots[i]->value && line < USUAL_STACK_BYTES; line += CACHE_LINE)
			prefetch_line((const char *)slots[i]->value + line);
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

		slots[found] = recent_home(resolver, entry->thread, address);
		prefetch_line(slots[found++]);
	}
	for (size_t i = 0; i < found; i++) {
		if (!slots[i]->frame)
			continue;
		prefetch_line(&slots[i]->frame->binary);
		prefetch_line(&slots[i]->frame->memo);
	}
}
