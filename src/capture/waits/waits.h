/*
 * --off-cpu: follows each thread through its states, and turns every stretch that the clock does not sample
 * into a sample of its own.
 *
 *            +--------- switched out, preempted ---------+
 *            |                                           v
 *         running -- switched out --> blocked -- woken --> runnable -- switched in --> running
 *
 * A stretch gets the stack that the kernel sampled at the switch. Where the kernel allows no such sample, a
 * blocked thread is read from outside, and a runnable one gets the stack of a sample beside it.
 */
#pragma once

#include "capture/record/plan.h"

struct waits;

/* NULL without --off-cpu. Finished samples are appended to `out`. The plan must be open. */
struct waits *waits_create(const struct plan *plan, struct buffer *out);

/* This and all that follow take NULL. */
void waits_destroy(struct waits *waits);

/*
 * These two take the records in order of time, samples in the layout of their event's `stored`. The first
 * returns whether the sample still belongs in the file.
 */
bool waits_take_sample(struct waits *waits, const struct planned_event *event, const struct record *record);
void waits_follow(struct waits *waits, const struct event *layout, const struct record *record);

/* Only the time while the events are on counts. Cut before switching them off. */
void waits_switch(struct waits *waits, bool enable);

/* Accounts for every thread's time until now. */
void waits_cut(struct waits *waits);

/* After a drain: looks at the threads that have blocked since, and appends samples as the kernel would write them. */
void waits_look(struct waits *waits, struct buffer *made);

/* When to drain and look again, by CLOCK_MONOTONIC. */
uint64_t waits_next_look(const struct waits *waits);

/* Says so if a notable share of the waiting has no stack, and why. */
void waits_explain(const struct waits *waits, struct notes *notes);
