/* What the parts of `trace` share. */
#pragma once

#include "cmd/support/recording_run.h"
#include "cmd/support/subcommand.h"
#include "output/trace/call_summary.h"
#include "output/trace/trace_lines.h"

/* A word of -e. */
struct chosen_event {
	char *text;
	char *filter; /* or NULL */
	bool is_excluded;
};

struct trace_settings {
	struct record_settings record;
	struct reader_settings reader;
	struct call_options calls;
	struct trace_line_options lines;

	VECTOR(struct chosen_event) chosen;
	enum event_switch with_calls;
	bool with_minor_faults, with_major_faults, with_runtime;
	bool summary_only, with_summary;
	struct call_summary_options summary;
	const char *output;
};

/* -e, --filter, -F, --sched and --syscalls, for a struct trace_settings. */
extern const struct option trace_choice_options[];

/* Sorts the words of -e into system calls and events of a recording. */
MUST_USE struct error *trace_choose_for_recording(struct trace_settings *settings,
						  const struct recording *recording);

/* The same for this machine, and adds the events to the recorder's options. */
MUST_USE struct error *trace_choose_for_recorder(struct trace_settings *settings);
