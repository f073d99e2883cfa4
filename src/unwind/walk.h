/* One walk up a stack. Only the unwinder's own files include this; what runs for every frame is inline. */
#pragma once

#include "unwind/machine_state.h"
#include "unwind/rule_cache.h"

enum { TRAILS = 8, TRAIL_FRAMES = 48 };

/* Where a thread's last stack had its frames. The next mostly has its outer ones there too. */
struct trail {
	uint32_t count;
	uint64_t floors[TRAIL_FRAMES];
};

struct unwinder {
	unsigned machine;
	bool swap;
	struct trail trails[TRAILS];
	struct rule_cache cache;
};

struct walk {
	struct rule_cache *cache;
	const struct unwind_request *request;
	const struct architecture *architecture;
	struct stack_copy stack;
	uint64_t plain_word_limit; /* of the offsets with a word in the copy; 0 unless words are as ours */
	uint64_t first_frame_pointer;

	/* The current frame. */
	struct register_set registers;
	uint64_t address;
	bool is_exact; /* `address` is where it was interrupted, and not a return address */
	const struct cached_rule *code, *callee_code;
	bool has_left_stack; /* for another than the one that was copied */
	uint64_t floor; /* no caller's frame lies below this; the stack pointer, if that is known */

	size_t fetched_size; /* of the copy */
	struct trail *trail;
	uint64_t *addresses;
	uint32_t most;
	struct unwind_result result;
};

/* An address that is farther from the copy's start lies in other memory. */
enum { FARTHEST_MISS = 1 << 28 };

/* Takes a pointer authentication code, if there is one, off the return address. */
const struct cached_rule *walk_find_signed_code(struct walk *walk, uint64_t *address);

/* Puts the function in the place of the interpreter that runs it, if the copy has the frame and it is set up. */
void walk_name_interpreted_frame(struct walk *walk);

/*
 * For code without tables, such as arm64's vDSO. Once a function has made a frame record, its link register
 * holds what the record does, or a place in the function itself. Anything else is its caller.
 */
bool walk_links_to_caller(struct walk *walk, uint64_t link, uint64_t in_record);

/* When no step is left: goes on in the kernel's chain if that is possible, and says why the stack ends. */
enum stack_end walk_end(struct walk *walk, uint64_t record);

static inline const struct cached_rule *walk_find_code(struct walk *walk, uint64_t address)
{
	return rule_cache_find(walk->cache, walk->architecture, &walk->request->code, address);
}

/* Makes the code at an address the current frame's. Fails, and changes nothing, if it is not code. */
static inline bool walk_enter(struct walk *walk, uint64_t address, bool is_exact)
{
	const struct cached_rule *code = UNLIKELY(walk->architecture->address_bits) && !is_exact ?
						 walk_find_signed_code(walk, &address) :
						 walk_find_code(walk, address - !is_exact);

	if (UNLIKELY(!code))
		return false;
	walk->address = address;
	walk->is_exact = is_exact;
	walk->callee_code = walk->code;
	walk->code = code;
	return true;
}

/* Whether the frame is a return address that no call pushed, where a function's table says that one is. */
static inline bool walk_is_fiber_root(const struct walk *walk)
{
	return !walk->is_exact && UNLIKELY(walk->code->rule.planted == PLANTED_ROOT) && walk->callee_code &&
	       walk->callee_code->rule.kind == RULE_RECOVER;
}

static inline bool walk_store_frame(struct walk *walk)
{
	if (walk->result.count == walk->most)
		return false;
	bool is_kept = walk->is_exact || (walk->request->as_call_chain && !walk->code->rule.is_at_end) ||
		       walk_is_fiber_root(walk) || walk->code->rule.planted == PLANTED_LINK;

	walk->addresses[walk->result.count++] = walk->address - !is_kept;
	if (UNLIKELY(walk->code && walk->code->rule.function_slot))
		walk_name_interpreted_frame(walk);
	return true;
}

/* Reads the caller's frame pointer, and the return address into it. Both are 0 at the end of a back chain. */
static inline bool walk_read_frame_record(struct walk *walk, uint64_t pointer, uint64_t *next,
					  uint64_t *address)
{
	enum frame_links links = walk->architecture->frame_links;
	uint64_t word = walk->stack.word_size,
		 record = pointer - (links == LINKS_BELOW_POINTER ? 2 * word : 0);

	*address = 0;
	if (!stack_copy_read(&walk->stack, record, next))
		return false;
	if (links == LINKS_BACK_CHAIN)
		return !*next ||
		       (*next > pointer && stack_copy_read(&walk->stack, *next + 2 * word, address));
	return stack_copy_read(&walk->stack, record + word, address);
}
