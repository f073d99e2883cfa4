#include "cmd/support/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"

#define BAR "=============================="

bool progress_init(struct progress *progress)
{
	*progress = (struct progress){ .next_drawing =
					       clock_nanoseconds(CLOCK_MONOTONIC) + NANOSECONDS_PER_SECOND };
	return isatty(STDERR_FILENO);
}

void progress_update(void *context, uint64_t done, uint64_t total)
{
	struct progress *progress = context;
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
	int width = (int)sizeof(BAR) - 1;

	/* A stream has no known end, and usually a live writer whose messages share the terminal. */
	if (now < progress->next_drawing || !total)
		return;
	progress->next_drawing = now + NANOSECONDS_PER_SECOND / 10;
	progress->is_drawn = true;
	double share = (double)MINIMUM(done, total) / (double)total;

	fprintf(stderr, "\r[%-*.*s] %3.0f%% of %" PRIu64 " MB", width, (int)(share * width), BAR, 100 * share,
		total >> 20);
}

void progress_clear(struct progress *progress)
{
	if (progress->is_drawn)
		fputs("\r\033[K", stderr);
	progress->is_drawn = false;
}

void progress_show_downloads(const struct download_progress *progress)
{
	struct termios terminal;

	if (tcgetattr(STDERR_FILENO, &terminal)) {
		if (progress->is_first)
			fputs("brisk: waiting for debuginfod; DEBUGINFOD_URLS= goes without\n", stderr);
		return;
	}
	/* The browser has the screen. */
	if (!(terminal.c_lflag & ICANON))
		return;
	fputs("\r\033[K", stderr);
	if (!progress->is_over)
		fprintf(stderr, "debuginfod: %zu of %zu files, %.1f MB", progress->finished_files,
			progress->files, (double)progress->bytes / (1 << 20));
}
