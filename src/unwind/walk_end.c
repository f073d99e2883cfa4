/* What follows the last step of a walk: the rest of the kernel's chain, and the reason for the end. */
#include "unwind/walk.h"

enum {
	USUAL_CHAIN_LIMIT = 127, /* kernel.perf_event_max_stack */
	NEARLY_LARGEST_COPY = 63 << 10,
};

/*
 * The chain's entry that the kernel read from that frame record, or 0 if its walk did not pass there. After
 * the ip, POWER's chains have the link register, and RISC-V's have it in the place of the first record's entry.
 */
static uint32_t find_in_chain(struct walk *walk, uint64_t wanted)
{
	const struct unwind_request *request = walk->request;
	enum frame_links links = walk->architecture->frame_links;
	uint64_t record = walk->first_frame_pointer, address;

	for (uint32_t i = 1 + (links == LINKS_BACK_CHAIN); i < request->chain_count; i++) {
		/* POWER's kernel starts afresh at a signal frame. */
		if (request->chain[i] >= (uint64_t)PERF_CONTEXT_MAX)
			break;
		if (record == wanted)
			return i == 1 && links == LINKS_BELOW_POINTER ? 0 : i;
		if (!walk_read_frame_record(walk, record, &record, &address))
			break;
	}
	return 0;
}

/* Go on arm64 keeps its records below the stack pointer, where the copy lacks the first. */
static uint32_t find_return_in_chain(const struct walk *walk)
{
	for (uint32_t i = 1; !walk->is_exact && i + 1 < walk->request->chain_count; i++)
		if (walk->request->chain[i] == walk->address)
			return i + 1;
	return 0;
}

static bool is_chain_at_limit(const struct unwind_request *request)
{
	uint32_t limit = request->event->attribute.sample_max_stack ?: USUAL_CHAIN_LIMIT;

	return sample_user_part(request->sample) + request->chain_count >= limit;
}

static enum stack_end follow_chain(struct walk *walk, uint32_t next, enum stack_end otherwise)
{
	const struct unwind_request *request = walk->request;
	uint32_t first = next;

	walk->floor = 0;
	walk->registers.known = 0;
	for (; next < request->chain_count && walk_enter(walk, request->chain[next], false); next++) {
		if (!walk_store_frame(walk))
			return STACK_TOO_DEEP;
		if (walk->code->rule.kind == RULE_OUTERMOST || walk_is_fiber_root(walk))
			return STACK_COMPLETE;
	}
	const struct cached_rule *last = walk->code;

	/* An unnamed function of the C library passes for the start only where frame pointers have led to it. */
	if (last && last->place.binary && unwind_is_start_routine(last->place.binary, last->place.offset) &&
	    (next > first || binary_find_symbol(last->place.binary, last->place.offset)))
		return STACK_COMPLETE;
	/* Anyone may ask for a larger copy, but only root for a longer chain. */
	bool may_copy_more = otherwise == STACK_CUT_SHORT &&
			     request->event->attribute.sample_stack_user < NEARLY_LARGEST_COPY;

	return next == request->chain_count && is_chain_at_limit(request) && !may_copy_more ?
		       STACK_CHAIN_LIMIT :
		       otherwise;
}

/* `next` is the chain's entry for the frame pointer, or 0. */
static enum stack_end why_it_ended(struct walk *walk, uint32_t next)
{
	const struct unwind_request *request = walk->request;
	const struct stack_copy *stack = &walk->stack;
	enum rule_kind kind = walk->code ? walk->code->rule.kind : RULE_RECOVER;
	bool ran_off_end = stack->missed_address >= stack->address &&
			   stack->missed_address - stack->address < FARTHEST_MISS;
	/* Without a table it ran off by the frame pointer, which is none if the kernel's walk found nothing there. */
	bool has_no_table = kind == RULE_NO_FILE || kind == RULE_NONE;
	bool is_misled = has_no_table && request->chain_count &&
			 !(next && walk_find_signed_code(walk, &(uint64_t){ request->chain[next] }));

	/* As in the midst of an exec or an exit. */
	if (!stack->bytes.size && request->sample->cpu_mode != PERF_RECORD_MISC_USER)
		return STACK_ABSENT;
	if (walk->has_left_stack || kind == RULE_OTHER_STACK)
		return STACK_ELSEWHERE;
	if (ran_off_end && !is_misled && sample_stack_is_full(request->event, request->sample))
		return STACK_CUT_SHORT;
	if (has_no_table)
		return kind == RULE_NO_FILE ? STACK_NO_FILE : STACK_NO_RULE;
	if (!stack->missed_address)
		return STACK_BROKEN;
	return ran_off_end ? STACK_NOT_COPIED : STACK_ELSEWHERE;
}

enum stack_end walk_end(struct walk *walk, uint64_t record)
{
	bool has_switched = walk->code && walk->code->rule.kind == RULE_OTHER_STACK;
	uint64_t missed_address = walk->stack.missed_address;
	uint32_t next = record >= walk->floor || has_switched ? find_in_chain(walk, record) : 0;

	if (!next && has_switched)
		next = find_return_in_chain(walk);
	walk->stack.missed_address = missed_address;
	enum stack_end end = why_it_ended(walk, next);

	return next ? follow_chain(walk, next, end) : end;
}
