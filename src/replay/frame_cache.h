/* One worker's frames, by address. Private to the resolver. */
#pragma once

#include "replay/consumer.h"
#include "replay/replay.h"

struct cached_frame {
	struct frame frame;
	uint64_t mapping_id; /* `frame.mapping` may be gone, so it cannot be asked */
	struct stack *alone; /* the stack of this frame only, or NULL */
	/* With what was inlined there, as an exact address and as a return address; NULL until asked. */
	struct stack *expansions[2];
	struct frame *call; /* see places_calls */
};

static inline struct cached_frame *cached_frame_of(struct frame *frame)
{
	return CONTAINER_OF(frame, struct cached_frame, frame);
}

/* Beside the mode: whether the frame needs no closer look in a stack that is not unwound, and in one that is. */
enum {
	IS_PLAIN_IN_CHAIN = 1 << 3,
	IS_PLAIN_UNWOUND = 1 << 4,
	PLAINNESS = IS_PLAIN_IN_CHAIN | IS_PLAIN_UNWOUND
};

struct recent_frame {
	uint64_t address, spaces_and_mode;
	struct frame *frame;
};

/* Spares the search for the mapping. */
struct recent_frames {
	struct recent_frame *slots;
	size_t mask, count;
	size_t processes; /* roughly: how often a pid was higher than all before */
	int32_t newest_pid;
};

struct frame_rules {
	unsigned sharing;
	enum inline_mode inlines;
	bool finds_symbols, places_calls;
	bool expands_user_frames; /* in every stack */
	bool may_expand_user_frames; /* in some */
	struct unwind_tables *frame_pointer_judge; /* NULL unless chains of frame pointers are judged */
};

/* What a stack has for a frame: itself, a copy with the place of its call, or that and what was inlined there. */
enum frame_form { FORM_PLAIN, FORM_AT_CALL, FORM_EXPANDED };

static inline enum frame_form frame_form_in(const struct frame_rules *rules, const struct frame *frame,
					    bool is_unwound)
{
	if (frame->is_whole_function || !frame->binary)
		return FORM_PLAIN;
	if (frame->always_expands || (is_unwound && rules->inlines != INLINE_NEVER))
		return FORM_EXPANDED;
	return rules->places_calls ? FORM_AT_CALL : FORM_PLAIN;
}

enum { KEPT_MAPPINGS = 16 };

/* Set `rules`, and leave the rest zero. */
struct frame_cache {
	struct frame_rules rules;
	struct arena *arena;
	struct hash_table frames; /* by mapping, so they outlast other changes to an address space */
	struct hash_table functions; /* by symbol: the first frame in each */
	const struct mapping *kept_mappings[KEPT_MAPPINGS]; /* copies in the arena, by id */
	/* For user space and for the kernel, whose few frames stay close together however many processes pass. */
	struct recent_frames recent[2];
};

/* Its frames go into the arena, until it is emptied. It holds no memory after that. */
void frame_cache_begin(struct frame_cache *cache, struct arena *arena);
void frame_cache_empty(struct frame_cache *cache);

static inline struct recent_frames *recent_frames_of(const struct frame_cache *cache, uint64_t address)
{
	return (struct recent_frames *)&cache->recent[address >> 63];
}

/* An address keeps its place while its process maps and unmaps other things. */
static inline size_t recent_index(const struct recent_frames *recent, const struct thread_view *thread,
				  uint64_t address)
{
	uint64_t owner = (int64_t)address < 0 ? 0 : (uint32_t)thread->pid;

	return hash_combine(owner << 44, address) & recent->mask;
}

static inline const struct recent_frame *recent_home(const struct frame_cache *cache,
						     const struct thread_view *thread, uint64_t address)
{
	const struct recent_frames *recent = recent_frames_of(cache, address);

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

struct frame *frame_cache_renew(struct frame_cache *cache, const struct thread_view *thread, uint64_t address,
				uint8_t cpu_mode);

static inline struct frame *frame_cache_find(struct frame_cache *cache, const struct thread_view *thread,
					     uint64_t address, uint8_t cpu_mode)
{
	const struct recent_frame *recent = find_recent(recent_frames_of(cache, address), thread, address);

	return LIKELY((recent->spaces_and_mode & ~(uint64_t)PLAINNESS) == spaces_and_mode(thread, cpu_mode)) ?
		       recent->frame :
		       frame_cache_renew(cache, thread, address, cpu_mode);
}

/*
 * The same for as many addresses as have been seen with frames of FORM_PLAIN and with names. Returns that number.
 * It reads no frame and keeps its state in registers, so the searches overlap.
 */
static inline size_t frame_cache_find_plain(const struct frame_cache *cache, const struct thread_view *thread,
					    uint8_t cpu_mode, bool is_unwound, const unaligned_u64 *addresses,
					    size_t count, struct frame **restrict out)
{
	uint64_t side = cpu_mode == PERF_RECORD_MISC_USER ? 0 : UINT64_C(1) << 63;
	uint64_t wanted = spaces_and_mode(thread, cpu_mode) | PLAINNESS;
	uint64_t ignored = is_unwound ? IS_PLAIN_IN_CHAIN : IS_PLAIN_UNWOUND;
	const struct recent_frames table = *recent_frames_of(cache, side);
	size_t done = 0;

	for (; done < count; done++) {
		const struct recent_frame *recent = find_recent(&table, thread, addresses[done]);

		if ((recent->spaces_and_mode | ignored) != wanted)
			break;
		out[done] = recent->frame;
	}
	return done;
}

/* Like frame_cache_find, but never one that stands for a whole function. */
struct frame *frame_cache_find_exact(struct frame_cache *cache, const struct thread_view *thread,
				     uint64_t address, uint8_t cpu_mode);

/* The frame with what was inlined there, the innermost first. */
const struct stack *frame_cache_expand(struct frame_cache *cache, struct frame *real, bool is_return_address);

/* A copy whose source is that of the call before the return address. */
struct frame *frame_cache_call_before(struct frame_cache *cache, struct frame *real);
