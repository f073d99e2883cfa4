#include "cmd/program.h"

#define SETTINGS struct main_settings
static const struct option options[] = {
	OPTION_COUNTER('v', "version", SETTINGS, version, "print the version; twice, also the features"),
	OPTION_FLAG('p', "paginate", SETTINGS, pager, "use a pager on a terminal (the default)"),
	OPTION_FLAG(0, "pager", SETTINGS, pager, "with --no-pager, never use one"),
	OPTION_STRING(0, "buildid-dir", SETTINGS, cache_folder, "DIR",
		      "keep copies of binaries here, not in ~/.debug"),
	OPTION_STRING(0, "debugfs-dir", SETTINGS, debugfs, "DIR", "find the tracepoints in DIR/tracing"),
	OPTION_FLAG(0, "exec-path", SETTINGS, shows_companions,
		    "print the folder of the plug-ins and scripts"),
	OPTION_REFUSED(0, "html-path", "there is no manual in HTML; see 'man brisk'"),
	OPTION_REFUSED(0, "debug", "'brisk doctor' says what a machine or a recording lacks"),
	OPTION_REFUSED(0, "debug-file", "messages go to standard error; redirect that"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

const struct command brisk_program = {
	.name = "brisk",
	.summary = "a fast Linux profiler that reads and writes perf.data",
	.usage = "[OPTIONS] COMMAND [ARGUMENTS]",
	.description =
		"With --list-cmds, --list-opts or --list-refused, brisk or any command prints its commands,\n"
		"its options, or the options of perf that it lacks.",
	.groups = groups,
};
