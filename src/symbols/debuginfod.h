/*
 * Files from the servers in $DEBUGINFOD_URLS. Each function returns the path of the file in the
 * client's own cache, which the caller frees, or NULL. Without that variable nothing is asked.
 */
#pragma once

#include "base/build_id.h"

#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"

MUST_USE char *debuginfod_fetch_debug_file(const struct build_id *id);
MUST_USE char *debuginfod_fetch_binary(const struct build_id *id);
MUST_USE char *debuginfod_fetch_source(const struct build_id *id, const char *path);

/* Fails if servers are named, but the client library cannot be loaded. */
MUST_USE struct error *debuginfod_check_library(void);
