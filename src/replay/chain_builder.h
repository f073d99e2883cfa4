/*
 * Makes one call chain from whatever a sample holds: the kernel's chain, a copied stack, a branch call
 * stack or a link register. One for each worker.
 */
#pragma once

#include "replay/consumer.h"
#include "replay/quality.h"

/*
 * Our own markers, which stand where PERF_CONTEXT_USER would. The addresses after them lie within their
 * calls, and are not return addresses. An unwound stack's marker also says why it ended.
 */
#define CONTEXT_BRANCHES ((uint64_t)-3000)
#define CONTEXT_UNWOUND(end) (CONTEXT_BRANCHES + 1 + (end))

struct chain {
	const unaligned_u64 *addresses;
	size_t count;
};

struct chain_builder {
	struct quality *quality;
	uint32_t most_frames;
	bool has_false_entries; /* as unwinder_chains_have_false_entries says */
	struct unwinder *unwinder; /* made on first use */
	VECTOR(uint64_t) addresses;
	struct hash_table extents; /* of struct stack_extent */
};

static inline bool event_has_branch_call_stack(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_BRANCH_STACK) &&
	       event->attribute.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* Whether the recorder made its chains by unwinding. It then leaves the size of the copies that it did not store. */
static inline bool event_was_unwound(const struct event *event)
{
	return event->attribute.sample_stack_user && !event_has(event, PERF_SAMPLE_STACK_USER);
}

/* Whether the event's samples may hold more than their own chain says. */
static inline bool chain_needs_building(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_BRANCH_STACK);
}

/* The thread's user code, for an unwinder. */
struct code_map thread_view_code(const struct thread_view *thread);

/* The chain is valid until the next call. `addresses` is NULL if the sample has no stack of any kind. */
struct chain chain_builder_build(struct chain_builder *builder, const struct item *item);

/*
 * For a chain that the recorder could not finish: unwinds its spare stack, if it has one. Gives the better of the
 * two chains, and changes the item to say why that ended.
 */
struct chain chain_builder_retry(struct chain_builder *builder, struct item *item);

/* Hands what it has learnt to `quality`. */
void chain_builder_deinit(struct chain_builder *builder);
