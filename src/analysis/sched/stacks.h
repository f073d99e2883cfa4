/* Where a task was when it left its CPU. */
#pragma once

#include "perfdata/recording.h"
#include "replay/consumer.h"

/* Frames of the scheduler itself, which sched_stack_describe leaves out. */
enum { SCHEDULER_FRAMES = 2 };

bool sched_has_stacks(const struct recording *recording);

/* Appends "inner <- outer", if the sample has a call stack, without the functions of a list that ends with NULL. */
void stack_describe(const struct item *item, const char *const *hidden, struct buffer *out);

/* The same, without the scheduler's. */
void sched_stack_describe(const struct item *item, struct buffer *out);
