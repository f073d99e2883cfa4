/*
 * A profile: how much of each event fell in each thread and call stack, with time left out.
 *
 * Events, threads, frames and stacks are interned, so equal ones have equal pointers. Each has a
 * `number`, its index in the profile's list, for tables on the side. The profile owns all of them and
 * their strings, which are pooled (see string_pool.h), and refers to no recording. A zeroed profile
 * is empty. Not thread-safe: fill one on each thread and merge them.
 *
 * collector.h fills a profile from a recording, and text_input.h from text.
 */
#pragma once

#include "base/buffer.h"
#include "base/string_pool.h"

/* Sums stop at UINT64_MAX. */
struct tally {
	uint64_t samples;
	uint64_t weight; /* the sum of the samples' periods */
};

static inline void tally_add(struct tally *sum, struct tally more)
{
	if (__builtin_add_overflow(sum->samples, more.samples, &sum->samples))
		sum->samples = UINT64_MAX;
	if (__builtin_add_overflow(sum->weight, more.weight, &sum->weight))
		sum->weight = UINT64_MAX;
}

struct profile_event {
	const char *name; /* empty if the input does not say */
	uint64_t first_seen; /* orders the events: the place of its first sample in the input */
	struct tally total; /* set by profile_finish */
	uint32_t number;
};

#define PROFILE_NO_ID INT32_MIN

struct profile_thread {
	const char *comm; /* NULL if the input does not say, as in folded stacks */
	int32_t pid, tid; /* or PROFILE_NO_ID */
	uint32_t number;
};

enum code_kind { CODE_USER, CODE_KERNEL, CODE_JIT };

struct profile_frame {
	const char *name; /* NULL if no symbol covers it */
	const char *binary; /* as `script` prints it, or NULL */
	uint64_t address; /* 0, except in a nameless frame of a profile that keeps addresses */
	enum code_kind kind;
	bool is_inlined; /* into the frame before it in the stack */
	uint32_t number;
	const char *source_line; /* "FILE:LINE", if the profile keeps them and it is known */
};

struct profile_stack {
	uint32_t number;
	uint32_t depth; /* may be 0 */
	const struct profile_frame *frames[]; /* the outermost first */
};

struct profile_entry {
	const struct profile_event *event;
	const struct profile_thread *thread;
	const struct profile_stack *stack;
	struct tally tally;
};

struct profile {
	/* These two are set before filling, and say what becomes of code without a symbol. */
	bool keeps_addresses; /* frames at different addresses stay apart */
	bool finds_functions; /* in a recording, it is named "[BINARY+0xSTART]" from the unwind tables */
	bool keeps_source_lines; /* also set before filling: the lines of a function stay apart */
	bool is_from_folded; /* names are already tidied, and each sample weighs 1 */

	VECTOR(struct profile_event *) events;
	VECTOR(struct profile_thread *) threads;
	VECTOR(struct profile_frame *) frames;
	VECTOR(struct profile_stack *) stacks;
	VECTOR(struct profile_entry *) entries;

	/* Private. */
	struct arena arena;
	struct string_pool strings;
	struct hash_table event_index, thread_index, frame_index, stack_index, entry_index;
};

void profile_deinit(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_deinit) struct profile

/* The profile's own copy of a string. NULL stays NULL. */
const char *profile_string(struct profile *profile, const char *text);
const char *profile_text(struct profile *profile, const char *text, size_t length);

/* Each finds or adds one. Strings and frames that are passed in must be this profile's own. */
const struct profile_event *profile_event(struct profile *profile, const char *name, uint64_t seen_at);
const struct profile_thread *profile_thread(struct profile *profile, struct profile_thread thread);
const struct profile_frame *profile_frame(struct profile *profile, struct profile_frame frame);
const struct profile_stack *profile_stack(struct profile *profile, const struct profile_frame *const *frames,
					  size_t depth);
/* The caller adds to the entry's tally. */
struct profile_entry *profile_entry(struct profile *profile, const struct profile_event *event,
				    const struct profile_thread *thread, const struct profile_stack *stack);

/* Adds everything in `other`. */
void profile_merge(struct profile *profile, const struct profile *other);

/*
 * Sums each event, and sorts and renumbers every list: events by their first sample, the rest by
 * content. So the result does not depend on the order of filling. Call it again after adding more.
 */
void profile_finish(struct profile *profile);

/*
 * The event of that name, which may leave out the modifiers; for NULL, the first event. In a profile
 * without samples that is NULL.
 */
MUST_USE struct error *profile_find_event(const struct profile *profile, const char *name,
					  const struct profile_event **out);

/* Tells kernel and JIT code by the binary's name, which is all that text gives. Takes NULL. */
enum code_kind code_kind_of_binary(const char *binary);

/* Appends the frame's name, or else "[libc.so.6]" or "[unknown]", with " <address>" if it is kept. */
void profile_describe_frame(const struct profile *profile, const struct profile_frame *frame,
			    struct buffer *out);
