/*
 * Files from the servers in $DEBUGINFOD_URLS. Each function returns the path of the file in the
 * client's own cache, which the caller frees, or NULL. Without that variable nothing is asked.
 */
#pragma once

#include "base/build_id.h"

MUST_USE char *debuginfod_fetch_debug_file(const struct build_id *id);
MUST_USE char *debuginfod_fetch_binary(const struct build_id *id);
MUST_USE char *debuginfod_fetch_source(const struct build_id *id, const char *path);

/* Whether servers are named, but the client library is not installed. */
bool debuginfod_lacks_library(void);
