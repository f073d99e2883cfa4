/*
 * Files from the servers in $DEBUGINFOD_URLS. Without that variable nothing is asked. Any thread may
 * ask; each file is asked for once.
 */
#pragma once

#include "base/build_id.h"
#include "base/notes.h"

#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"

enum download_kind { DOWNLOAD_BINARY, DOWNLOAD_DEBUG_FILE, DOWNLOAD_SOURCE };

struct download_progress {
	size_t files, finished_files;
	uint64_t bytes;
	bool is_first, is_over; /* of the calls for one stretch of waiting */
};

/* Called by one thread at a time, and only once somebody has waited a while. */
typedef void download_display(const struct download_progress *progress);

struct downloads;

/* With `is_offline` no server is asked, and only what the client fetched earlier is found. */
struct downloads *downloads_create(bool is_offline, download_display *show, struct notes *notes);

/* Gives up what is still under way. */
void downloads_destroy(struct downloads *downloads);

/* These return the file's path in the client's own cache, or NULL. The caller frees it. They take NULL. */
MUST_USE char *downloads_get(struct downloads *downloads, enum download_kind kind, const struct build_id *id);
MUST_USE char *downloads_get_source(struct downloads *downloads, const struct build_id *id, const char *path);

/* Whether servers may be asked, and nobody has called downloads_run_ahead yet. True only once. */
bool downloads_claim_running_ahead(struct downloads *downloads);

/* Calls `run` for each index below `count` on threads of its own, which get files that will be needed. */
void downloads_run_ahead(struct downloads *downloads, size_t count, void (*run)(void *context, size_t index),
			 void *context);

/* Fails if servers are named, but the client library cannot be loaded. */
MUST_USE struct error *debuginfod_check_library(void);
