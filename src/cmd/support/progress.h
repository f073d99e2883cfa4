/* A progress bar on standard error, drawn only on a terminal and once the work has taken a second. */
#pragma once

#include "base/memory.h"

struct progress {
	uint64_t next_drawing; /* CLOCK_MONOTONIC */
	bool is_drawn;
};

/* Returns false if standard error is no place for a bar. */
bool progress_init(struct progress *progress);
void progress_update(void *context, uint64_t done, uint64_t total);
void progress_clear(struct progress *progress);
