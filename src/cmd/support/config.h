/* perf's settings: /etc/perfconfig, then ~/.perfconfig; or $PERF_CONFIG alone. */
#pragma once

#include "base/notes.h"

struct config {
	struct string_list keys, values; /* keys as "section.name" */
	struct notes *notes;
};

/* A file that cannot be understood gives a note, and the lines that can are used. */
void config_load(struct config *config, struct notes *notes);
void config_deinit(struct config *config);

/* The last value given for the key, or NULL. */
const char *config_string(const struct config *config, const char *key);

/* A value that is neither true nor false gives a note and the fallback. */
bool config_flag(const struct config *config, const char *key, bool fallback);
