#include "profile/profile.h"

#include <fnmatch.h>

void stack_list_frames(const struct profile *profile, uint32_t stack, struct numbers *out)
{
	out->count = 0;
	STACK_FOR_EACH (each, profile, stack)
		VECTOR_PUSH(out, profile->stacks.items[each].frame);
}

uint32_t renumber(struct renumbering *renumbering, uint32_t number)
{
	if (number >= renumbering->ids.count)
		VECTOR_RESIZE(&renumbering->ids, (size_t)number + 1);
	if (!renumbering->ids.items[number]) {
		VECTOR_PUSH(&renumbering->numbers, number);
		renumbering->ids.items[number] = (uint32_t)renumbering->numbers.count;
	}
	return renumbering->ids.items[number] - 1;
}

void renumbering_clear(struct renumbering *renumbering)
{
	VECTOR_FOR_EACH (number, &renumbering->numbers)
		renumbering->ids.items[*number] = 0;
	renumbering->numbers.count = 0;
}

void renumbering_deinit(struct renumbering *renumbering)
{
	VECTOR_DEINIT(&renumbering->ids);
	VECTOR_DEINIT(&renumbering->numbers);
}

int name_compare(const char *a, const char *b)
{
	return a == b ? 0 : a && b ? strcmp(a, b) : !b - !a;
}

static int compare_threads(const void *left, const void *right, void *context)
{
	const struct profile_thread *threads = context;
	const struct profile_thread *a = &threads[*(const uint32_t *)left],
				    *b = &threads[*(const uint32_t *)right];

	return COMPARE(a->pid, b->pid)		      ?:
		       COMPARE(a->tid, b->tid)	      ?:
		       name_compare(a->comm, b->comm) ?:
							name_compare(a->process_comm, b->process_comm);
}

void renumber_threads(struct renumbering *renumbering, const struct profile *profile)
{
	AUTO_RENUMBERING used = { 0 };

	VECTOR_FOR_EACH (row, &profile->rows)
		renumber(&used, (*row)->thread);
	if (used.numbers.count)
		qsort_r(used.numbers.items, used.numbers.count, sizeof(uint32_t), compare_threads,
			profile->threads.items);
	VECTOR_FOR_EACH (thread, &used.numbers)
		renumber(renumbering, *thread);
}

enum frame_kind frame_kind_of_binary(const char *path)
{
	/* The first match counts. Whatever else is in brackets is the kernel or one of its modules. */
	static const struct {
		const char *pattern;
		enum frame_kind kind;
	} rules[] = {
		{ "perf-[0-9]*.map", FRAME_JIT },  { "jitted-[0-9]*.so", FRAME_JIT },
		{ "jit-[0-9]*.dump", FRAME_JIT },  { "\\[JIT\\]*", FRAME_JIT },
		{ "\\[vdso*", FRAME_NATIVE },	   { "\\[vsyscall\\]", FRAME_NATIVE },
		{ "\\[vectors\\]", FRAME_NATIVE }, { "\\[sigpage\\]", FRAME_NATIVE },
		{ "\\[heap\\]", FRAME_NATIVE },	   { "\\[stack*", FRAME_NATIVE },
		{ "\\[anon*", FRAME_NATIVE },	   { "\\[*", FRAME_KERNEL },
		{ "vmlinux", FRAME_KERNEL },	   { "vmlinux-[0-9]*", FRAME_KERNEL },
		{ "*.ko", FRAME_KERNEL },	   { "*.ko.[gxz][zs]*", FRAME_KERNEL },
		{ "bpf_prog_*", FRAME_KERNEL },	   { "bpf_trampoline_*", FRAME_KERNEL },
		{ "*.py", FRAME_INTERPRETED },	   { "<*>", FRAME_INTERPRETED },
	};

	for (size_t i = 0; path && i < COUNT_OF(rules); i++)
		if (!fnmatch(rules[i].pattern, path_base_name(path), 0))
			return rules[i].kind;
	return FRAME_NATIVE;
}

void frame_describe(const struct profile_frame *frame, bool with_address, struct buffer *out)
{
	if (frame->name) {
		buffer_add_string(out, frame->name);
		return;
	}
	buffer_add_char(out, '[');
	buffer_add_string(out, frame->binary_path ? path_base_name(frame->binary_path) : "unknown");
	if (with_address) {
		buffer_add_string(out, " <");
		buffer_add_hex(out, frame->offset, 0);
		buffer_add_char(out, '>');
	}
	buffer_add_char(out, ']');
}
