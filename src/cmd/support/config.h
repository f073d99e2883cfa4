/* perf's settings: /etc/perfconfig, then ~/.perfconfig; or $PERF_CONFIG alone. */
#pragma once

#include "base/notes.h"

#define CONFIG_SYSTEM_PATH "/etc/perfconfig"

enum { CONFIG_MOST_BYTES = 1 << 20 };

struct config {
	struct string_list keys, values; /* keys as "section.name" */
	struct notes *notes;
};

/* A file that is not text is an error. A line that cannot be understood gives a note. */
MUST_USE struct error *config_load(struct config *config, struct notes *notes);
/* Adds one file's settings, if it exists. */
MUST_USE struct error *config_load_file(struct config *config, const char *path);
void config_deinit(struct config *config);

/* Changes or adds "section.name" in a file's text, which holds no NUL. All other lines stay as they are. */
void config_text_set(struct buffer *text, const char *key, const char *value);

/* The last value given for the key, or NULL. */
const char *config_string(const struct config *config, const char *key);

/* A value that is neither true nor false gives a note and the fallback. */
bool config_flag(const struct config *config, const char *key, bool fallback);
