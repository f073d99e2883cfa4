/* Every sample of each thread, in order. What does not fit in memory waits in a temporary file. */
#pragma once

#include "analysis/profile/sample_stream.h"

struct timed_sample {
	uint64_t time, period;
	const struct profile_entry *entry;
};

struct timeline_track {
	VECTOR(uint64_t) chunk_offsets; /* in the file */
	VECTOR(struct timed_sample) latest;
};

/* A zeroed one is empty. Do not finish its profile: tracks go by the threads' numbers. */
struct timeline {
	struct sample_stream stream;
	uint64_t first_time, last_time; /* samples without a time have 0 */

	/* The rest is private. */
	VECTOR(struct timeline_track) tracks;
	int file;
	uint64_t file_size;
};

struct consumer timeline_consumer(struct timeline *timeline);

MUST_USE struct error *
timeline_visit(const struct timeline *timeline, const struct profile_thread *thread,
	       struct error *(*visit)(void *context, const struct timed_sample *sample), void *context);

void timeline_deinit(struct timeline *timeline);
