/*
 * The Python frames that have been seen in a process, at any time: where each lay, what code it ran, and who had
 * called it. splice.c looks for them in a sample's registers and stack. Any threads may read while none adds.
 */
#pragma once

#include "base/arena.h"
#include "capture/python/codes.h"
#include "capture/python/walk.h"

struct sighting {
	uint64_t address, bytecode;
	uint64_t anchor; /* that of its entry; 0 before 3.11, where it needs none to be told apart */
	uint64_t link; /* where the native frame names the current Python frame, or 0 */
	const struct python_code *code;
	struct sighting *next; /* at the same address */

	struct sighting *caller; /* the latest one; NULL if native code called it */
	int32_t call_offset; /* in the caller */
	/* After a change, how many more sightings must agree before the caller, or its line, is believed. */
	uint8_t caller_doubt, line_doubt;
	struct sighting *common_caller; /* while there is doubt: the nearest that all had, or NULL */
	uint32_t mark;
};

/* A zeroed set is empty. */
struct sightings {
	struct hash_table by_address, by_identity;
	struct arena arena;
	uint32_t last_mark;
};

void sightings_deinit(struct sightings *sightings);

/*
 * Takes a stack, the innermost frame first, of which the `steady` outer ones surely belong together. A set that
 * has grown too large starts over.
 */
void sightings_add(struct sightings *sightings, const struct python_codes *codes,
		   const struct python_frame *frames, size_t count, size_t steady);

/* The first of those at an address, or NULL. */
static inline const struct sighting *sightings_at(const struct sightings *sightings, uint64_t address)
{
	return hash_table_get(&sightings->by_address, address);
}

/* The nearest caller that can be believed, or NULL. */
static inline struct sighting *sighting_sure_caller(const struct sighting *sighting)
{
	return sighting->caller_doubt ? sighting->common_caller : sighting->caller;
}
