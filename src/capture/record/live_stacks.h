/*
 * --call-graph unwind: turns each copied stack into an ordinary call chain as it arrives. One thread
 * goes through the records in order of time and makes every call but live_stacks_put_sample.
 */
#pragma once

#include "capture/record/plan.h"

struct live_stacks;

/* A sample on its way to being unwound. */
struct live_sample {
	const struct planned_event *event;
	const struct record *record;
	const struct thread_view *thread; /* as it was then; NULL if it has no user space */
	const struct python_sample *python; /* or NULL */
	bool has_dump; /* its process writes a jitdump */
};

/* `cache_folder` is NULL for the usual one, and `held` may be NULL. */
struct live_stacks *live_stacks_create(const struct plan *plan, const char *cache_folder,
				       struct held_files *held);
void live_stacks_destroy(struct live_stacks *stacks);

/* Takes every record but the samples, to know what is mapped where. */
void live_stacks_follow(struct live_stacks *stacks, const struct record *record);

/* Given the event and the record, adds all that depends on the order of time. */
void live_stacks_prepare(struct live_stacks *stacks, struct live_sample *sample);

/* What a sample was given lives until its batch is retired. Batches are retired in the order of their ends. */
void live_stacks_end_batch(struct live_stacks *stacks);
void live_stacks_retire_batch(struct live_stacks *stacks);

/* Appends the sample in the layout of `event->stored`. Any thread may call it, with its number in the crew. */
void live_stacks_put_sample(struct live_stacks *stacks, unsigned member, const struct live_sample *live,
			    struct buffer *out);

/* Says so if a notable share of the stacks was longer than the copy. No sample may be on its way. */
void live_stacks_explain(const struct live_stacks *stacks, struct notes *notes);
