/*
 * Wall time is one more event, made from a clock and the stretches of `record --off-cpu`. Each of its stacks ends
 * in a frame that names the thread's state, unless the thread was running.
 */
#pragma once

#include "perfdata/off_cpu.h"
#include "profile/ledger.h"

#define WALL_TIME_EVENT_NAME "wall-time"
#define WAITING_FRAME_NAME "[off-cpu]"
#define RUNNABLE_FRAME_NAME "[runnable]"
#define UNSAMPLED_FRAME_NAME "[unsampled]"
#define BARRIER_FRAME_NAME "[OpenMP barrier]"
#define NO_STACK_FRAME_NAME "[no stack]"

/* By the number of a row: the row of wall time that it went into, or NULL. */
struct wall_rows {
	const struct profile_row **items;
	size_t count, capacity;
};

uint32_t ledger_wall_time_event(struct ledger *ledger);

/*
 * Adds it if the profile, which must be the ledger's, has stretches, and a clock or no other event, and no wall
 * time yet. `rows` may be NULL.
 */
bool ledger_add_wall_time(struct ledger *ledger, const struct profile *profile, struct wall_rows *rows);

/* Each goes by the name of the frame's binary. */
bool frame_is_in_c_library(const struct profile_frame *frame);
bool frame_is_in_openmp(const struct profile_frame *frame);

/* Whether an OpenMP thread spins or sleeps there until the others arrive, or until there is work. */
bool stack_is_at_barrier(const struct profile *profile, uint32_t stack);
