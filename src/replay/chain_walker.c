#include "replay/chain_walker.h"

struct walk {
	struct chain_walker *walker;
	const struct thread_view *thread;
	struct stack_tally tally;
	uint8_t cpu_mode;
	uint32_t room; /* for more frames */
	bool is_first; /* of its part of the chain */
	size_t plain; /* how many of the latest entries gave one frame each, as they would anywhere in a chain */
	size_t from_tail; /* how many of those */
};

static inline bool follows_nameless_file(const struct chain_walker *walker)
{
	return walker->frames.count && VECTOR_LAST(&walker->frames)->is_nameless_in_file;
}

/* Only the call can tell what a function without a name in another binary is. */
static struct frame *next_frame(const struct walk *walk, uint64_t address)
{
	const struct chain_walker *walker = walk->walker;
	struct frame *frame = frame_cache_find(walker->cache, walk->thread, address, walk->cpu_mode);

	if (follows_nameless_file(walker) && frame->is_whole_function &&
	    frame->binary != VECTOR_LAST(&walker->frames)->binary)
		return frame_cache_find_exact(walker->cache, walk->thread, address, walk->cpu_mode);
	return frame;
}

static void take_address(struct walk *walk, uint64_t address)
{
	struct chain_walker *walker = walk->walker;
	struct frame *frame = next_frame(walk, address);
	bool is_return_address = walk->tally.origin == FROM_FRAME_POINTERS && !walk->is_first;
	enum frame_form form =
		frame_form_in(&walker->cache->rules, frame, walk->tally.origin == FROM_UNWINDING);

	walk->plain = form == FORM_PLAIN ? walk->plain + 1 : 0;
	walk->room--;
	if (form != FORM_EXPANDED) {
		VECTOR_PUSH(&walker->frames, form == FORM_AT_CALL && is_return_address ?
						     frame_cache_call_before(walker->cache, frame) :
						     frame);
		return;
	}
	const struct stack *expansion = frame_cache_expand(walker->cache, frame, is_return_address);

	for (uint32_t i = 0; i < expansion->count; i++)
		VECTOR_PUSH(&walker->frames, expansion->frames[i]);
}

/* Most of a chain goes this way. Returns how many addresses it took. */
static inline size_t take_plain_addresses(struct walk *walk, const unaligned_u64 *addresses, size_t count)
{
	struct chain_walker *walker = walk->walker;

	count = MINIMUM(count, (size_t)walk->room);
	VECTOR_RESERVE(&walker->frames, walker->frames.count + count);
	count = frame_cache_find_plain(walker->cache, walk->thread, walk->cpu_mode,
				       walk->tally.origin == FROM_UNWINDING, addresses, count,
				       walker->frames.items + walker->frames.count);
	walker->frames.count += count;
	walk->plain += count;
	walk->room -= (uint32_t)count;
	walk->is_first &= !count;
	return count;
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

/* Returns whether the chain goes on. */
static bool take_marker(struct walk *walk, uint64_t marker)
{
	if (marker == CONTEXT_BRANCHES) {
		walk->tally.origin = FROM_BRANCHES;
		walk->cpu_mode = PERF_RECORD_MISC_USER;
	} else if (marker - CONTEXT_UNWOUND(0) < STACK_END_COUNT) {
		walk->tally =
			(struct stack_tally){ .origin = FROM_UNWINDING, .end = marker - CONTEXT_UNWOUND(0) };
		walk->cpu_mode = PERF_RECORD_MISC_USER;
		/* As in perf, the kernel's frames do not count. */
		walk->room = walk->walker->most_frames;
	} else if (marker == CONTEXT_USER_DEFERRED) {
		return false; /* the rest never came */
	} else if (!mode_of_marker(marker, &walk->cpu_mode)) {
		/* perf takes this for a corrupt chain, and gives none of it. */
		walk->walker->frames.count = walk->room ? 0 : walk->walker->frames.count;
		return false;
	}
	return true;
}

/* Returns whether the chain goes on. */
static bool take_entry(struct walk *walk, uint64_t entry)
{
	bool is_marker = entry >= (uint64_t)PERF_CONTEXT_MAX;

	if (!is_marker && walk->room)
		take_address(walk, entry);
	else
		walk->plain = 0;
	walk->is_first = is_marker;
	return !is_marker || take_marker(walk, entry);
}

static bool take_tail(struct walk *walk, const struct chain_tail *tail, size_t count)
{
	struct chain_walker *walker = walk->walker;

	if (count > walk->room || tail->cpu_mode != walk->cpu_mode || tail->origin != walk->tally.origin)
		return false;
	VECTOR_RESERVE(&walker->frames, walker->frames.count + count);
	memcpy(walker->frames.items + walker->frames.count,
	       last_list_end(&tail->frames, count * sizeof(void *)), count * sizeof(void *));
	walker->frames.count += count;
	walk->room -= (uint32_t)count;
	walk->plain += count;
	walk->from_tail = count;
	return true;
}

static void keep_tail(struct chain_tail *tail, const struct walk *walk, struct chain chain)
{
	size_t count = walk->plain;

	tail->spaces_id = walk->thread->spaces_id;
	tail->cpu_mode = walk->cpu_mode;
	tail->origin = walk->tally.origin;
	tail->addresses.size = tail->frames.size = 0;
	if (!count)
		return;
	last_list_replace(&tail->addresses, chain.addresses + chain.count - count, count * sizeof(uint64_t),
			  walk->from_tail * sizeof(uint64_t));
	last_list_replace(&tail->frames, walk->walker->frames.items + walk->walker->frames.count - count,
			  count * sizeof(void *), walk->from_tail * sizeof(void *));
}

struct stack_tally chain_walker_walk(struct chain_walker *walker, const struct thread_view *thread,
				     struct chain chain)
{
	struct walk walk = {
		walker, thread, { .origin = FROM_FRAME_POINTERS }, PERF_RECORD_MISC_USER, walker->most_frames,
		true
	};
	struct chain_tail *tail = &walker->tails[thread->number % TAIL_SLOTS];
	size_t fresh = chain.count;

	if (tail->spaces_id == thread->spaces_id)
		fresh -= last_list_count_shared(&tail->addresses, chain.addresses, chain.count,
						sizeof(uint64_t));
	walker->frames.count = 0;
	for (size_t i = 0; i < chain.count; i++) {
		bool needs_care = follows_nameless_file(walker);

		if (!needs_care && i < fresh)
			i += take_plain_addresses(&walk, chain.addresses + i, fresh - i);
		if (i == chain.count ||
		    (!needs_care && i >= fresh && take_tail(&walk, tail, chain.count - i)) ||
		    !take_entry(&walk, chain.addresses[i]))
			break;
	}
	keep_tail(tail, &walk, chain);
	/* Where --max-stack ended a chain, nothing can be told from its end. */
	if (!walk.room && walk.tally.origin != FROM_UNWINDING)
		walk.tally.origin = FROM_LOCATION;
	return walk.tally;
}

void chain_walker_empty(struct chain_walker *walker)
{
	VECTOR_DEINIT(&walker->frames);
	for (struct chain_tail *tail = walker->tails; tail < walker->tails + TAIL_SLOTS; tail++) {
		last_list_deinit(&tail->addresses);
		last_list_deinit(&tail->frames);
	}
}
