/*
 * Gives Python frames to the samples of --call-graph unwind. docs/python.md says what users get, and why.
 *
 *     the agent's snapshots, in order of time --> samples whose frames are known -------+
 *               |                                                                       +--> splice.c
 *               +--> sightings <-- readings from outside                                |
 *                        +--> the kernel's samples, whose frames must be recognised ----+
 *
 * The thread that puts the records in order makes every call. What it hands out lasts until the drain ends.
 */
#pragma once

#include "capture/agent/launch.h"
#include "capture/record/live_stacks.h"

struct python_sampler;
struct python_sample;

/* NULL if no event is unwound, or Python frames are not wanted. The events need not be open yet. */
struct python_sampler *python_sampler_create(const struct plan *plan);

/* This and all that follow take NULL. */
void python_sampler_destroy(struct python_sampler *sampler);

/* What to start the command with, or NULL if the agent would be of no use. */
const struct agent_launch *python_sampler_invite(struct python_sampler *sampler);

/* The next drain is due when this descriptor (or -1) is readable, or at this time of CLOCK_MONOTONIC. */
int python_sampler_descriptor(const struct python_sampler *sampler);
uint64_t python_sampler_next_drain(const struct python_sampler *sampler);

/* Call it whenever events are switched on or off. */
void python_sampler_switch(struct python_sampler *sampler, bool enable);

/* Call it before looking at the rings. */
void python_sampler_begin_drain(struct python_sampler *sampler);

/* The next sample that we made, up to that time, or NULL. It must be prepared before the next call. Ask for UINT64_MAX last. */
const struct record *python_sampler_next(struct python_sampler *sampler, uint64_t time);

/* Takes every record but the samples. */
void python_sampler_follow(struct python_sampler *sampler, const struct event *layout,
			   const struct record *record);

/*
 * Sets the sample's `python`, and appends the records that must precede it. Returns false if a snapshot stands
 * for it.
 */
bool python_sampler_prepare(struct python_sampler *sampler, struct live_sample *sample, struct buffer *out);

/* For --heap, whose Python frames must be numbered alike. Either may give NULL. */
struct python_functions *python_sampler_functions(struct python_sampler *sampler);
const struct python_interpreter *python_sampler_interpreter(struct python_sampler *sampler,
							    const struct thread_view *thread);

/* No sample may be on its way. */
void python_sampler_end_drain(struct python_sampler *sampler);

/* Appends the functions that are known, for the beginning of another file. */
void python_sampler_put_functions(struct python_sampler *sampler, struct buffer *out);

/* Says so if a notable share of the samples lacks something, and why. */
void python_sampler_explain(const struct python_sampler *sampler, struct notes *notes);
