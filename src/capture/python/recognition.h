/*
 * Tells which Python frame a native frame was running, from nothing but what the sample copied.
 *
 * The evaluator must keep the addresses of its frame and of its next instruction, so a sighted frame is taken if
 * the native frame holds both. But old addresses linger too. The compiler keeps the live ones in the same places
 * nearly throughout, so those places are where matches are found most often, and only they are believed.
 */
#pragma once

#include "capture/python/native.h"
#include "capture/python/sightings.h"

struct recognition {
	const struct sighting *sighting; /* or NULL */
	int32_t offset; /* in its bytecode, or PYTHON_UNKNOWN_OFFSET */
};

/* For a frame whose size is known. Any thread may call it. */
struct recognition python_recognise(const struct native_stack *stack, uint32_t index,
				    const struct sightings *sightings);
