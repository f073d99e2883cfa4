/* A session's folder: its recording, and a small file that says how operf was asked to make it. */
#pragma once

#include "base/notes.h"
#include "perfdata/session_folder.h"

#define SESSION_SETTINGS "settings"
#define ARCHIVE_CACHE ".debug"

/* Zeroed, it is that of a recording which operf did not make. */
struct session_settings {
	bool separates_threads, separates_cpus;
	uint64_t megahertz;
	char *vmlinux; /* or NULL */
};

/* A missing file changes nothing. */
MUST_USE struct error *session_settings_read(struct session_settings *settings, const char *folder);
MUST_USE struct error *session_settings_write(const struct session_settings *settings, const char *folder);
void session_settings_deinit(struct session_settings *settings);

/* Copies a regular file, for its owner only. */
MUST_USE struct error *session_copy_file(const char *from, const char *to);

/* Adds the samples of the recording at `from` to that at `to`. */
MUST_USE struct error *session_add_run(const char *from, const char *to, struct notes *notes);
