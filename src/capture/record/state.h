/* The inside of a recorder, for its three files: recorder.c sets up, loop.c runs, files.c writes. */
#pragma once

#include "capture/control.h"
#include "capture/record/collector.h"
#include "capture/record/recorder.h"
#include "capture/record/runtimes.h"
#include "capture/record/signals.h"
#include "capture/workload.h"

struct recorder {
	const struct record_options *options;
	struct record_context context;
	struct target target;
	struct plan plan;
	struct channels channels;
	struct collector collector; /* has the writer and the meter */
	struct python_sampler *python; /* or NULL */
	struct heap_tracker *heap; /* or NULL */
	struct runtimes runtimes;
	struct workload workload;
	struct control control;
	struct inbox inbox;

	pid_t followed_command; /* its pid if the events follow it, or 0 */
	bool has_backward_rings;
	int stop_signal; /* or 0 */
	bool has_ended_command; /* we told it to end, so its status says nothing */

	struct string_list finished_paths; /* those that got a time in their name, and are kept */
	unsigned file_count;
	uint64_t earlier_bytes; /* in earlier files */
	uint64_t bytes_at_last_round;
	struct record_result result;
};

PRINTF_LIKE(2) void recorder_announce(const struct recorder *recorder, const char *format, ...);

/* Starts the events and the command, and collects until it is time to stop. */
MUST_USE struct error *recorder_loop(struct recorder *recorder);

/* Makes the writer. A file has no name until writer_publish. */
MUST_USE struct error *recorder_open_file(struct recorder *recorder);

/* Writes the header and what was running before. */
MUST_USE struct error *recorder_begin_file(struct recorder *recorder);

/* Tells readers that whatever precedes the round before this one can be put in order. */
MUST_USE struct error *recorder_end_round(struct recorder *recorder);

/* Adds what only the end can tell, and closes the file. */
MUST_USE struct error *recorder_end_file(struct recorder *recorder);

/* Ends the file and begins the next. */
MUST_USE struct error *recorder_switch_file(struct recorder *recorder);
