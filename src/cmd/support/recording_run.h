/* The three ways in which a command records: into a file, into a file of its own, or live. */
#pragma once

#include <pthread.h>

#include "capture/record/recorder.h"
#include "cmd/support/record_options.h"
#include "perfdata/recording.h"

/*
 * Does all that `brisk record` does, with its messages unless `quiet`, and sets the invocation's
 * exit status. `command` ends with NULL, and may be empty.
 */
MUST_USE struct error *record_to_output(struct record_settings *settings, struct invocation *invocation,
					char *const *command);

/* The same into `path`, with the notes but without record's own messages. `on_start` may be NULL. */
MUST_USE struct error *record_into(const char *path, struct record_settings *settings,
				   struct invocation *invocation, char *const *command,
				   void (*on_start)(bool has_command));

/*
 * Records the invocation's command, and opens the recording. Nothing of it has a name by then, and nothing
 * has gone into the cache: the recording holds what it needs. Sets the invocation's exit status to the
 * command's.
 */
MUST_USE struct error *record_and_open(struct record_settings *settings, struct invocation *invocation,
				       bool adds_jit_flags, struct recording **out);

/* A recorder on a thread of its own, which writes to a pipe. */
struct live_recording {
	struct recorder *recorder;
	pthread_t thread;
	int descriptor;
	struct error *error;
};

/*
 * Starts recording, and opens the pipe's other end. A round ends every `round_milliseconds`, and a
 * reader delivers samples one round late. The stream ends with the command or the target, at SIGINT,
 * SIGTERM or SIGHUP, or after recorder_stop(live->recorder). No totals or copies are kept.
 */
MUST_USE struct error *live_recording_start(struct live_recording *live, struct record_settings *settings,
					    struct invocation *invocation, char *const *command,
					    unsigned round_milliseconds, struct recording **out);

/*
 * Stops the recorder if it still runs, waits for the command and sets the invocation's exit status.
 * Destroy the recording first, so that a recorder that waits to write gives up.
 */
MUST_USE struct error *live_recording_finish(struct live_recording *live, struct invocation *invocation);
