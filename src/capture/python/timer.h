/*
 * The timer that has the agent take snapshots of one thread.
 *
 * A recording's own events cannot signal the thread that they sample: an inherited one signals a fixed owner, or
 * raises SIGTRAP and must end at an exec. So while a thread has a timer, its snapshots take the place of one
 * event's samples in user mode. Those in the kernel stay, and both kinds sample their share of the time fairly.
 */
#pragma once

#include "capture/record/plan.h"

/* The first event for which snapshots can stand, or NULL. It must measure time, and they must have its fields. */
const struct planned_event *python_timer_replaced_event(const struct plan *plan);

/* That event, and on a hybrid processor its like on the other kinds of core. */
bool python_timer_replaces(const struct plan *plan, const struct planned_event *event);

/* Starts as PYTHON_TIMER_OFF. Times are those of the recording. */
struct python_timer {
	int descriptor; /* or -1 */
	const struct planned_event *event; /* of the latest sample that was given up */
	uint64_t start_time;
	uint64_t retry_time, retry_wait;
	uint32_t unanswered; /* samples given up since the last snapshot */
	uint32_t empty; /* snapshots in a row without Python frames */
	uint64_t credit; /* the periods of the samples given up, as far as no snapshot has taken them over */
};

#define PYTHON_TIMER_OFF ((struct python_timer){ .descriptor = -1 })

/*
 * Starts it, if the signal can do the thread no harm. Otherwise sets `retry_time`, and returns the error if there
 * is one that the user should hear of.
 */
MUST_USE struct error *python_timer_start(struct python_timer *timer, const struct plan *plan, int32_t pid,
					  int32_t tid);

/*
 * All of a user's pending signals share one limit. At that limit the kernel sends SIGIO in place of a timer's
 * signal, which ends the program. So timers must rest while this is false.
 */
bool python_timers_have_queue_room(void);

/* It may be started again after `least` nanoseconds, or later if it has rested before. */
void python_timer_rest(struct python_timer *timer, uint64_t time, uint64_t least);

/* Notes that a sample with that period was given up. */
void python_timer_give_up(struct python_timer *timer, const struct planned_event *event, uint64_t period);

/* The period of the next snapshot's sample, or 0. */
uint64_t python_timer_take_period(struct python_timer *timer);
