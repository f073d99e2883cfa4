/*
 * Exact frames for the longer waits of --off-cpu. A thread that began to wait before one drain, and still waits
 * at its end, stood still while it was read at its start. Its sample is then given again with those frames, and
 * replaces the one that the collector holds.
 */
#pragma once

#include "capture/python/snapshot.h"

/* Keeps the sample with which a thread began to wait. Empty the thread's `wait` when it runs again. */
void python_waits_hold(struct python_process *process, int32_t tid, const struct record *sample,
		       uint64_t drain);
bool python_waits_are_held(const struct python_process *process);

/* At the end of a drain that began with a reading: the next such sample and its frames, or NULL. */
const struct record *python_waits_remake(struct python_process *process, const struct plan *plan,
					 uint64_t drain, struct arena *arena, struct python_sample **out);
