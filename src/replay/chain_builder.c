#include "replay/chain_builder.h"

#include <sys/mman.h>

#include "perfdata/spare_chain.h"
#include "perfdata/spare_stack.h"

enum {
	/* A copy holds fewer, and so does a chain. */
	MOST_UNWOUND_FRAMES = 32768,
	/* After an exec, or on a signal stack, the same thread has another stack far from the first. */
	STACK_REGION_BITS = 26,
};

void chain_builder_deinit(struct chain_builder *builder)
{
	quality_add_extents(builder->quality, &builder->extents);
	hash_table_deinit_freeing(&builder->extents);
	unwinder_destroy(builder->unwinder);
	VECTOR_DEINIT(&builder->addresses);
}

static bool locate_code(void *context, uint64_t address, struct code_place *out)
{
	const struct mapping *mapping = thread_view_find_user(context, address);

	if (!mapping || !(mapping->protection & PROT_EXEC))
		return false;
	*out = (struct code_place){ mapping->binary, mapping_offset(mapping, address) };
	return true;
}

struct code_map thread_view_code(const struct thread_view *thread)
{
	return (struct code_map){ locate_code, (void *)thread, thread->spaces_id };
}

/* Leaves room for `more`. */
static void start_with_kernel_part(struct chain_builder *builder, const struct sample *sample, uint32_t count,
				   size_t more)
{
	VECTOR_RESERVE(&builder->addresses, count + more + 2);
	uint64_t *next = builder->addresses.items;

	for (uint32_t i = 0; i < count; i++)
		*next++ = sample->callchain[i];
	if (!sample->callchain && sample->cpu_mode == PERF_RECORD_MISC_KERNEL) {
		*next++ = PERF_CONTEXT_KERNEL;
		*next++ = sample->ip;
	}
	builder->addresses.count = (size_t)(next - builder->addresses.items);
}

static struct unwind_request prepare_request(struct chain_builder *builder, const struct item *item,
					     uint32_t user_part)
{
	const struct sample *sample = &item->sample;
	const struct recording *recording = builder->quality->recording;
	struct unwind_request request = {
		.event = item->event,
		.sample = sample,
		.code = thread_view_code(item->thread),
	};

	if (!builder->unwinder)
		builder->unwinder = unwinder_create(builder->quality->tables, recording_machine(recording),
						    recording->is_foreign_order);
	if (user_part < sample->callchain_count) {
		request.chain = sample->callchain + user_part + 1;
		request.chain_count = sample->callchain_count - user_part - 1;
	} else {
		request.chain_count = spare_chain_find(item->record, &request.chain);
	}
	return request;
}

static void note_extent(struct chain_builder *builder, const struct thread_view *thread,
			const struct unwind_result *result)
{
	uint64_t key = (uint64_t)thread->number << 32 ^ result->first_stack_pointer >> STACK_REGION_BITS;
	struct stack_extent *extent = hash_table_get(&builder->extents, key);

	if (!extent)
		hash_table_add(&builder->extents, key, extent = NEW(struct stack_extent));
	if (result->end == STACK_COMPLETE) {
		extent->top = MAXIMUM(extent->top, result->last_stack_pointer);
		return;
	}
	const struct mapping *mapping = address_space_find(thread->user, result->first_stack_pointer);

	if (mapping)
		extent->mapping_end = MAXIMUM(extent->mapping_end, mapping->end);
	if (!extent->lowest_cut || result->first_stack_pointer < extent->lowest_cut)
		extent->lowest_cut = result->first_stack_pointer;
}

static bool build_by_unwinding(struct chain_builder *builder, const struct item *item, uint32_t user_part)
{
	struct unwind_request request = prepare_request(builder, item, user_part);
	uint32_t most = MINIMUM(builder->most_frames, (uint32_t)MOST_UNWOUND_FRAMES);

	start_with_kernel_part(builder, &item->sample, user_part, most + 2);
	uint64_t *marker = builder->addresses.items + builder->addresses.count;
	struct unwind_result result = unwinder_run(builder->unwinder, &request, marker + 1, most);

	if (!result.count && user_part < item->sample.callchain_count)
		return false;
	if (!result.count && item->sample.cpu_mode == PERF_RECORD_MISC_USER)
		marker[++result.count] = item->sample.ip;
	if (result.end == STACK_COMPLETE || result.end == STACK_CUT_SHORT)
		note_extent(builder, item->thread, &result);
	*marker = CONTEXT_UNWOUND(result.end);
	builder->addresses.count += 1 + result.count;
	return true;
}

/* Each branch is a call that has not returned. As in perf, the innermost frame is the latest one's target. */
static bool build_from_branches(struct chain_builder *builder, const struct sample *sample,
				uint32_t user_part)
{
	if (!sample->branch_count || (sample->callchain && user_part == sample->callchain_count))
		return false;
	start_with_kernel_part(builder, sample, user_part, 0);
	VECTOR_PUSH(&builder->addresses, CONTEXT_BRANCHES);
	VECTOR_PUSH(&builder->addresses, sample->branches[0].to);
	for (uint32_t i = 0; i < sample->branch_count; i++)
		VECTOR_PUSH(&builder->addresses, sample->branches[i].from);
	return true;
}

static bool build_with_leaf_caller(struct chain_builder *builder, const struct item *item, uint32_t user_part)
{
	struct unwind_request request = prepare_request(builder, item, user_part);
	uint64_t caller;

	if (user_part == item->sample.callchain_count ||
	    !unwinder_leaf_caller(builder->unwinder, &request, &caller))
		return false;
	start_with_kernel_part(builder, &item->sample, user_part + 2, 0);
	VECTOR_PUSH(&builder->addresses, caller);
	for (uint32_t i = 1; i < request.chain_count; i++)
		VECTOR_PUSH(&builder->addresses, request.chain[i]);
	return true;
}

/* A user part starts again after each signal frame. */
static bool build_without_false_entries(struct chain_builder *builder, const struct item *item,
					uint32_t user_part)
{
	const struct sample *sample = &item->sample;
	struct unwind_request request = prepare_request(builder, item, user_part);
	uint32_t false_entry = 0;

	if (user_part == sample->callchain_count || event_was_unwound(item->event))
		return false;
	start_with_kernel_part(builder, sample, user_part, sample->callchain_count);
	for (uint32_t i = user_part; i < sample->callchain_count; i++) {
		if (sample->callchain[i] == (uint64_t)PERF_CONTEXT_USER) {
			request.chain = sample->callchain + i + 1;
			request.chain_count = sample->callchain_count - i - 1;
			false_entry = unwinder_false_entry(builder->unwinder, &request);
			false_entry += false_entry ? i + 1 : 0;
		}
		/* The first frame of a process returns to 0. */
		if (sample->callchain[i] && (!false_entry || i != false_entry))
			VECTOR_PUSH(&builder->addresses, sample->callchain[i]);
	}
	return true;
}

struct chain chain_builder_build(struct chain_builder *builder, const struct item *item)
{
	const struct sample *sample = &item->sample;
	uint32_t user_part = sample_user_part(sample);
	bool is_built = false;

	if (event_has(item->event, PERF_SAMPLE_REGS_USER) && event_has(item->event, PERF_SAMPLE_STACK_USER))
		is_built = build_by_unwinding(builder, item, user_part);
	else if (event_has_branch_call_stack(item->event))
		is_built = build_from_branches(builder, sample, user_part);
	else if (builder->has_false_entries)
		is_built = build_without_false_entries(builder, item, user_part);
	else if (sample->user_registers.values)
		is_built = build_with_leaf_caller(builder, item, user_part);
	if (is_built)
		return (struct chain){ builder->addresses.items, builder->addresses.count };
	return (struct chain){ sample->callchain, sample->callchain_count };
}

struct chain chain_builder_retry(struct chain_builder *builder, struct item *item)
{
	struct sample *sample = &item->sample;
	struct chain stored = { sample->callchain, sample->callchain_count };
	uint32_t most = MINIMUM(builder->most_frames, (uint32_t)MOST_UNWOUND_FRAMES);

	if (builder->quality->recording->is_foreign_order || !spare_stack_find(item->record, sample))
		return stored;
	struct unwind_request request = prepare_request(builder, item, sample->callchain_count);

	request.as_call_chain = true;
	start_with_kernel_part(builder, sample, sample_user_part(sample), most + 2);
	uint64_t *marker = builder->addresses.items + builder->addresses.count;
	struct unwind_result result = unwinder_run(builder->unwinder, &request, marker + 1, most);

	*marker = PERF_CONTEXT_USER;
	builder->addresses.count += 1 + result.count;
	if (result.end != STACK_COMPLETE && builder->addresses.count <= stored.count)
		return stored;
	sample->misc = stack_end_into_misc(result.end, sample->misc);
	return (struct chain){ builder->addresses.items, builder->addresses.count };
}
