/*
 * The one model: how much of each event fell in each thread and call stack. Every view reads this.
 *
 *     row --> event
 *         --> thread
 *         --> place: the frame where the samples themselves fell
 *         --> stack --> its caller's stack --> ... --> EMPTY_STACK
 *                   --> frame
 *
 * A profile never changes. A ledger (ledger.h) makes it, and these invariants hold:
 * - Equal strings have equal pointers, and equal threads, frames and stacks have equal numbers.
 * - Rows are in order of their first samples, whatever the number of threads that counted them.
 * - The numbers of threads, frames and stacks depend on timing. They index tables on the side; no output
 *   may show them or be ordered by them. Some belong to no row.
 * - It owns its strings. Only `binary` and `symbol` in its frames belong to the replay.
 */
#pragma once

#include "base/arena.h"
#include "base/hash_table.h"
#include "base/text.h"
#include "profile/tally.h"

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_INTERPRETED,
	FRAME_STATE, /* no code, but what the thread was doing, such as [off-cpu] */
	FRAME_THREAD, /* only in trees: what stands above a thread's stacks */
};

/* Code at some grain (see ledger.h). What is finer than that is zero. */
struct profile_frame {
	const char *name; /* NULL if no symbol covers it */
	const char *binary_path, *binary_name; /* as `script` and as `report` print it; or NULL */
	const char *source_line; /* "FILE:LINE", if those are kept and it is known */
	struct binary *binary;
	const struct symbol *symbol; /* for an inlined function, the real one */
	uint64_t offset; /* in the binary */
	uint64_t address; /* at run time; 0 if there is a name, so that processes share their frames */
	uint64_t mapping_size;
	uint64_t source_offset; /* for binary_find_source, of whose frames this is number `inline_depth` */
	uint8_t inline_depth;
	uint8_t kind; /* an enum frame_kind */
	uint8_t cpu_mode;
	bool is_inlined; /* into its caller; code of any kind can be */
	bool name_is_place; /* such as "[libc.so.6+0x1a30]", from the unwind tables */
	bool is_filtered; /* the filters on binaries and symbols leave it out */

	/* The rest follows from the above. */
	bool is_parent; /* the name matches --parent */
	bool hides_callees; /* the name matches --ignore-callees */
	uint32_t number;
	uint32_t function; /* shared by the frames of one function; a frame without a name has its own */
};

enum { EMPTY_STACK };

struct profile_stack {
	uint32_t caller, frame;
};

#define PROFILE_NO_ID INT32_MIN

struct profile_thread {
	const char *comm, *process_comm; /* NULL if the input does not say */
	int32_t pid, tid; /* or PROFILE_NO_ID */
	uint32_t life; /* tells apart threads that had the same ids in turn, where that matters */

	/* The rest follows from the above. */
	bool is_filtered;
	const char *last_comm; /* the name that it ended with */
};

struct profile_event {
	const char *name; /* empty if the input does not say */
	uint64_t position; /* orders the events as the user named them */
	bool is_time; /* its weights are nanoseconds */
	bool has_stacks;
	bool is_baseline; /* the first of two counts in folded stacks, which the second is compared with */
	uint8_t decimals; /* of its weights, which stand for fractions if it has any */

	uint32_t family; /* the event that stands for it and its siblings on other kinds of core; or itself */
	struct tally total;
};

union detail_value {
	uint64_t number;
	const struct profile_frame *place;
	struct binary *binary;
	const char *bytes; /* pooled: see pooled_length */
};

typedef unsigned __int128 square_sum __attribute__((aligned(8)));

/* For samples whose single weights are not known. */
static inline square_sum squares_of_alike(struct tally tally)
{
	return (square_sum)tally.weight * (tally.weight / (tally.samples ?: 1));
}

/* The samples that nothing tells apart. */
struct profile_row {
	const struct profile_frame *place;
	const union detail_value *details; /* further columns of the key, or NULL: see ledger.h */
	uint32_t event, thread, stack;

	uint32_t number; /* like those of frames */
	struct tally tally;
	square_sum squares; /* of the samples' weights, for the sampling error */
	uint64_t first_seen;
	bool is_filtered; /* by thread or parent; see also the place */
	_Atomic bool is_locked; /* private */
};

struct profile {
	VECTOR(struct profile_event) events; /* first those that rows have, and then the families */
	uint32_t own_event_count;
	VECTOR(struct profile_thread) threads;
	VECTOR(const struct profile_frame *) frames;
	VECTOR(struct profile_stack) stacks;
	VECTOR(const struct profile_row *) rows;
	uint32_t function_limit, row_limit; /* beyond the numbers of functions and rows */
	unsigned details; /* DETAIL_BITs */
	struct hash_table cgroup_paths; /* by id */
	unsigned jobs; /* the threads that a view may use; 0 is 1 */

	/* Private. */
	struct arena arena;
	struct ledger_store *store;
};

void profile_destroy(struct profile *profile);

static inline void profile_destroy_variable(struct profile **profile)
{
	profile_destroy(*profile);
}
#define AUTO_PROFILE CLEANUP(profile_destroy_variable) struct profile

static inline const struct profile_thread *row_thread(const struct profile *profile,
						      const struct profile_row *row)
{
	return &profile->threads.items[row->thread];
}

/* Whether the row belongs to the event, which may be a family. */
static inline bool row_is_of(const struct profile *profile, const struct profile_row *row, uint32_t event)
{
	return row->event == event || profile->events.items[row->event].family == event;
}

/* The row's stack if one was recorded. Without that, `stack` holds the place alone. */
static inline uint32_t row_recorded_stack(const struct profile *profile, const struct profile_row *row)
{
	return profile->events.items[row->event].has_stacks ? row->stack : EMPTY_STACK;
}

/* The innermost one. */
static inline const struct profile_frame *stack_frame(const struct profile *profile, uint32_t stack)
{
	return profile->frames.items[profile->stacks.items[stack].frame];
}

/* `each` is the stack and then each of its callers' stacks, outwards. */
#define STACK_FOR_EACH(each, profile, stack) \
	for (uint32_t each = (stack); (each) != EMPTY_STACK; (each) = (profile)->stacks.items[each].caller)

/* Numbers of frames or stacks. */
struct numbers {
	uint32_t *items;
	size_t count, capacity;
};

static inline void numbers_deinit(struct numbers *numbers)
{
	VECTOR_DEINIT(numbers);
}
#define AUTO_NUMBERS CLEANUP(numbers_deinit) struct numbers

/* Replaces `out` with the numbers of the stack's frames, the innermost first. */
void stack_list_frames(const struct profile *profile, uint32_t stack, struct numbers *out);

/* Gives threads, frames or stacks ids from 0 in order of first use, which an output may show. */
struct renumbering {
	struct numbers ids; /* by number: the id plus 1, or 0 */
	struct numbers numbers; /* by id */
};

uint32_t renumber(struct renumbering *renumbering, uint32_t number);
void renumbering_clear(struct renumbering *renumbering);
void renumbering_deinit(struct renumbering *renumbering);
#define AUTO_RENUMBERING CLEANUP(renumbering_deinit) struct renumbering

/* Of a number that has one. */
static inline uint32_t renumbered(const struct renumbering *renumbering, uint32_t number)
{
	return renumbering->ids.items[number] - 1;
}

/* Gives ids to the threads that have rows, in order of pid, tid and name. */
void renumber_threads(struct renumbering *renumbering, const struct profile *profile);

/* Tells kernel and JIT code by the binary's name, which is all that text gives. Takes NULL. */
enum frame_kind frame_kind_of_binary(const char *path);

/* Orders strings, and NULL before them all. */
int name_compare(const char *a, const char *b);

/* Appends the frame's name, or else "[libc.so.6]" or "[unknown]", with " <address>" if that is asked for. */
void frame_describe(const struct profile_frame *frame, bool with_address, struct buffer *out);
