#include "analysis/cluster/expansion.h"

/* A tree of a few bytes can stand for very many frames. */
enum { FREELY_EXPANDED_FRAMES = 1 << 26, FRAMES_FOR_EACH_STACK = 256, MOST_EXPANDED_FRAMES = 1 << 28 };

static const struct profile_frame *expand_frame(const struct reduction *reduction,
						const struct reduced_frame *frame, struct profile *profile)
{
	bool has_name = profile->finds_functions || !(frame->flags & FRAME_NAME_IS_PLACE);
	struct profile_frame expanded = {
		.name = profile_string(profile, has_name ? reduction_string(reduction, frame->name) : NULL),
		.binary = profile_string(profile, reduction_string(reduction, frame->binary)),
		.kind = frame->flags & FRAME_KIND_MASK,
		.is_inlined = frame->flags & FRAME_IS_INLINED,
	};

	return profile_frame(profile, expanded);
}

static bool is_listed(const struct string_list *list, const char *text)
{
	return text && string_list_contains(list, text);
}

static bool accepts_location(const struct reduction *reduction, const struct filter *filter, uint32_t index)
{
	const struct reduced_node *node = &reduction->nodes.items[index];

	if (!node->depth)
		return !filter_needs_location(filter);
	while (node->depth > 1 && reduction->frames.items[node->frame].flags & FRAME_IS_INLINED)
		node = &reduction->nodes.items[node->parent];
	const struct reduced_frame *frame = &reduction->frames.items[node->frame];
	const char *binary = reduction_string(reduction, frame->binary);

	return (!filter->symbols.count ||
		is_listed(&filter->symbols, reduction_string(reduction, frame->name))) &&
	       (!filter->binaries.count || is_listed(&filter->binaries, binary) ||
		is_listed(&filter->binaries, binary ? path_base_name(binary) : NULL));
}

static bool accepts_thread(const struct filter *filter, const struct profile_thread *thread)
{
	const char *comm = thread->comm ?: "";
	struct thread_view view = { thread->pid, thread->tid, .comm = comm, .process_comm = comm };

	return filter_accepts_context(filter, &(struct item){ .thread = &view });
}

static struct error *check_expanded_size(const struct reduction *reduction)
{
	uint64_t frames = 0,
		 limit = FREELY_EXPANDED_FRAMES + (uint64_t)FRAMES_FOR_EACH_STACK * reduction->entries.count;

	limit = MINIMUM(limit, (uint64_t)MOST_EXPANDED_FRAMES);
	VECTOR_FOR_EACH (entry, &reduction->entries)
		frames += reduction->nodes.items[entry->node].depth;
	if (frames <= limit)
		return NULL;
	return error_create(
		"its stacks have more than the limit of %d million frames together; reduce with a lower --max-stack",
		(int)(limit / 1000000));
}

struct error *reduction_expand(const struct reduction *reduction, const struct filter *filter,
			       struct profile *profile)
{
	TRY(check_expanded_size(reduction));
	AUTO_FREE const struct profile_frame **frames =
		NEW_ARRAY(const struct profile_frame *, reduction->frames.count);
	VECTOR(const struct profile_frame *) path = { 0 };
	const struct reduced_node *nodes = reduction->nodes.items;

	for (size_t i = 0; i < reduction->frames.count; i++)
		frames[i] = expand_frame(reduction, &reduction->frames.items[i], profile);
	VECTOR_FOR_EACH (entry, &reduction->entries) {
		const struct reduced_thread *reduced = &reduction->threads.items[entry->thread];
		struct profile_thread thread = { profile_string(profile,
								reduction_string(reduction, reduced->comm)),
						 reduced->pid, reduced->tid };

		if (filter &&
		    !(accepts_thread(filter, &thread) && accepts_location(reduction, filter, entry->node)))
			continue;
		const struct profile_event *event = profile_event(
			profile, profile_string(profile, reduction_event_name(reduction, entry->event)),
			reduction->events.items[entry->event].first_seen);

		VECTOR_RESIZE(&path, nodes[entry->node].depth);
		for (const struct reduced_node *node = &nodes[entry->node]; node->depth;
		     node = &nodes[node->parent])
			path.items[node->depth - 1] = frames[node->frame];
		const struct profile_stack *stack = profile_stack(profile, path.items, path.count);

		tally_add(&profile_entry(profile, event, profile_thread(profile, thread), stack)->tally,
			  entry->tally);
	}
	VECTOR_DEINIT(&path);
	return NULL;
}

/* Without a name the ledger would show an address, which a summary does not have. */
static struct named_frame name_frame(const struct profile_frame *frame, bool drops_unnamed)
{
	return (struct named_frame){
		.binary_name = frame->binary ? path_base_name(frame->binary) : NULL,
		.name = frame->name || drops_unnamed ? frame->name : "[unknown]",
		.cpu_mode = frame->kind == CODE_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.is_inlined = frame->is_inlined,
	};
}

void ledger_add_profile(struct ledger *ledger, const struct profile *profile, bool drops_unnamed)
{
	VECTOR(struct named_frame) frames = { 0 };

	VECTOR_FOR_EACH (listed, &profile->entries) {
		const struct profile_entry *entry = *listed;
		const struct profile_thread *thread = entry->thread;
		bool has_ids = thread->tid != PROFILE_NO_ID;

		frames.count = 0;
		for (uint32_t i = entry->stack->depth; i-- > 0;)
			VECTOR_PUSH(&frames, name_frame(entry->stack->frames[i], drops_unnamed));
		if (!frames.count)
			VECTOR_PUSH(&frames, name_frame(&(struct profile_frame){ 0 }, drops_unnamed));
		struct named_stack stack = {
			.event = entry->event->number,
			.comm = thread->comm ?: "",
			.pid = has_ids ? thread->pid : -1,
			.tid = has_ids ? thread->tid : -1,
			.frames = frames.items,
			.frame_count = (uint32_t)frames.count,
			.samples = entry->tally.samples,
			.period = entry->tally.weight,
		};

		ledger_add_named(ledger, &stack);
	}
	VECTOR_DEINIT(&frames);
}
