/*
 * The recorder's end of `record --heap`. plugins/agent/heap/heap.h describes the other, and docs/heap.md the result.
 *
 *     the agents' messages --> merged with the kernel's records by time --> stacks go through the conveyor
 *                                                                           --> at the drain's end, to the books
 *
 * The thread that puts the records in order makes every call. All functions but the first take NULL.
 */
#pragma once

#include "capture/record/conveyor.h"

struct heap_tracker;

/* NULL without --heap. `python` may be NULL. */
struct heap_tracker *heap_tracker_create(const struct plan *plan, struct python_sampler *python);
void heap_tracker_destroy(struct heap_tracker *tracker);

/* Adds the heap's job to the launch, which may be NULL. Fails if the command cannot take the agent. */
MUST_USE struct error *heap_tracker_invite(struct heap_tracker *tracker, const char *command,
					   const struct agent_launch **launch);

/* A time of CLOCK_MONOTONIC. */
uint64_t heap_tracker_next_drain(const struct heap_tracker *tracker);

/* Call it before looking at the rings. */
void heap_tracker_begin_drain(struct heap_tracker *tracker);

/* Takes the messages up to the time of the rings' next record. Ask for UINT64_MAX last. */
MUST_USE struct error *heap_tracker_advance(struct heap_tracker *tracker, struct conveyor *conveyor,
					    uint64_t time);

/* Takes every record but the samples, as the file has it. */
void heap_tracker_follow(struct heap_tracker *tracker, const struct event *layout,
			 const struct record *record);

/* Takes back a sample of ours from the conveyor. */
void heap_tracker_take_stack(struct heap_tracker *tracker, const struct record *record);

/* Appends the samples of this drain. None may be on the conveyor. */
void heap_tracker_end_drain(struct heap_tracker *tracker, struct buffer *out);

/* After the last drain: appends those of the processes that still run, and says what is missing. */
void heap_tracker_finish(struct heap_tracker *tracker, struct buffer *out);
