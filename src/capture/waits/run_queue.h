/*
 * How long a thread waited for a CPU after each wake-up, for a user who may not see wake-ups. The scheduler's own
 * account in /proc has the sum of all its waits for a CPU, and their number. What preemptions do not explain of that
 * sum followed the wake-ups.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct run_queue_account {
	uint64_t delay, runs; /* as last read, which may be some runs ahead of the records */
	uint64_t explained, seen_runs; /* as of the records */
	bool is_in_step; /* set it for a thread that has not run yet */
};

/* Call one of them whenever the thread gets a CPU. The second returns how much of that wait followed the wake-up. */
void run_queue_note_runnable(struct run_queue_account *account, uint64_t length);
uint64_t run_queue_note_blocked(struct run_queue_account *account, int32_t pid, int32_t tid, uint64_t length);
