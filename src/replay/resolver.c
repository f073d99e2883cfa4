#include "replay/resolver.h"

#include <stdatomic.h>

#include "replay/replay.h"

enum { RECENT_FRAMES = 4096 };

struct frame_store {
	atomic_uint references;
	struct arena arena;
};

struct cached_frame {
	struct frame frame;
	uint64_t mapping_id; /* `frame.mapping` may be gone, so it cannot be asked */
	struct stack *alone; /* the stack of this frame only, or NULL */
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

struct resolver {
	struct stack_options options;
	bool finds_symbols;
	size_t budget;
	struct frame_store *store;
	struct hash_table frames; /* by mapping, so they outlast other changes to an address space */
	struct hash_table stacks;
	VECTOR(struct frame *) scratch;
	struct recent_frame recent[RECENT_FRAMES]; /* spares the search for the mapping */
};

struct resolver *resolver_create(const struct stack_options *options, bool finds_symbols, size_t budget)
{
	struct resolver *resolver = NEW(struct resolver);

	resolver->options = *options;
	resolver->finds_symbols = finds_symbols;
	resolver->budget = budget;
	return resolver;
}

void frame_store_release(struct frame_store *store)
{
	if (!store || atomic_fetch_sub(&store->references, 1) > 1)
		return;
	arena_deinit(&store->arena);
	free(store);
}

struct arena *frame_store_arena(struct frame_store *store)
{
	return &store->arena;
}

static void forget_all(struct resolver *resolver)
{
	frame_store_release(TAKE(resolver->store));
	hash_table_deinit(&resolver->frames);
	hash_table_deinit(&resolver->stacks);
	memset(resolver->recent, 0, sizeof(resolver->recent));
}

void resolver_destroy(struct resolver *resolver)
{
	forget_all(resolver);
	VECTOR_DEINIT(&resolver->scratch);
	free(resolver);
}

struct frame_store *resolver_begin_batch(struct resolver *resolver)
{
	size_t table_bytes =
		(resolver->frames.capacity + resolver->stacks.capacity) * sizeof(struct hash_slot);

	if (resolver->store && resolver->store->arena.size + table_bytes > resolver->budget)
		forget_all(resolver);
	if (!resolver->store) {
		resolver->store = NEW(struct frame_store);
		resolver->store->references = 1;
	}
	atomic_fetch_add(&resolver->store->references, 1);
	return resolver->store;
}

static const struct mapping *find_mapping(const struct thread_view *thread, uint64_t address,
					  uint8_t cpu_mode)
{
	if (cpu_mode == PERF_RECORD_MISC_USER)
		return address_space_find(thread->user, address);
	return cpu_mode == PERF_RECORD_MISC_KERNEL ? address_space_find(thread->kernel, address) : NULL;
}

static bool is_same_frame(const void *value, const void *wanted)
{
	const struct cached_frame *a = value, *b = wanted;

	return a->frame.address == b->frame.address && a->mapping_id == b->mapping_id &&
	       a->frame.cpu_mode == b->frame.cpu_mode;
}

static void locate(const struct resolver *resolver, struct frame *frame)
{
	frame->offset = frame->address;
	if (!frame->mapping)
		return;
	frame->binary = frame->mapping->binary;
	frame->offset = mapping_offset(frame->mapping, frame->address);
	if (resolver->finds_symbols)
		frame->symbol = binary_find_symbol(frame->binary, frame->offset);
	if (frame->symbol)
		frame->name = symbol_name(frame->binary, frame->symbol);
}

static struct frame *find_frame(struct resolver *resolver, const struct mapping *mapping, uint64_t address,
				uint8_t cpu_mode)
{
	struct cached_frame wanted = {
		.frame = { .address = address, .mapping = mapping, .cpu_mode = cpu_mode },
		.mapping_id = mapping ? mapping->id : 0,
	};
	uint64_t hash = hash_combine(hash_combine(1, wanted.mapping_id), address);
	struct cached_frame *cached = hash_table_find(&resolver->frames, hash, is_same_frame, &wanted);

	if (!cached) {
		cached = arena_copy(&resolver->store->arena, &wanted, sizeof(wanted));
		locate(resolver, &cached->frame);
		hash_table_add(&resolver->frames, hash, cached);
	}
	return &cached->frame;
}

struct frame *resolver_frame(struct resolver *resolver, const struct thread_view *thread, uint64_t address,
			     uint8_t cpu_mode)
{
	uint64_t spaces_and_mode = thread->spaces_id << 8 | cpu_mode;
	struct recent_frame *recent =
		&resolver->recent[hash_combine(thread->spaces_id << 20, address) % RECENT_FRAMES];

	if (UNLIKELY(recent->address != address || recent->spaces_and_mode != spaces_and_mode))
		*recent = (struct recent_frame){ address, spaces_and_mode,
						 find_frame(resolver, find_mapping(thread, address, cpu_mode),
							    address, cpu_mode) };
	return recent->frame;
}

struct frame *resolver_frame_in_any_mode(struct resolver *resolver, const struct thread_view *thread,
					 uint64_t address)
{
	bool is_kernel =
		!address_space_find(thread->user, address) && address_space_find(thread->kernel, address);

	return resolver_frame(resolver, thread, address,
			      is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

static struct stack *make_stack(struct resolver *resolver, struct frame *const *frames, size_t count)
{
	struct stack *stack =
		arena_allocate(&resolver->store->arena, sizeof(*stack) + count * sizeof(*frames));

	stack->count = (uint32_t)count;
	for (size_t i = 0; i < count; i++)
		stack->frames[i] = frames[i];
	return stack;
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

static struct stack *resolve_chain(struct resolver *resolver, const struct thread_view *thread,
				   const struct chain_key *key)
{
	uint8_t cpu_mode = PERF_RECORD_MISC_USER;

	resolver->scratch.count = 0;
	for (size_t i = 0; i < key->count && resolver->scratch.count < resolver->options.most_frames; i++) {
		uint64_t address = key->chain[i];

		if (address < (uint64_t)PERF_CONTEXT_MAX)
			VECTOR_PUSH(&resolver->scratch, resolver_frame(resolver, thread, address, cpu_mode));
		else if (!mode_of_marker(address, &cpu_mode))
			break;
	}
	return make_stack(resolver, resolver->scratch.items, resolver->scratch.count);
}

static bool is_same_stack(const void *value, const void *wanted)
{
	const struct cached_stack *cached = value;
	const struct chain_key *key = wanted;

	return cached->spaces_id == key->spaces_id && cached->count == key->count &&
	       (!key->count || !memcmp(cached->chain, key->chain, 8 * key->count));
}

struct stack *resolver_chain(struct resolver *resolver, const struct thread_view *thread,
			     const unaligned_u64 *chain, size_t count)
{
	struct chain_key key = { thread->spaces_id, chain, count };
	uint64_t hash = hash_bytes(key.spaces_id, chain, 8 * count);
	struct cached_stack *cached = hash_table_find(&resolver->stacks, hash, is_same_stack, &key);

	if (cached)
		return cached->stack;
	cached = arena_allocate(&resolver->store->arena, sizeof(*cached) + 8 * count);
	cached->spaces_id = key.spaces_id;
	cached->count = count;
	for (size_t i = 0; i < count; i++)
		cached->chain[i] = chain[i];
	cached->stack = resolve_chain(resolver, thread, &key);
	hash_table_add(&resolver->stacks, hash, cached);
	return cached->stack;
}

struct stack *resolver_stack(struct resolver *resolver, const struct item *item)
{
	const struct sample *sample = &item->sample;

	if (sample->callchain)
		return resolver_chain(resolver, item->thread, sample->callchain, sample->callchain_count);
	struct frame *frame = resolver_frame(resolver, item->thread, sample->ip, sample->cpu_mode);
	struct cached_frame *cached = CONTAINER_OF(frame, struct cached_frame, frame);

	if (!cached->alone)
		cached->alone = make_stack(resolver, &frame, 1);
	return cached->alone;
}
