/* A snapshot from the agent, on its way to becoming a sample. */
#pragma once

#include "capture/python/process.h"
#include "capture/python/splice.h"

struct python_snapshot {
	struct agent_snapshot header;
	struct python_sample sample; /* its stack is still in the channel */
};

/* Checks a message, and adds its frames to the process's sightings. Returns NULL if it is not sound. */
struct python_snapshot *python_snapshot_read(struct python_process *process, const void *body, size_t size,
					     struct arena *arena);

/* Fills in the sample's frames. There are none if any code is unknown. */
void python_sample_set_frames(struct python_sample *sample, const struct python_codes *codes,
			      const struct python_frame *frames, uint32_t count, struct arena *arena);

/* No sample that a snapshot causes is further from it, in nanoseconds. */
enum { SNAPSHOT_REACH = 50000 };

/* Whether a sample of its thread in the kernel fell into delivering the signal, handling it, or returning from it. */
bool python_snapshot_caused(const struct agent_snapshot *snapshot, const struct sample *sample);

/* The record that the kernel would have written for the event, without the copy of the stack. */
const struct record *python_snapshot_record(const struct python_snapshot *snapshot,
					    const struct planned_event *event, int32_t pid, int32_t tid,
					    uint64_t period, struct arena *arena);
