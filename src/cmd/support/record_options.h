/* The options of `record`, for every command that records. */
#pragma once

#include "capture/record/options.h"
#include "cmd/support/command.h"

struct record_settings {
	struct record_options options;
	struct call_graph usual_call_graph; /* what -g means */
	bool quiet, dry_run;
	int verbosity;
	const char *shown_output; /* or NULL; for the closing line, if the file will not keep its name */
};

/* Each takes a struct record_settings. Where two groups have one letter, the earlier has it. */
extern const struct option record_event_options[]; /* -e, --filter, -F, -c, --count, --all-user */
extern const struct option record_target_options[]; /* -a, -C, -p, -t, -u, -G, --no-inherit */
extern const struct option record_stack_options[]; /* -g, --call-graph, --off-cpu */
extern const struct option record_field_options[]; /* -d, -W, -b, -j, -R, --sample-cpu, --switch-events */
extern const struct option record_session_options[]; /* -m, -k, -D, --control, --overwrite, -N, -B */
extern const struct option
	record_output_options[]; /* --jit-flags, -o, -z, --max-size, --switch-output, -q, -v */

#define RECORD_GROUP(title, options, structure, field)                                 \
	{                                                                              \
		title, options, OPTION_FIELD(structure, field, struct record_settings) \
	}
/* All but the output's, for commands that read the recording themselves. */
#define RECORD_MEASURING_GROUPS(structure, field)                                 \
	RECORD_GROUP("Events", record_event_options, structure, field),           \
		RECORD_GROUP("Targets", record_target_options, structure, field), \
		RECORD_GROUP("Stacks", record_stack_options, structure, field),   \
		RECORD_GROUP("Contents", record_field_options, structure, field), \
		RECORD_GROUP("Running", record_session_options, structure, field)
#define RECORD_GROUPS(structure, field)            \
	RECORD_MEASURING_GROUPS(structure, field), \
		RECORD_GROUP("Output", record_output_options, structure, field)

/* Call these from the command's set_defaults and deinit. */
void record_settings_init(struct record_settings *settings, const struct config *config);
void record_settings_deinit(struct record_settings *settings);
