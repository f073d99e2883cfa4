/*
 * Rows of time spans that stay within a budget, however long the recording is. While there is room,
 * every span is exact. Beyond that, neighbours that together fit the set's resolution become one
 * span, which keeps the sum of each shade. So totals stay right, and long spans stay exact.
 */
#pragma once

#include "base/vector.h"

/* In groups; a lane uses one group. */
enum shade {
	SHADE_RUNNING,
	SHADE_HIGHLIGHTED,
	SHADE_WAITING,
	SHADE_BLOCKED,
	SHADE_SLEEPING,
	SHADE_LOST,

	SHADE_READ,
	SHADE_WRITE,
	SHADE_RECEIVE,
	SHADE_SEND,
	SHADE_SYNC,
	SHADE_POLL,
	SHADE_FAILED,

	SHADE_IDLE,
	SHADE_DEEPER_IDLE,
	SHADE_DEEPEST_IDLE,

	SHADE_FREQUENCY,
	SHADE_WAKEUP,
	SHADE_COUNT,
};

enum { SHADES_IN_LANE = SHADE_IDLE - SHADE_READ };

struct sched_task;

struct span_subject {
	const struct sched_task *task;
	const char *text; /* a name or a call stack */
	int64_t number; /* a CPU or a state */
};

struct lane_span {
	uint64_t start, end;
	uint64_t lengths[SHADES_IN_LANE]; /* from the lane's first shade on */
	uint64_t count; /* of the spans that it was merged from */
	double amount; /* summed: bytes, or a frequency times its length */
	struct span_subject subject; /* of the first of those */
};

struct lane {
	struct lane_span *spans;
	uint32_t count, capacity;
	enum shade first_shade;
	bool is_shown;
};

/* A zeroed set is empty. */
struct lane_set {
	VECTOR(struct lane *) lanes;
	size_t span_count;
	uint64_t resolution;
};

struct lane_entry {
	enum shade shade;
	uint64_t start, end;
	double amount;
	struct span_subject subject;
	uint64_t joins_within; /* it joins a span of its own shade that ended less than this before */
};

/* Adds to a lane, which joins the set with its first span and must stay in place from then on. */
void lane_add(struct lane_set *set, struct lane *lane, const struct lane_entry *entry);

/* Empties the lanes that are not shown, and merges until the others hold about `most` spans. */
void lane_set_reduce(struct lane_set *set, size_t most);

void lane_set_deinit(struct lane_set *set);
