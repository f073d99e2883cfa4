/* `stat` and `stat record`. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/subprocess.h"
#include "capture/counting/defaults.h"
#include "capture/machine_features.h"
#include "capture/proc.h"
#include "cmd/stat/settings.h"
#include "events/machine.h"
#include "events/pmu_choice.h"
#include "perfdata/counts/stat_writer.h"

struct counting {
	struct stat_settings *settings;
	struct invocation *invocation;
	struct stat_printer printer;
	struct control control;
	struct writer *writer;
	struct count_table means;
	VECTOR(double) run_seconds;
	struct counting_result result;
};

static bool is_attached(const struct counting_options *options)
{
	return options->target.pids.count || options->target.tids.count;
}

static bool is_system_wide(const struct counting_options *options)
{
	return !is_attached(options) &&
	       (options->target.all_cpus || options->target.cpus || !options->command);
}

static struct error *check_settings(const struct stat_settings *settings)
{
	const struct counting_options *options = &settings->counting;
	enum count_grouping grouping = settings->table.style.grouping;
	bool has_cpus = is_system_wide(options) || options->target.cpus;
	const struct {
		bool is_wrong;
		const char *message;
	} rules[] = {
		{ settings->repeats < 0, "-r takes a number of runs, or 0 for ever" },
		{ settings->repeats != 1 && !options->command, "-r needs a command to repeat" },
		{ settings->repeats != 1 && settings->records, "a recording holds one run: leave out -r" },
		{ settings->lists_runs && settings->repeats < 2, "--table needs -r with two runs or more" },
		{ options->most_intervals && !options->interval_milliseconds, "--interval-count needs -I" },
		{ settings->layout.clears_screen && !options->interval_milliseconds,
		  "--interval-clear needs -I" },
		{ options->timeout_milliseconds && options->interval_milliseconds,
		  "--timeout cannot be combined with -I; use --interval-count" },
		{ options->delay_milliseconds < 0 && !settings->control,
		  "-D -1 needs --control to start the count" },
		{ options->counters.all_user && options->counters.all_kernel,
		  "--all-user and --all-kernel exclude each other" },
		{ grouping == COUNTS_BY_THREAD && !is_attached(options) && !is_system_wide(options),
		  "--per-thread needs -p, -t or -a" },
		{ grouping != COUNTS_BY_THREAD && grouping != COUNTS_IN_TOTAL && !has_cpus,
		  "counts by CPU, core, die, socket or node need -a or -C" },
		{ settings->null_run && (settings->counted.events.count || settings->metrics.names.count ||
					 settings->metrics.is_topdown || settings->detail),
		  "-n counts nothing, and so cannot be combined with -e, -M, -d or --topdown" },
		{ settings->null_run && settings->records, "-n counts nothing that could be recorded" },
	};

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].is_wrong)
			return error_usage("%s", rules[i].message);
	return NULL;
}

static struct error *choose_events(struct counting *counting)
{
	struct stat_settings *settings = counting->settings;
	struct events_in_cgroups *counted = &settings->counted;
	bool has_whole_cpus = is_system_wide(&settings->counting);

	settings->metrics.counts_whole_cores = has_whole_cpus && !settings->counting.target.cpus;
	settings->metrics.has_watchdog = proc_kernel_setting("nmi_watchdog", 0);
	TRY(metric_plan_for_counting(&counting->printer.metrics, &settings->metrics, &counted->events,
				     counting->invocation->notes));
	if (!counted->events.count && !settings->null_run)
		TRY(default_events_add(&counted->events, has_whole_cpus));
	TRY(detailed_events_add(&counted->events, settings->detail));
	if (settings->chosen_pmu &&
	    (settings->metrics.names.count || settings->metrics.is_topdown || counted->cgroups.count))
		return error_usage(
			"--cputype and --pmu-filter go with none of -M, --topdown and -G; choose the CPUs with -C");
	if (settings->chosen_pmu)
		TRY(event_list_keep_pmu(&counted->events, settings->chosen_pmu));
	TRY(events_repeat_for_cgroups(counted, &settings->each_cgroup));
	VECTOR_RESIZE(&counted->cgroups, counted->events.count);
	settings->counting.counters.cgroups = counted->cgroups.items;
	return NULL;
}

static struct error *open_recording(struct counting *counting)
{
	struct stat_settings *settings = counting->settings;
	struct stat status;
	bool is_piped = !fstat(STDOUT_FILENO, &status) && S_ISFIFO(status.st_mode);
	const char *path = settings->recording_path ?: is_piped ? "-" : "perf.data";

	TRY(writer_open(path, &(struct writer_options){ .sink_flags = SINK_KEEPS_OLD }, &counting->writer));
	machine_features_write(counting->writer, counting->invocation->command_line);
	/* Whoever reads the pipe prints the table. */
	settings->counting.command_output_to_errors = text_equal(path, "-");
	settings->quiet |= text_equal(path, "-");
	return NULL;
}

static struct error *end_run(struct counting *counting, const struct count_sheet *sheet)
{
	AUTO_COUNT_TABLE table = { 0 };

	/* A run that was cut short would spoil the mean of the whole ones. */
	if (counting->result.was_interrupted && counting->means.seconds.count)
		return NULL;
	TRY(count_table_init(&table, sheet, &counting->printer.table, COUNTS_SINCE_START));
	VECTOR_PUSH(&counting->run_seconds, table.seconds.mean);
	return count_table_add_run(&counting->means, &table);
}

static struct error *observe(void *context, enum counting_moment moment, const struct count_sheet *sheet)
{
	struct counting *counting = context;
	const struct count_style *style = &counting->printer.table.style;
	struct writer *writer = counting->writer;

	if (moment == COUNTING_READY) {
		metric_plan_note_unsupported(&counting->printer.metrics, sheet, counting->invocation->notes);
		/* Counting by intervals may go on for ever. */
		if (style->interval_milliseconds)
			invocation_print_notes(counting->invocation);
		return writer ? stat_write_begin(writer, sheet, style) : NULL;
	}
	if (moment == COUNTING_INTERVAL) {
		TRY(stat_print_interval(&counting->printer, sheet));
		return writer ? stat_write_round(writer, sheet, false) ?: writer_publish(writer) : NULL;
	}
	TRY(end_run(counting, sheet));
	if (writer && !style->interval_milliseconds)
		TRY(stat_write_round(writer, sheet, true));
	return writer ? writer_finish(writer) : NULL;
}

static struct error *run_hook(const char *option, const char *command)
{
	const struct subprocess_streams streams = { SUBPROCESS_INHERIT, SUBPROCESS_INHERIT,
						    SUBPROCESS_INHERIT };
	pid_t pid;

	if (!command)
		return NULL;
	TRY(subprocess_start((const char *const[]){ "sh", "-c", command, NULL }, streams, &pid));
	int status = subprocess_wait(pid);

	return status ? error_create("the command of %s ended with status %d", option, status) : NULL;
}

static void describe_subject(const struct counting_options *options, struct buffer *out)
{
	const struct target_options *target = &options->target;

	if (is_attached(options)) {
		buffer_add_string(out, target->pids.count ? "process id '" : "thread id '");
		string_list_join(target->pids.count ? &target->pids : &target->tids, ",", out);
	} else if (target->cpus) {
		buffer_printf(out, "'CPU(s) %s", target->cpus);
	} else if (is_system_wide(options)) {
		buffer_add_string(out, "'system wide");
	} else {
		for (char *const *word = options->command; *word; word++)
			buffer_printf(out, "%s%s", word == options->command ? "'" : " ", *word);
	}
	buffer_add_char(out, '\'');
}

/* Prints the runs so far, and forgets them. */
static struct error *print_runs(struct counting *counting)
{
	const struct stat_settings *settings = counting->settings;
	const struct tool_times *times = &counting->result.times;
	AUTO_COUNT_TABLE means = counting->means;
	AUTO_BUFFER subject = { 0 };

	counting->means = (struct count_table){ 0 };
	counting->run_seconds.count = 0;
	if (!means.seconds.count || (settings->counting.interval_milliseconds && !settings->adds_summary))
		return NULL;
	describe_subject(&settings->counting, &subject);
	struct stat_summary summary = {
		.subject = buffer_string(&subject),
		.has_usage = times->has_usage,
		.user_seconds = (double)times->user / (double)NANOSECONDS_PER_SECOND,
		.system_seconds = (double)times->system / (double)NANOSECONDS_PER_SECOND,
		.run_seconds = settings->lists_runs ? counting->run_seconds.items : NULL,
	};

	return stat_print_summary(&counting->printer, &means, &summary);
}

static struct error *run_once(struct counting *counting)
{
	const struct stat_settings *settings = counting->settings;
	const struct counting_result *result = &counting->result;

	TRY(run_hook("--pre", settings->before));
	if (settings->syncs)
		sync();
	TRY(counting_run(&settings->counted.events, &settings->counting,
			 (struct counting_observer){ observe, counting }, counting->invocation->notes,
			 &counting->result));
	if (result->fatal_signal)
		print_message("%s: %s", settings->counting.command[0], strsignal(result->fatal_signal));
	if (result->exit_status)
		counting->invocation->exit_status = result->exit_status;
	return run_hook("--post", settings->after);
}

static struct error *run_all(struct counting *counting)
{
	int repeats = counting->settings->repeats;
	struct error *error = NULL;

	for (int64_t run = 0; !error && !counting->result.was_interrupted && (!repeats || run < repeats);
	     run++) {
		error = run_once(counting);
		if (!error && !repeats)
			error = print_runs(counting);
	}
	/* What was measured before a failure is still worth having. */
	return error_first(error, print_runs(counting));
}

static struct error *prepare(struct counting *counting)
{
	struct stat_settings *settings = counting->settings;
	enum count_grouping grouping = settings->table.style.grouping;

	settings->table.style.interval_milliseconds = settings->counting.interval_milliseconds;
	settings->counting.every_thread = grouping == COUNTS_BY_THREAD;
	settings->counting.counters.explains_unsupported = settings->verbosity > 0;
	settings->layout.hides_idle_threads = is_system_wide(&settings->counting);
	TRY(check_settings(settings));
	TRY(stat_printer_open(&counting->printer, settings, true));
	TRY(choose_events(counting));
	if (grouping != COUNTS_IN_TOTAL && grouping != COUNTS_BY_THREAD)
		machine_read_topology(&counting->printer.topology);
	if (grouping == COUNTS_BY_CLUSTER || grouping == COUNTS_BY_CACHE)
		machine_read_caches(&counting->printer.topology);
	TRY(control_open(&counting->control, settings->control));
	settings->counting.control = &counting->control;
	return settings->records ? open_recording(counting) : NULL;
}

struct error *stat_count(struct stat_settings *settings, struct invocation *invocation)
{
	struct counting counting = { settings, invocation, .control = { -1, -1 } };

	settings->counting.command = invocation->arguments.count ? invocation->arguments.words : NULL;
	struct error *error = prepare(&counting) ?: run_all(&counting);

	writer_destroy(counting.writer);
	control_close(&counting.control);
	count_table_deinit(&counting.means);
	VECTOR_DEINIT(&counting.run_seconds);
	return stat_printer_close(&counting.printer, error);
}
