/*
 * A runnable thread cannot be read from outside, and one that keeps yielding runs too little for the clock to
 * sample it. A probe is a timer of its own that takes one sample as soon as it has run at all.
 */
#pragma once

#include "capture/record/plan.h"

struct stack_probe;

/* Its samples are those of `event`. NULL if the kernel refuses, as it does when no more memory may be locked. */
struct stack_probe *stack_probe_create(const struct planned_event *event, pid_t tid);
void stack_probe_destroy(struct stack_probe *probe);

/* Does nothing if it is set already. */
void stack_probe_set(struct stack_probe *probe);

/* Appends its sample, if it has taken one. */
void stack_probe_collect(struct stack_probe *probe, struct buffer *out);
