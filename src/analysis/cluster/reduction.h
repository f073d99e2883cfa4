/*
 * A reduction is the content of a summary (a .brisk file): the named stacks of one recording or of
 * many, added up, with the totals of each recording and each function's spread across them. Its size
 * grows with stacks plus recordings, never with their product. docs/cluster.md specifies the file.
 *
 *     recording -> reducer.h -+-> combiner.h -> encoding.h -> file
 *          file -> encoding.h +-> expansion.h (a profile), imbalance.h (the ranks compared)
 *
 * Items refer to each other by their index in a list. A zeroed reduction is empty.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/summary/summary.h"
#include "base/notes.h"
#include "perfdata/rank.h"

enum { NO_STRING, ROOT_NODE = 0 };

struct reduced_event {
	uint32_t name;
	bool is_time; /* its weights are nanoseconds */
	bool has_stacks;
	uint64_t first_seen; /* as in a profile; UINT64_MAX without samples */
};

struct source_event {
	struct tally sampled;
	struct amount counted;
};

/* One recording. */
struct reduced_source {
	uint64_t id; /* a digest of its samples */
	struct rank rank;
	uint32_t host;
	uint32_t pid; /* of the process with the most samples, or 0 */
	uint64_t lost;
	bool is_cut_short; /* the recording was truncated or never finished */
	struct amount wall, cpu; /* nanoseconds */
	struct source_event *events; /* one for each of the reduction's */
};

/* The first three words of each of the next five are its key. */
struct reduced_thread {
	uint32_t comm;
	int32_t pid, tid; /* PROFILE_NO_ID once there are several sources */
};

enum { FRAME_KIND_MASK = 3, FRAME_IS_INLINED = 4, FRAME_NAME_IS_PLACE = 8, FRAME_FLAG_LIMIT = 16 };

struct reduced_frame {
	uint32_t name, binary;
	uint32_t flags; /* with an enum code_kind; a place is a name such as "[libc.so.6+0x1a30]" */
};

/* A stack. Its parent comes before it. */
struct reduced_node {
	uint32_t parent, frame, depth;
};

struct reduced_entry {
	uint32_t event, thread, node;
	struct tally tally;
};

/* Of one weight for each source that has the function. */
struct moments {
	uint64_t sum, least, most;
	unsigned __int128 squares;
	uint32_t slowest; /* the first source with the most */
};

struct reduced_function {
	uint32_t event, name, binary; /* the binary without its folder */
	uint32_t source_count;
	struct moments self, with_callees;
};

struct reduction {
	VECTOR(const char *) strings; /* NO_STRING is NULL */
	VECTOR(struct reduced_event) events; /* by name */
	VECTOR(struct reduced_source) sources; /* by rank, those without one last */
	VECTOR(struct reduced_thread) threads;
	VECTOR(struct reduced_frame) frames;
	VECTOR(struct reduced_node) nodes;
	VECTOR(struct reduced_entry) entries;
	VECTOR(struct reduced_function) functions;

	struct arena arena;
};

void reduction_deinit(struct reduction *reduction);
#define AUTO_REDUCTION CLEANUP(reduction_deinit) struct reduction

static inline const char *reduction_string(const struct reduction *reduction, uint32_t number)
{
	return reduction->strings.items[number];
}

static inline const char *reduction_event_name(const struct reduction *reduction, size_t event)
{
	return reduction_string(reduction, reduction->events.items[event].name);
}

static inline int source_compare(const struct reduced_source *a, const struct reduced_source *b)
{
	return COMPARE(a->rank.number, b->rank.number) ?: COMPARE(a->id, b->id);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Sums over all sources. */
struct tally reduction_total(const struct reduction *reduction, size_t event);
uint64_t reduction_lost(const struct reduction *reduction);

/* Appends "rank 3 on node7", or for a source without a rank "process 812 on node7". */
void reduction_describe_source(const struct reduction *reduction, const struct reduced_source *source,
			       struct buffer *out);

/* Appends the ranks that the job had and the reduction lacks, as "2,5-7". Returns their number. */
uint64_t reduction_list_missing_ranks(const struct reduction *reduction, struct buffer *out);

void reduction_note_missing_ranks(const struct reduction *reduction, const char *name, struct notes *notes);
/* Only if a source was cut short, or lost enough samples, to seem faster than it was. */
void reduction_note_losses(const struct reduction *reduction, const char *name, struct notes *notes);

/* Puts every list in the one order that its contents decide. */
void reduction_sort(struct reduction *reduction);
