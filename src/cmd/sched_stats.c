#include "cmd/sched_stats.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/subprocess.h"
#include "capture/machine_features.h"
#include "cmd/support/subcommand.h"
#include "output/sched/stats_text.h"

enum { LARGEST_SCHEDSTAT = 256 << 20 };

struct stats_settings {
	const char *input, *output;
	struct number_ranges cpus;
	bool explains;
};

#define SETTINGS struct stats_settings
static const struct option options[] = {
	OPTION_STRING('i', "input", SETTINGS, input, "FILE", "report: read this (default: perf.data)"),
	OPTION_STRING('o', "output", SETTINGS, output, "FILE", "record: write this (default: perf.data)"),
	OPTION_CALLBACK('C', "cpu", SETTINGS, cpus, "CPUS", "only these CPUs", reader_parse_numbers),
	OPTION_FLAG('v', "verbose", SETTINGS, explains, "print each counter's meaning, not its name"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

/* Measuring */

/* As in perf, $PROCFS_PATH stands in for /proc. */
static char *proc_path(const char *name)
{
	return format_string("%s/%s", getenv("PROCFS_PATH") ?: "/proc", name);
}

static struct error *read_counters(struct schedstat *stats)
{
	AUTO_FREE char *path = proc_path("schedstat");
	AUTO_BUFFER text = { 0 };

	TRY(error_append(file_read(path, LARGEST_SCHEDSTAT, &text), "; the kernel needs CONFIG_SCHEDSTATS"));
	return error_prefix(schedstat_parse(stats, buffer_string(&text)), "%s", path);
}

static struct error *switch_counters(const char *path, const char *state)
{
	AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CLOEXEC);

	if (descriptor < 0 || write(descriptor, state, 1) != 1)
		return error_append(error_system(errno, "cannot write %s to %s", state, path),
				    "; run as root, or have kernel.sched_schedstats set to 1");
	return NULL;
}

/* Until the command ends or a signal comes. The signals are blocked. */
static struct error *wait_for_end(const sigset_t *signals, struct invocation *invocation)
{
	pid_t child = 0;
	siginfo_t info, ended = { 0 };

	if (invocation->arguments.count)
		TRY(subprocess_start((const char *const *)invocation->arguments.words,
				     (struct subprocess_streams){ SUBPROCESS_INHERIT, SUBPROCESS_INHERIT,
								  SUBPROCESS_INHERIT },
				     &child));
	for (bool has_ended = false; !has_ended;) {
		int number = sigwaitinfo(signals, &info);
		bool is_request = number > 0 && number != SIGCHLD;

		/* The terminal sends its signals to the command too. */
		if (child && is_request && info.si_code != SI_KERNEL)
			kill(child, number);
		has_ended = child ? waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) ||
					    ended.si_pid :
				    is_request;
	}
	invocation->exit_status = child ? subprocess_wait(child) : 0;
	return NULL;
}

/* The kernel keeps most counters only on request. Signals are held back so that the request is always withdrawn. */
static struct error *measure(struct schedstat *earlier, struct schedstat *later,
			     struct invocation *invocation)
{
	static const int awaited[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD };
	AUTO_FREE char *path = proc_path("sys/kernel/sched_schedstats");
	AUTO_FREE char *state = file_read_line("%s", path);
	bool was_off = state && text_equal(state, "0");
	sigset_t signals, usual;

	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT_OF(awaited); i++)
		sigaddset(&signals, awaited[i]);
	signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &signals, &usual);
	struct error *error = was_off ? switch_counters(path, "1") : NULL;

	if (!error) {
		error = read_counters(earlier) ?: wait_for_end(&signals, invocation) ?: read_counters(later);
		if (was_off)
			error = error_first(error, switch_counters(path, "0"));
	}
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return error;
}

static struct error *print_report(const SETTINGS *settings, struct schedstat *stats,
				  struct invocation *invocation)
{
	AUTO_BUFFER text = { 0 };

	TRY(schedstat_keep_cpus(stats, &settings->cpus));
	schedstat_add_report(&text, stats, settings->explains);
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *run_live(const SETTINGS *settings, struct invocation *invocation)
{
	AUTO_SCHEDSTAT earlier = { 0 }, later = { 0 };

	if (settings->input || settings->output)
		return error_usage("-i goes with 'report', and -o with 'record'");
	TRY(measure(&earlier, &later, invocation));
	TRY(schedstat_subtract(&later, &earlier));
	return print_report(settings, &later, invocation);
}

static struct error *run_record(void *context, struct invocation *invocation)
{
	const SETTINGS *settings = context;
	const char *path = settings->output ?: "perf.data";
	AUTO_SCHEDSTAT earlier = { 0 }, later = { 0 };
	AUTO_WRITER *writer = NULL;

	if (settings->input || settings->explains)
		return error_usage("-i and -v go with 'report'");
	TRY(writer_open(path, &(struct writer_options){ .sink_flags = SINK_KEEPS_OLD }, &writer));
	if (writer_is_pipe_mode(writer))
		return error_usage("the counters need a file, and %s is a stream", path);
	machine_features_write(writer, invocation->command_line);
	TRY(measure(&earlier, &later, invocation));
	schedstat_describe_domains(writer, &earlier);
	TRY(schedstat_keep_cpus(&earlier, &settings->cpus) ?: schedstat_keep_cpus(&later, &settings->cpus));
	TRY(schedstat_write(writer, &earlier, &later));
	notes_add(invocation->notes, "wrote the counters to %s", path);
	return NULL;
}

/* Reading */

static struct error *load(const char *path, struct schedstat *stats, struct invocation *invocation)
{
	struct recording *recording;

	TRY(recording_open(path, invocation->notes, &recording));
	struct error *error = schedstat_read(recording, stats);

	recording_destroy(recording);
	return error;
}

static struct error *run_report(void *context, struct invocation *invocation)
{
	const SETTINGS *settings = context;
	AUTO_SCHEDSTAT stats = { 0 };

	if (settings->output)
		return error_usage("-o goes with 'record'");
	TRY(load(settings->input ?: "perf.data", &stats, invocation));
	return print_report(settings, &stats, invocation);
}

static struct error *run_diff(void *context, struct invocation *invocation)
{
	const SETTINGS *settings = context;
	struct arguments files = invocation->arguments;
	AUTO_SCHEDSTAT first = { 0 }, second = { 0 };
	AUTO_BUFFER text = { 0 };

	if (files.count > 2 || settings->input || settings->output)
		return error_usage("name at most two files, without -i or -o");
	TRY(load(files.count == 2 ? files.words[0] : "perf.data.old", &first, invocation));
	TRY(load(files.count ? files.words[files.count - 1] : "perf.data", &second, invocation));
	if (first.version != second.version)
		return error_create("the counters are of versions %u and %u; report each file alone",
				    first.version, second.version);
	TRY(schedstat_keep_cpus(&first, &settings->cpus) ?: schedstat_keep_cpus(&second, &settings->cpus));
	schedstat_add_comparison(&text, &first, &second, settings->explains);
	return sink_flush(invocation_output(invocation), &text);
}

static const struct command record_command = {
	.name = "record",
	.summary = "store the scheduler's counters from before and after a command, or Ctrl-C",
	.usage = "[OPTIONS] [COMMAND...]",
	.groups = groups,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_record,
};

static const struct command report_command = {
	.name = "report",
	.summary = "print stored counters of the scheduler",
	.groups = groups,
	.run = run_report,
};

static const struct command diff_command = {
	.name = "diff",
	.summary = "compare the scheduler's counters in two files",
	.usage = "[OPTIONS] [[OLD] NEW]",
	.groups = groups,
	.takes_arguments = true,
	.run = run_diff,
};

static const struct subcommand subcommands[] = {
	{ "record", &record_command }, { "report", &report_command }, { "diff", &diff_command }, { NULL }
};

static struct error *run(void *settings, struct invocation *invocation)
{
	if (invocation->arguments.count && subcommand_find(subcommands, invocation->arguments.words[0]))
		return subcommand_run(subcommands, settings, invocation);
	return run_live(settings, invocation);
}

static void deinit(void *settings)
{
	number_ranges_deinit(&((SETTINGS *)settings)->cpus);
}

const struct command sched_stats_command = {
	.name = "stats",
	.summary = "show the scheduler's own counters, which cost almost nothing",
	.usage = "[OPTIONS] [COMMAND...]\nrecord [OPTIONS] [COMMAND...]\nreport [OPTIONS]\ndiff [[OLD] NEW]",
	.groups = groups,
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.run = run,
	.deinit = deinit,
};
