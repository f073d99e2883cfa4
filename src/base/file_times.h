/* When a file was made and changed, as times of day in nanoseconds. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"

struct file_times {
	uint64_t created; /* 0 if the file system does not say */
	uint64_t modified;
};

static inline uint64_t timespec_nanoseconds(struct timespec time)
{
	return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

MUST_USE bool file_times_read(int descriptor, struct file_times *out);
