/* --call-graph unwind: turns each copied stack into an ordinary call chain as it arrives. */
#pragma once

#include "capture/record/plan.h"

struct live_stacks;

/* `cache_folder` is NULL for the usual one. */
struct live_stacks *live_stacks_create(const struct plan *plan, const char *cache_folder);
void live_stacks_destroy(struct live_stacks *stacks);

/* Takes every record but the samples, in order of time, to know what is mapped where. */
void live_stacks_follow(struct live_stacks *stacks, const struct record *record);

/* Appends the sample in the layout of `event->stored`. */
void live_stacks_put_sample(struct live_stacks *stacks, const struct planned_event *event,
			    const struct record *record, struct buffer *out);

/* Says so if a notable share of the stacks was longer than the copy. */
void live_stacks_explain(const struct live_stacks *stacks, struct notes *notes);
