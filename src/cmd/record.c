#include <sys/stat.h>
#include <unistd.h>

#include "cmd/support/rank_recording.h"
#include "cmd/support/recording_run.h"

struct settings {
	struct record_settings record;
	struct rank_recording_settings cluster;
};

static const struct option_group groups[] = {
	RECORD_GROUPS(struct settings, record),
	{ "Many machines", rank_recording_options, offsetof(struct settings, cluster) },
	{ 0 },
};

static void set_defaults(void *settings, const struct config *config)
{
	record_settings_init(settings, config);
}

/* perf's rule serves `perf record X | perf report`, but spoils `brisk record make | tee log`. */
static bool streams_unasked(void)
{
	struct stat status;

	return stands_in_for_perf() && !fstat(STDOUT_FILENO, &status) && S_ISFIFO(status.st_mode);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;

	if (settings->cluster.is_per_rank || settings->cluster.reduces)
		return record_for_cluster(&settings->cluster, &settings->record, invocation);
	if (!settings->record.options.output && streams_unasked())
		settings->record.options.output = "-";
	return record_to_output(&settings->record, invocation, invocation->arguments.words);
}

static void deinit(void *settings)
{
	record_settings_deinit(settings);
}

static const struct command record = {
	.name = "record",
	.summary = "sample a command, running processes or the whole machine into perf.data",
	.usage = "[OPTIONS] [--] COMMAND [ARGUMENTS]\n[OPTIONS] -p PIDS | -t TIDS | -u USER | -a [COMMAND]",
	.description =
		"With a target and a command, the command only says how long to record. The exit status is the command's.",
	.groups = groups,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(struct settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(record);
