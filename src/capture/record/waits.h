/*
 * --off-cpu: holds the sample that a thread gives as it leaves its CPU, and lets it go when the thread
 * is back, with the time between as its period. A thread that was only preempted did not wait.
 */
#pragma once

#include "capture/record/plan.h"

/* A zeroed set is empty. Records must come in order of time. */
struct waits {
	struct hash_table threads; /* by tid */
	bool is_system_wide;
};

void waits_deinit(struct waits *waits);

/* Takes a sample of the event with ROLE_WAITS, in the layout of `stored`. */
void waits_hold(struct waits *waits, const struct event *stored, const struct record *sample);

/* Takes SWITCH, SWITCH_CPU_WIDE and EXIT, and appends the sample of a wait that has ended. */
void waits_follow(struct waits *waits, const struct event *event, const struct record *record,
		  struct buffer *out);

/* Appends a sample for what each waiting thread has waited until now. The rest of the wait counts from now. */
void waits_cut(struct waits *waits, uint64_t now, struct buffer *out);

/* Forgets every wait, since its end may not be seen. */
void waits_forget(struct waits *waits);
