/* One thread's states over time. Private to this folder. Times never go back. */
#pragma once

#include "capture/waits/probe.h"
#include "capture/waits/run_queue.h"
#include "capture/waits/stretches.h"

struct life {
	int32_t pid, tid;
	uint32_t cpu;
	/* One whose state is unknown was there before we began to follow it. */
	enum { LIFE_UNKNOWN, LIFE_RUNNING, LIFE_BLOCKED, LIFE_RUNNABLE } state;
	uint64_t since; /* all time before this is accounted for */
	bool has_exited;

	/* Of the present wait. */
	struct buffer held; /* the sample with its stack, or empty */
	struct wait_detail detail;
	uint64_t
		look_time; /* when it was read from outside, or 0. That holds only if it still waited then. */
	bool has_stack_from_outside;
	uint64_t wake_time; /* or 0 */
	struct run_queue_account run_queue;

	/* From the clock's samples. A chain is their user part, with its marker. */
	int64_t unsampled; /* time on a CPU, less the samples' periods */
	uint64_t run_start, last_sample_time;
	struct buffer last_chain, brief_chain;
	uint64_t stackless_runnable; /* it is to get the next sample's stack */
	uint64_t brief_runs; /* in a row */
	uint64_t brief_runs_start, last_but_one_end, brief_run_end; /* of the latest such row */
	struct buffer offered_chain; /* it may become `brief_chain` */
	uint64_t offered_time; /* or 0 */
	struct stack_probe *probe; /* or NULL */
	uint64_t probe_time; /* when it was last set, or asked for */
};

/* One brief run may be an accident. */
static inline bool life_is_yielding(const struct life *life)
{
	return life->brief_runs > 1;
}

struct life_book {
	struct stretches stretches;
	bool is_on;
	bool has_clock;
	uint64_t blocked, blocked_without_stack; /* in all */
};

void life_switch_out(struct life_book *book, struct life *life, uint64_t time, bool is_preempted);
void life_switch_in(struct life_book *book, struct life *life, uint64_t time);
void life_take_clock_sample(struct life_book *book, struct life *life, const struct sample *sample);
void life_take_probed_sample(struct life *life, const struct sample *sample);

/* Writes all that is not yet written, up to that time. The state stays. */
void life_settle(struct life_book *book, struct life *life, uint64_t time);
void life_destroy(struct life *life);
