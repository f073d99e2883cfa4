#include "replay/frame_cache.h"

#include "base/pages.h"
#include "symbols/source.h"

enum { LEAST_RECENT_FRAMES = 4096, MOST_RECENT_FRAMES = 1 << 18, FEW_ADDRESSES = 128 };

static void recent_frames_init(struct recent_frames *recent, size_t capacity)
{
	*recent = (struct recent_frames){ allocate_touched(capacity * sizeof(*recent->slots)), capacity - 1 };
}

void frame_cache_begin(struct frame_cache *cache, struct arena *arena)
{
	cache->arena = arena;
	for (size_t side = 0; side < COUNT_OF(cache->recent); side++)
		recent_frames_init(&cache->recent[side],
				   MAXIMUM(cache->recent[side].mask + 1, (size_t)LEAST_RECENT_FRAMES));
}

void frame_cache_empty(struct frame_cache *cache)
{
	hash_table_deinit(&cache->frames);
	hash_table_deinit(&cache->functions);
	memset(cache->kept_mappings, 0, sizeof(cache->kept_mappings));
	for (size_t side = 0; side < COUNT_OF(cache->recent); side++)
		free(TAKE(cache->recent[side].slots));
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

static void locate(const struct frame_cache *cache, struct frame *frame)
{
	frame->source_offset = frame->offset = frame->address;
	if (!frame->mapping)
		return;
	frame->binary = frame->mapping->binary;
	frame->always_expands =
		cache->rules.inlines != INLINE_NEVER &&
		(cache->rules.inlines == INLINE_ALWAYS ||
		 (cache->rules.expands_user_frames && frame->cpu_mode == PERF_RECORD_MISC_USER) ||
		 binary_kind(frame->binary) == BINARY_JIT_DUMP);
	frame->source_offset = frame->offset = mapping_offset(frame->mapping, frame->address);
	if (cache->rules.finds_symbols)
		frame->symbol = binary_find_symbol(frame->binary, frame->offset);
	if (frame->symbol)
		frame->name = symbol_name(frame->binary, frame->symbol);
	frame->is_nameless_in_file = cache->rules.sharing & SHARES_FUNCTIONS && !frame->name &&
				     binary_kind(frame->binary) == BINARY_FILE;
}

static bool is_same_place(const void *value, const void *wanted)
{
	const struct frame *a = &((const struct cached_frame *)value)->frame, *b = wanted;

	return a->offset == b->offset && a->binary == b->binary && a->cpu_mode == b->cpu_mode &&
	       a->mapping->end - a->mapping->start == b->mapping->end - b->mapping->start;
}

/* A frame that processes share outlives the mapping of the first. */
static const struct mapping *keep_mapping(struct frame_cache *cache, const struct mapping *mapping)
{
	const struct mapping **kept = &cache->kept_mappings[mapping->id % KEPT_MAPPINGS];

	if (!*kept || (*kept)->id != mapping->id)
		*kept = arena_copy(cache->arena, mapping, sizeof(*mapping));
	return *kept;
}

static struct cached_frame *make_frame(struct frame_cache *cache, const struct mapping *mapping,
				       uint64_t address, uint8_t cpu_mode)
{
	struct cached_frame *cached = ARENA_NEW(cache->arena, struct cached_frame);

	cached->frame.address = address;
	cached->frame.mapping = mapping;
	cached->frame.cpu_mode = cpu_mode;
	cached->mapping_id = mapping ? mapping->id : 0;
	locate(cache, &cached->frame);
	return cached;
}

static struct cached_frame *add_frame(struct frame_cache *cache, uint64_t hash, const struct mapping *mapping,
				      uint64_t address, uint8_t cpu_mode)
{
	struct cached_frame *cached = make_frame(cache, mapping, address, cpu_mode);

	hash_table_add(&cache->frames, hash, cached);
	return cached;
}

/* NULL if the mapping needs a frame of its own. The lowest bit of the hashes keeps the two kinds apart. */
static struct cached_frame *find_shared_frame(struct frame_cache *cache, const struct mapping *mapping,
					      uint64_t address)
{
	struct frame wanted = { .offset = mapping_offset(mapping, address),
				.mapping = mapping,
				.binary = mapping->binary,
				.cpu_mode = PERF_RECORD_MISC_USER };
	uint64_t hash = hash_combine(hash_pointer(1, mapping->binary), wanted.offset) | 1;
	struct cached_frame *cached =
		hash_table_find(&cache->frames, hash, is_same_place, &wanted) ?:
			add_frame(cache, hash, keep_mapping(cache, mapping), address, wanted.cpu_mode);

	return cached->frame.name || cache->rules.sharing & SHARES_UNNAMED_FRAMES ||
			       cached->mapping_id == mapping->id ?
		       cached :
		       NULL;
}

static struct frame *find_exact_frame(struct frame_cache *cache, const struct mapping *mapping,
				      uint64_t address, uint8_t cpu_mode)
{
	struct frame_key key = { address, mapping ? mapping->id : 0, cpu_mode };
	uint64_t hash = hash_combine(hash_combine(1, key.mapping_id), address) & ~UINT64_C(1);
	struct cached_frame *cached = NULL;

	if (cache->rules.sharing & SHARES_NAMED_FRAMES && mapping && cpu_mode == PERF_RECORD_MISC_USER &&
	    binary_kind(mapping->binary) == BINARY_FILE)
		cached = find_shared_frame(cache, mapping, address);
	cached = cached ?: hash_table_find(&cache->frames, hash, is_same_frame, &key);
	return &(cached ?: add_frame(cache, hash, mapping, address, cpu_mode))->frame;
}

struct frame *frame_cache_find_exact(struct frame_cache *cache, const struct thread_view *thread,
				     uint64_t address, uint8_t cpu_mode)
{
	return find_exact_frame(cache, find_mapping(thread, address, cpu_mode), address, cpu_mode);
}

/* Whether neither inlined calls nor the judging of stacks can tell the function's addresses apart. */
static bool is_uniform(const struct frame_rules *rules, const struct frame *frame)
{
	bool is_user = frame->cpu_mode == PERF_RECORD_MISC_USER;

	if ((frame->always_expands || (is_user && rules->may_expand_user_frames)) &&
	    binary_has_source(frame->binary))
		return false;
	return !is_user || !rules->frame_pointer_judge || binary_kind(frame->binary) != BINARY_FILE ||
	       frame_is_in_function_with_frame(rules->frame_pointer_judge, frame);
}

/* NULL if the address needs a frame of its own. */
static struct frame *find_function_frame(struct frame_cache *cache, const struct mapping *mapping,
					 uint64_t address, uint8_t cpu_mode)
{
	const struct symbol *symbol = binary_find_symbol(mapping->binary, mapping_offset(mapping, address));
	uint64_t key = (uintptr_t)symbol + cpu_mode;
	struct cached_frame *cached = symbol ? hash_table_get(&cache->functions, key) : NULL;

	if (symbol && !cached) {
		cached = make_frame(cache, keep_mapping(cache, mapping), address, cpu_mode);
		cached->frame.is_whole_function =
			cached->frame.name && is_uniform(&cache->rules, &cached->frame);
		hash_table_add(&cache->functions, key, cached);
	}
	return cached && cached->frame.is_whole_function ? &cached->frame : NULL;
}

static struct frame *find_frame(struct frame_cache *cache, const struct mapping *mapping, uint64_t address,
				uint8_t cpu_mode)
{
	struct frame *function = mapping && cache->rules.sharing & SHARES_FUNCTIONS ?
					 find_function_frame(cache, mapping, address, cpu_mode) :
					 NULL;

	return function ?: find_exact_frame(cache, mapping, address, cpu_mode);
}

/*
 * It grows, and keeps the frames that hold for the thread, unless it has the few addresses of many processes,
 * which have probably ended. Then it starts over.
 */
static void make_room(struct recent_frames *recent, const struct thread_view *thread)
{
	struct recent_frames full = *recent;
	bool grows = full.mask + 1 < MOST_RECENT_FRAMES && full.processes < full.count / FEW_ADDRESSES;

	recent_frames_init(recent, (full.mask + 1) << grows);
	for (const struct recent_frame *old = full.slots; grows && old <= full.slots + full.mask; old++) {
		if (old->frame &&
		    (old->spaces_and_mode & ~(uint64_t)PLAINNESS) ==
			    spaces_and_mode(thread, old->spaces_and_mode & PERF_RECORD_MISC_CPUMODE_MASK)) {
			*find_recent(recent, thread, old->address) = *old;
			recent->count++;
		}
	}
	free(full.slots);
}

/* An address that looks like a marker is none of ours, and the caller of code without a name needs care. */
static unsigned plainness_of(const struct frame_rules *rules, const struct frame *frame, uint64_t address)
{
	if (frame->is_nameless_in_file || address >= (uint64_t)PERF_CONTEXT_MAX)
		return 0;
	return (frame_form_in(rules, frame, false) == FORM_PLAIN ? IS_PLAIN_IN_CHAIN : 0) |
	       (frame_form_in(rules, frame, true) == FORM_PLAIN ? IS_PLAIN_UNWOUND : 0);
}

struct frame *frame_cache_renew(struct frame_cache *cache, const struct thread_view *thread, uint64_t address,
				uint8_t cpu_mode)
{
	const struct mapping *mapping = find_mapping(thread, address, cpu_mode);

	struct recent_frames *table = recent_frames_of(cache, address);

	if (table->count > table->mask / 2)
		make_room(table, thread);
	struct recent_frame *recent = find_recent(table, thread, address);
	struct frame *frame = recent->frame;

	table->count += !frame;
	if (!frame || frame->cpu_mode != cpu_mode ||
	    cached_frame_of(frame)->mapping_id != (mapping ? mapping->id : 0))
		frame = find_frame(cache, mapping, address, cpu_mode);
	if (thread->pid > table->newest_pid && (int64_t)address >= 0) {
		table->newest_pid = thread->pid;
		table->processes++;
	}
	*recent = (struct recent_frame){ address,
					 spaces_and_mode(thread, cpu_mode) |
						 plainness_of(&cache->rules, frame, address),
					 frame };
	return frame;
}

/* Field by field, as another thread may be setting the memo. */
static struct frame *copy_frame(struct frame_cache *cache, const struct frame *real, uint64_t source_offset)
{
	struct frame frame = {
		real->address, real->offset,   source_offset,
		real->mapping, real->binary,   real->name,
		real->symbol,  real->cpu_mode, .is_nameless_in_file = real->is_nameless_in_file
	};

	return arena_copy(cache->arena, &frame, sizeof(frame));
}

static struct stack *expand_inlines(struct frame_cache *cache, struct frame *real, bool is_return_address)
{
	struct source_frame sources[SOURCE_MOST_FRAMES];
	uint64_t offset = real->offset - is_return_address;
	size_t count = binary_find_inlines(real->binary, offset, sources);
	struct arena *arena = cache->arena;
	struct stack *expansion = arena_allocate(arena, sizeof(*expansion) + (count + 1) * sizeof(real));

	expansion->count = (uint32_t)MAXIMUM(count, 1);
	expansion->frames[0] = real;
	if (count <= !is_return_address)
		return expansion;
	for (size_t i = 0; i < count; i++) {
		struct frame *frame = expansion->frames[i] = copy_frame(cache, real, offset);

		frame->is_inlined = i + 1 < count;
		frame->name = frame->is_inlined ? sources[i].function : real->name;
		frame->inline_depth = (uint8_t)i;
	}
	return expansion;
}

const struct stack *frame_cache_expand(struct frame_cache *cache, struct frame *real, bool is_return_address)
{
	struct stack **expansion = &cached_frame_of(real)->expansions[is_return_address];

	if (!*expansion)
		*expansion = expand_inlines(cache, real, is_return_address);
	return *expansion;
}

struct frame *frame_cache_call_before(struct frame_cache *cache, struct frame *real)
{
	struct frame **call = &cached_frame_of(real)->call;

	if (!*call)
		*call = copy_frame(cache, real, real->offset - 1);
	return *call;
}
