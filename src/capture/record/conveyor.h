/*
 * Takes samples out of the rings and into the form that the file has, on as many threads as the load
 * needs. One thread adds the records, and gets them back in the same order.
 *
 *     add, in order  -->  copy or unwind, in parallel  -->  store, in order  -->  the rings get the room back
 */
#pragma once

#include "capture/python/sampler.h"
#include "capture/record/live_stacks.h"
#include "capture/ring.h"

struct conveyor;

/* Gets finished records. Samples have the layout of their event's `stored`. */
typedef struct error *batch_store(void *context, const struct buffer *records);

/* `stacks` is NULL if no event is unwound. `python` may be NULL. */
struct conveyor *conveyor_create(const struct plan *plan, struct live_stacks *stacks,
				 struct python_sampler *python, batch_store *store, void *context);

/* Takes NULL. */
void conveyor_destroy(struct conveyor *conveyor);

/* The sample is not copied, and must stay where it is until conveyor_finish. */
void conveyor_add_sample(struct conveyor *conveyor, const struct planned_event *event,
			 const struct record *record);

/* The same for a sample whose stack and Python frames an agent has sent. */
void conveyor_add_snapshot(struct conveyor *conveyor, const struct planned_event *event,
			   const struct record *record, struct python_sample *stack);

/* Where to append any other record. */
struct buffer *conveyor_side_band(struct conveyor *conveyor);

/* Call it after each record. If that was in a ring, the ring's room up to its tail is given back in due time. */
MUST_USE struct error *conveyor_end_record(struct conveyor *conveyor, struct ring *ring);

/* Stores all that was added. Call it also after an error. */
MUST_USE struct error *conveyor_finish(struct conveyor *conveyor);

/* The most threads that have been at work, with the caller's. */
unsigned conveyor_thread_count(const struct conveyor *conveyor);
