/* Every sample of each thread, in order. What does not fit in memory waits in a temporary file. */
#pragma once

#include "profile/profile.h"
#include "replay/consumer.h"

struct timed_sample {
	uint64_t time, period;
	const struct profile_row *row;
};

struct timeline_track {
	VECTOR(uint64_t) chunk_offsets; /* in the file */
	VECTOR(struct timed_sample) latest;
};

/* A zeroed one is empty. */
struct timeline {
	uint64_t first_time, last_time; /* samples without a time have 0 */

	/* The rest is private. */
	VECTOR(struct timeline_track) tracks; /* by the thread's number */
	int file;
	uint64_t file_size;
};

/* A collector's `receive`. */
MUST_USE struct error *timeline_add_sample(void *context, const struct item *item,
					   const struct profile_row *row, uint64_t weight);

MUST_USE struct error *
timeline_visit(const struct timeline *timeline, uint32_t thread,
	       struct error *(*visit)(void *context, const struct timed_sample *sample), void *context);

void timeline_deinit(struct timeline *timeline);
