#include "analysis/profile/profile.h"

#include <fnmatch.h>

#include "base/text.h"

void profile_deinit(struct profile *profile)
{
	VECTOR_DEINIT(&profile->events);
	VECTOR_DEINIT(&profile->threads);
	VECTOR_DEINIT(&profile->frames);
	VECTOR_DEINIT(&profile->stacks);
	VECTOR_DEINIT(&profile->entries);
	hash_table_deinit(&profile->event_index);
	hash_table_deinit(&profile->thread_index);
	hash_table_deinit(&profile->frame_index);
	hash_table_deinit(&profile->stack_index);
	hash_table_deinit(&profile->entry_index);
	string_pool_deinit(&profile->strings);
	arena_deinit(&profile->arena);
}

const char *profile_text(struct profile *profile, const char *text, size_t length)
{
	return text ? string_pool_add(&profile->strings, text, strnlen(text, length)) : NULL;
}

const char *profile_string(struct profile *profile, const char *text)
{
	return text ? string_pool_add_string(&profile->strings, text) : NULL;
}

/* Gives the object the next number of its list, and adds it to the list and the index. */
#define ENLIST(list, index, key, object)                    \
	do {                                                \
		(object)->number = (uint32_t)(list)->count; \
		VECTOR_PUSH(list, object);                  \
		hash_table_add(index, key, object);         \
	} while (0)

const struct profile_event *profile_event(struct profile *profile, const char *name, uint64_t seen_at)
{
	struct profile_event *event = hash_table_get(&profile->event_index, (uintptr_t)name);

	if (!event) {
		event = ARENA_NEW(&profile->arena, struct profile_event);
		*event = (struct profile_event){ .name = name, .first_seen = seen_at };
		ENLIST(&profile->events, &profile->event_index, (uintptr_t)name, event);
	}
	event->first_seen = MINIMUM(event->first_seen, seen_at);
	return event;
}

static bool same_thread(const void *value, const void *wanted)
{
	const struct profile_thread *a = value, *b = wanted;

	return a->comm == b->comm && a->pid == b->pid && a->tid == b->tid;
}

const struct profile_thread *profile_thread(struct profile *profile, struct profile_thread thread)
{
	uint64_t key = hash_pointer((uint64_t)thread.pid << 32 | (uint32_t)thread.tid, thread.comm);
	struct profile_thread *found = hash_table_find(&profile->thread_index, key, same_thread, &thread);

	if (!found) {
		found = arena_copy(&profile->arena, &thread, sizeof(thread));
		ENLIST(&profile->threads, &profile->thread_index, key, found);
	}
	return found;
}

static bool same_frame(const void *value, const void *wanted)
{
	const struct profile_frame *a = value, *b = wanted;

	return a->name == b->name && a->binary == b->binary && a->address == b->address &&
	       a->kind == b->kind && a->is_inlined == b->is_inlined && a->source_line == b->source_line;
}

const struct profile_frame *profile_frame(struct profile *profile, struct profile_frame frame)
{
	if (frame.name || !profile->keeps_addresses)
		frame.address = 0;
	uint64_t key = hash_pointer(hash_pointer(frame.address + (uintptr_t)frame.source_line, frame.name),
				    frame.binary);
	struct profile_frame *found = hash_table_find(&profile->frame_index, key, same_frame, &frame);

	if (!found) {
		found = arena_copy(&profile->arena, &frame, sizeof(frame));
		ENLIST(&profile->frames, &profile->frame_index, key, found);
	}
	return found;
}

static bool same_stack(const void *value, const void *wanted)
{
	const struct profile_stack *stack = value;
	const struct span *frames = wanted;

	return stack->depth * sizeof(*stack->frames) == frames->size &&
	       (!frames->size || !memcmp(stack->frames, frames->data, frames->size));
}

const struct profile_stack *profile_stack(struct profile *profile, const struct profile_frame *const *frames,
					  size_t depth)
{
	struct span wanted = { (const uint8_t *)frames, depth * sizeof(*frames) };
	uint64_t key = hash_bytes(0, wanted.data, wanted.size);
	struct profile_stack *stack = hash_table_find(&profile->stack_index, key, same_stack, &wanted);

	if (!stack) {
		stack = arena_allocate(&profile->arena, sizeof(*stack) + wanted.size);
		stack->depth = (uint32_t)depth;
		for (size_t i = 0; i < depth; i++)
			stack->frames[i] = frames[i];
		ENLIST(&profile->stacks, &profile->stack_index, key, stack);
	}
	return stack;
}

static bool same_entry(const void *value, const void *wanted)
{
	const struct profile_entry *a = value, *b = wanted;

	return a->stack == b->stack && a->thread == b->thread && a->event == b->event;
}

struct profile_entry *profile_entry(struct profile *profile, const struct profile_event *event,
				    const struct profile_thread *thread, const struct profile_stack *stack)
{
	struct profile_entry wanted = { .event = event, .thread = thread, .stack = stack };
	uint64_t key = hash_pointer(hash_pointer(hash_pointer(0, event), thread), stack);
	struct profile_entry *entry = hash_table_find(&profile->entry_index, key, same_entry, &wanted);

	if (!entry) {
		entry = arena_copy(&profile->arena, &wanted, sizeof(wanted));
		VECTOR_PUSH(&profile->entries, entry);
		hash_table_add(&profile->entry_index, key, entry);
	}
	return entry;
}

/* Returns our stack for each of the other profile's, by its number there. */
static const struct profile_stack **merge_stacks(struct profile *profile, const struct profile *other)
{
	const struct profile_stack **stacks = NEW_ARRAY(const struct profile_stack *, other->stacks.count);
	AUTO_FREE const struct profile_frame **frames =
		NEW_ARRAY(const struct profile_frame *, other->frames.count);
	VECTOR(const struct profile_frame *) path = { 0 };

	for (size_t i = 0; i < other->frames.count; i++) {
		struct profile_frame frame = *other->frames.items[i];

		frame.name = profile_string(profile, frame.name);
		frame.binary = profile_string(profile, frame.binary);
		frame.source_line = profile_string(profile, frame.source_line);
		frames[i] = profile_frame(profile, frame);
	}
	for (size_t i = 0; i < other->stacks.count; i++) {
		const struct profile_stack *stack = other->stacks.items[i];

		VECTOR_RESERVE(&path, stack->depth);
		for (uint32_t level = 0; level < stack->depth; level++)
			path.items[level] = frames[stack->frames[level]->number];
		stacks[i] = profile_stack(profile, path.items, stack->depth);
	}
	VECTOR_DEINIT(&path);
	return stacks;
}

void profile_merge(struct profile *profile, const struct profile *other)
{
	AUTO_FREE const struct profile_stack **stacks = merge_stacks(profile, other);

	for (size_t i = 0; i < other->entries.count; i++) {
		const struct profile_entry *theirs = other->entries.items[i];
		const struct profile_event *event = profile_event(
			profile, profile_string(profile, theirs->event->name), theirs->event->first_seen);
		struct profile_thread thread = *theirs->thread;

		thread.comm = profile_string(profile, thread.comm);
		struct profile_entry *ours = profile_entry(profile, event, profile_thread(profile, thread),
							   stacks[theirs->stack->number]);

		tally_add(&ours->tally, theirs->tally);
	}
}

static int compare_strings(const char *a, const char *b)
{
	return a == b ? 0 : a && b ? strcmp(a, b) : a ? 1 : -1;
}

#define LISTED(type, pointer) (*(const struct type *const *)(pointer))

static int compare_events(const void *left, const void *right)
{
	const struct profile_event *a = LISTED(profile_event, left), *b = LISTED(profile_event, right);

	return COMPARE(a->first_seen, b->first_seen) ?: strcmp(a->name, b->name);
}

static int compare_threads(const void *left, const void *right)
{
	const struct profile_thread *a = LISTED(profile_thread, left), *b = LISTED(profile_thread, right);

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: compare_strings(a->comm, b->comm);
}

static int compare_frames(const void *left, const void *right)
{
	const struct profile_frame *a = LISTED(profile_frame, left), *b = LISTED(profile_frame, right);
	int order = compare_strings(a->name, b->name)		  ?:
			    compare_strings(a->binary, b->binary) ?:
			    compare_strings(a->source_line, b->source_line);

	if (order)
		return order;
	return COMPARE(a->address, b->address) ?: COMPARE(a->kind, b->kind) ?: a->is_inlined - b->is_inlined;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct profile_stack *a = LISTED(profile_stack, left), *b = LISTED(profile_stack, right);

	for (uint32_t i = 0; i < a->depth && i < b->depth; i++)
		if (a->frames[i] != b->frames[i])
			return COMPARE(a->frames[i]->number, b->frames[i]->number);
	return COMPARE(a->depth, b->depth);
}

static int compare_entries(const void *left, const void *right)
{
	const struct profile_entry *a = LISTED(profile_entry, left), *b = LISTED(profile_entry, right);
	int order = COMPARE(a->event->number, b->event->number);

	return order						     ?:
		       COMPARE(a->thread->number, b->thread->number) ?:
		       COMPARE(a->stack->number, b->stack->number);
}

#define SORT_AND_RENUMBER(list, compare)                     \
	do {                                                 \
		VECTOR_SORT(list, compare);                  \
		for (uint32_t i = 0; i < (list)->count; i++) \
			(list)->items[i]->number = i;        \
	} while (0)

void profile_finish(struct profile *profile)
{
	SORT_AND_RENUMBER(&profile->events, compare_events);
	SORT_AND_RENUMBER(&profile->threads, compare_threads);
	SORT_AND_RENUMBER(&profile->frames, compare_frames);
	SORT_AND_RENUMBER(&profile->stacks, compare_stacks);
	VECTOR_SORT(&profile->entries, compare_entries);
	VECTOR_FOR_EACH (event, &profile->events)
		(*event)->total = (struct tally){ 0 };
	VECTOR_FOR_EACH (entry, &profile->entries)
		tally_add(&profile->events.items[(*entry)->event->number]->total, (*entry)->tally);
}

/* "cycles" stands for "cycles:u" and "cycles/period=9/", but "sched" not for "sched:sched_switch". */
static bool is_name_with_modifiers(const char *full, const char *name)
{
	if (!text_starts_with(full, name))
		return false;
	const char *rest = full + strlen(name);

	return *rest == '/' || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWeb")]);
}

struct error *profile_find_event(const struct profile *profile, const char *name,
				 const struct profile_event **out)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER listed = { 0 };

	*out = NULL;
	VECTOR_FOR_EACH (event, &profile->events) {
		if (!name || text_equal((*event)->name, name)) {
			*out = *event;
			return NULL;
		}
		if (!*out && is_name_with_modifiers((*event)->name, name))
			*out = *event;
		if (*(*event)->name)
			string_list_add(&names, (*event)->name);
	}
	if (*out || !name)
		return NULL;
	if (!names.count)
		return error_create("no samples of the event '%s': the input names no events", name);
	string_list_join(&names, ", ", &listed);
	return error_create("no samples of the event '%s'; there are samples of %s", name,
			    buffer_string(&listed));
}

enum code_kind code_kind_of_binary(const char *binary)
{
	/* The first match counts. Whatever else is in brackets is the kernel or one of its modules. */
	static const struct {
		const char *pattern;
		enum code_kind kind;
	} rules[] = {
		{ "perf-[0-9]*.map", CODE_JIT }, { "jitted-[0-9]*.so", CODE_JIT },
		{ "jit-[0-9]*.dump", CODE_JIT }, { "\\[JIT\\]*", CODE_JIT },
		{ "\\[vdso*", CODE_USER },	 { "\\[vsyscall\\]", CODE_USER },
		{ "\\[vectors\\]", CODE_USER },	 { "\\[sigpage\\]", CODE_USER },
		{ "\\[heap\\]", CODE_USER },	 { "\\[stack*", CODE_USER },
		{ "\\[anon*", CODE_USER },	 { "\\[*", CODE_KERNEL },
		{ "vmlinux", CODE_KERNEL },	 { "vmlinux-[0-9]*", CODE_KERNEL },
		{ "*.ko", CODE_KERNEL },	 { "*.ko.[gxz][zs]*", CODE_KERNEL },
		{ "bpf_prog_*", CODE_KERNEL },	 { "bpf_trampoline_*", CODE_KERNEL },
	};

	for (size_t i = 0; binary && i < COUNT_OF(rules); i++)
		if (!fnmatch(rules[i].pattern, path_base_name(binary), 0))
			return rules[i].kind;
	return CODE_USER;
}

void profile_describe_frame(const struct profile *profile, const struct profile_frame *frame,
			    struct buffer *out)
{
	if (frame->name) {
		buffer_add_string(out, frame->name);
		return;
	}
	buffer_add_char(out, '[');
	buffer_add_string(out, frame->binary ? path_base_name(frame->binary) : "unknown");
	if (profile->keeps_addresses) {
		buffer_add_string(out, " <");
		buffer_add_hex(out, frame->address, 0);
		buffer_add_char(out, '>');
	}
	buffer_add_char(out, ']');
}
