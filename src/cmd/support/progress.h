/* A progress bar on standard error, drawn only on a terminal and once the work has taken a second. */
#pragma once

#include "symbols/debuginfod.h"

struct progress {
	uint64_t next_drawing; /* CLOCK_MONOTONIC */
	bool is_drawn;
};

/* Returns false if standard error is no place for a bar. */
bool progress_init(struct progress *progress);
void progress_update(void *context, uint64_t done, uint64_t total);
void progress_clear(struct progress *progress);

/* A download_display. Where standard error is no terminal, it says only that the wait has begun. */
void progress_show_downloads(const struct download_progress *progress);
