/* Puts Python frames in the place of the native frames that evaluate them. Any thread may do this. */
#pragma once

#include "capture/python/native.h"
#include "capture/python/sightings.h"

struct known_frame {
	uint64_t chain_address; /* what stands for it in a call chain */
	uint64_t address, anchor; /* as in struct python_frame */
	bool is_entry;
};

/* What goes with a sample of a Python process. */
struct python_sample {
	const struct python_interpreter *interpreter;
	/* Either the frames of the sample's instant are known, or they must be recognised among the sightings. */
	const struct known_frame *frames;
	uint32_t frame_count;
	const struct sightings *sightings;
	struct span stack; /* of a snapshot: it stands in for the sample's copy */
};

/* Stores up to `most` addresses, the innermost first, and returns their number. */
uint32_t python_splice(const struct python_sample *sample, const struct native_stack *native, uint64_t *out,
		       uint32_t most);
