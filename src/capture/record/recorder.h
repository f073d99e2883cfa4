/*
 * Records a command, running processes or the whole machine into a perf.data.
 *
 *     recorder_create, recorder_run, recorder_wait, recorder_destroy
 *
 * From recorder_create until recorder_run returns, SIGINT, SIGTERM and SIGHUP end the recording
 * properly. So a process can have one recorder at a time. With the options' `held`, they are caught
 * until recorder_wait, so that the caller can remove its temporary files first.
 */
#pragma once

#include "base/notes.h"
#include "capture/record/options.h"

struct recorder;

struct record_context {
	char *const *command; /* ends with NULL; NULL or empty for none */
	char *const *command_line; /* ours, for the header */
	const char *cache_folder; /* or NULL */
	struct notes *notes;

	/* If not 0: write pipe mode to this descriptor, which stays the caller's, and not to the options' output. */
	int descriptor;
	/* If not 0: end a round and flush this often, also when nothing has happened. */
	unsigned round_milliseconds;

	/* Optional. Gets what a user should hear at once, such as the name of a finished file. */
	void (*announce)(const char *line);
	/* Optional. Called once the command, if there is one, has started. */
	void (*on_start)(bool has_command);
};

struct record_result {
	const char *path; /* of the last file, or NULL for a stream; it lives as long as the recorder */
	uint64_t samples, lost, wakeups;
	uint64_t bytes, uncompressed_bytes; /* of the last file */
	size_t buffer_bytes, other_buffer_bytes; /* of each ring where the target may run, and elsewhere */
	unsigned threads; /* the most that emptied them */
};

/*
 * Opens the events and prepares the command, but changes no file and starts nothing. The options
 * must outlive the recorder; their events may be renamed, or gain the default one.
 */
MUST_USE struct error *recorder_create(struct record_options *options, const struct record_context *context,
				       struct recorder **out);

/*
 * Starts the command and records until it ends, the target is gone, or a signal or recorder_stop
 * says so. If the output fails, what was written stays and the command goes on. Any one thread may
 * call this.
 */
MUST_USE struct error *recorder_run(struct recorder *recorder);

/* Makes recorder_run end the command and finish. Any thread may call this, at any time. */
void recorder_stop(struct recorder *recorder);

/* After recorder_run. */
bool recorder_command_is_running(const struct recorder *recorder);

/* Waits for the command. Returns its exit status, or 128 plus the signal that ended it or us. */
int recorder_wait(struct recorder *recorder);

struct record_result recorder_result(const struct recorder *recorder);

/* Appends a line for each event that says how it was opened. */
void recorder_describe_events(const struct recorder *recorder, struct buffer *out);

/* Takes NULL. */
void recorder_destroy(struct recorder *recorder);

static inline void recorder_destroy_variable(struct recorder **recorder)
{
	recorder_destroy(*recorder);
}
#define AUTO_RECORDER CLEANUP(recorder_destroy_variable) struct recorder
