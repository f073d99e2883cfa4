/* Where a task was when it left its CPU. */
#pragma once

#include "perfdata/recording.h"
#include "replay/consumer.h"

/* Frames of the scheduler itself, which sched_stack_describe leaves out. */
enum { SCHEDULER_FRAMES = 2 };

bool sched_has_stacks(const struct recording *recording);

/* Appends "inner <- outer", if the sample has a call stack. */
void sched_stack_describe(const struct item *item, struct buffer *out);
