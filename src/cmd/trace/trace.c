#include <fnmatch.h>
#include <unistd.h>

#include "capture/proc.h"
#include "cmd/trace/settings.h"

#define SETTINGS struct trace_settings

enum { LIVE_ROUND_MILLISECONDS = 50 };

/* As in perf, the trace goes to standard error. A live one is a log, to be read while it grows. */
static struct error *open_output(struct sink *sink, const char *path, bool is_live)
{
	if (!path) {
		sink_init(sink, STDERR_FILENO, "standard error");
		return NULL;
	}
	TRY(sink_open(sink, path, 0666 | SINK_KEEPS_OLD));
	return is_live ? sink_publish(sink) : NULL;
}

struct trace_run {
	struct reader reader;
	struct trace_catalog catalog;
	struct call_tracker tracker;
	struct trace_lines lines;
	struct sink sink;
};

static void trace_run_deinit(struct trace_run *run)
{
	trace_lines_deinit(&run->lines);
	call_tracker_deinit(&run->tracker);
	trace_catalog_deinit(&run->catalog);
	reader_deinit(&run->reader);
	sink_deinit(&run->sink);
}

static bool is_named(const struct string_list *patterns, const char *name)
{
	VECTOR_FOR_EACH (pattern, patterns)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return false;
}

/* A call's tracepoint that -e names is shown as any other. A second of that name was opened for the calls. */
static void release_named_tracepoints(struct trace_run *run, const SETTINGS *settings)
{
	struct call_sources *sources = &run->tracker.sources;
	AUTO_STRING_LIST released = { 0 };

	sources->has_calls = false;
	VECTOR_FOR_EACH (event, &run->reader.recording->events) {
		struct call_source *source = &sources->by_event[(*event)->index];
		const char *name = (*event)->name;

		if (text_starts_with(name, "syscalls:") && is_named(&settings->lines.event_patterns, name) &&
		    !string_list_contains(&released, name)) {
			string_list_add(&released, name);
			source->kind = CALL_SOURCE_OTHER;
		}
		sources->has_calls |= source->kind == CALL_SOURCE_ENTRY || source->kind == CALL_SOURCE_RETURN;
	}
}

static struct error *begin_tracking(struct trace_run *run, const SETTINGS *settings)
{
	TRY(trace_catalog_read(&run->catalog, run->reader.recording, run->reader.host.notes));
	call_tracker_init(&run->tracker, &settings->calls, run->reader.recording, &run->catalog);
	release_named_tracepoints(run, settings);
	return NULL;
}

static struct error *print_trace(struct trace_run *run, const SETTINGS *settings)
{
	AUTO_BUFFER rest = { 0 };

	run->lines = (struct trace_lines){ &settings->lines, &run->tracker, &run->catalog, &run->sink };
	run->reader.hide_progress =
		run->sink.is_terminal && (!settings->summary_only || settings->calls.is_live);

	struct consumer consumer = settings->summary_only ?
					   call_tracker_consumer(&run->tracker) :
					   trace_lines_begin(&run->lines, run->reader.recording);
	struct error *error = reader_run(&run->reader, &consumer);

	if (!settings->lines.most_events || run->lines.events < settings->lines.most_events)
		error = error_first(error, call_tracker_finish(&run->tracker, &rest));
	error = error_first(sink_flush(&run->sink, &rest), error);
	if (settings->calls.wants_tallies)
		error = error_first(call_summary_write(&run->tracker, &settings->summary, &run->sink), error);
	if (error && error->kind == ERROR_FAILURE)
		return error;
	return error_first(sink_finish(&run->sink), error);
}

static bool has_source(const struct trace_run *run, enum call_source_kind kind)
{
	for (size_t i = 0; i < run->reader.recording->events.count; i++)
		if (run->tracker.sources.by_event[i].kind == kind)
			return true;
	return false;
}

static struct error *check_recording(const struct trace_run *run, const SETTINGS *settings, bool wants_stacks)
{
	const struct call_sources *sources = &run->tracker.sources;
	const struct {
		bool is_missing;
		const char *what, *option;
	} needs[] = {
		{ !sources->has_calls && (settings->calls.selection.wanted.count ||
					  !(sources->has_faults || sources->has_tracepoints)),
		  "system calls", "" },
		{ !sources->has_faults && (settings->with_minor_faults || settings->with_major_faults),
		  "page faults", " -F all" },
		{ settings->with_runtime && !has_source(run, CALL_SOURCE_RUNTIME), "running times",
		  " --sched" },
		{ wants_stacks && !sources->has_stacks, "stacks", " --call-graph dwarf" },
	};

	for (size_t i = 0; i < COUNT_OF(needs); i++)
		if (needs[i].is_missing)
			return error_create("%s has no %s; record them with 'brisk trace%s record COMMAND'",
					    run->reader.recording->name, needs[i].what, needs[i].option);
	return NULL;
}

static struct error *filter_by_target(SETTINGS *settings)
{
	const struct target_options *target = &settings->record.options.target;
	struct filter *filter = &settings->reader.filter;

	VECTOR_FOR_EACH (pid, &target->pids)
		TRY(number_ranges_parse(&filter->pids, *pid));
	VECTOR_FOR_EACH (tid, &target->tids)
		TRY(number_ranges_parse(&filter->tids, *tid));
	return NULL;
}

static struct error *trace_recording(SETTINGS *settings, struct invocation *invocation)
{
	static const char *const live_only[] = { "all-cpus",   "cpu",	     "uid",   "cgroup",
						 "no-inherit", "per-thread", "filter" };
	CLEANUP(trace_run_deinit) struct trace_run run = { 0 };

	if (invocation->arguments.count)
		return error_usage("give a recording with -i or a command to trace, not both");
	for (size_t i = 0; i < COUNT_OF(live_only); i++)
		if (given_options_have(&invocation->given, live_only[i]))
			return error_usage("--%s does not apply to a recording", live_only[i]);
	TRY(invocation_refuse_options(invocation, record_session_options, "does not apply to a recording"));
	TRY(filter_by_target(settings));
	TRY(reader_open(&run.reader, &settings->reader, invocation));
	TRY(trace_choose_for_recording(settings, run.reader.recording));
	TRY(begin_tracking(&run, settings));
	TRY(check_recording(&run, settings,
			    settings->record.options.call_graph.mode || settings->lines.least_frames));
	TRY(open_output(&run.sink, settings->output, false));
	TRY(print_trace(&run, settings));
	if (run.tracker.first_time == NO_TIME)
		notes_add(invocation->notes, "%s has no events of the chosen tasks and times",
			  run.reader.recording->name);
	return NULL;
}

/* Showing a terminal's system calls on that terminal would make more of them, without end. */
static void ignore_own_processes(struct number_ranges *ignored, bool is_on_terminal)
{
	static const char *const terminals[] = { "sshd", "gnome-terminal", "konsole",	"xterm",
						 "tmux", "screen",	   "alacritty", "kitty",
						 "foot", "mosh-server",	   "sudo" };
	struct task_status status;
	pid_t pid = getpid();

	VECTOR_PUSH(ignored, (struct number_range){ (uint32_t)pid, (uint32_t)pid });
	for (; is_on_terminal && pid > 1 && proc_task_status(pid, pid, &status); pid = status.parent_pid)
		for (size_t i = 0; i < COUNT_OF(terminals); i++)
			if (text_starts_with(status.comm, terminals[i]))
				VECTOR_PUSH(ignored, (struct number_range){ (uint32_t)pid, (uint32_t)pid });
}

static void read_descriptors(struct call_tracker *tracker, const struct target *target)
{
	struct pid_list pids = { 0 };

	if (target->is_system_wide)
		proc_list_processes(&pids);
	VECTOR_FOR_EACH (thread, &target->threads)
		VECTOR_PUSH(&pids, thread->pid);
	VECTOR_FOR_EACH (pid, &pids)
		call_tracker_read_descriptors(tracker, *pid);
	if (!target->is_system_wide && !target->is_attached)
		call_tracker_inherit_descriptors(tracker);
	VECTOR_DEINIT(&pids);
}

static bool has_tracepoint(const struct event_list *events)
{
	VECTOR_FOR_EACH (request, events)
		if ((*request)->attribute.type == PERF_TYPE_TRACEPOINT)
			return true;
	return false;
}

static struct error *prepare_recorder(SETTINGS *settings, const struct invocation *invocation,
				      struct target *target)
{
	struct record_options *options = &settings->record.options;
	bool implies_stacks = settings->lines.least_frames || settings->lines.shows_kernel_frames ||
			      given_options_have(&invocation->given, "max-stack");

	TRY(target_init(target, &options->target, invocation->arguments.count));
	TRY(trace_choose_for_recorder(settings));
	options->with_cpu |= settings->lines.shows_cpu;
	if (implies_stacks && !options->call_graph.mode)
		options->call_graph.mode = CALL_GRAPH_DWARF;
	options->exclude_self |= target->is_system_wide && has_tracepoint(&options->events);
	return NULL;
}

static struct error *follow_live(SETTINGS *settings, struct invocation *invocation,
				 const struct target *target, struct live_recording *live)
{
	CLEANUP(trace_run_deinit) struct trace_run run = { 0 };
	struct recording *recording;

	TRY(open_output(&run.sink, settings->output, true));
	ignore_own_processes(&settings->calls.ignored_pids, run.sink.is_terminal && target->is_system_wide);
	TRY(live_recording_start(live, &settings->record, invocation, invocation->arguments.words,
				 LIVE_ROUND_MILLISECONDS, &recording));
	TRY(reader_adopt(&run.reader, recording, &settings->reader, invocation));
	TRY(begin_tracking(&run, settings));
	if (settings->calls.wants_names)
		read_descriptors(&run.tracker, target);
	return print_trace(&run, settings);
}

static struct error *trace_live(SETTINGS *settings, struct invocation *invocation)
{
	CLEANUP(target_deinit) struct target target = { 0 };
	struct live_recording live = { 0 };

	TRY(prepare_recorder(settings, invocation, &target));
	settings->calls.is_live = true;
	/* The kernel's filter keeps out only this thread, and others would trace their own waking. */
	if (target.is_system_wide && !settings->reader.jobs)
		settings->reader.jobs = 1;

	struct error *error = follow_live(settings, invocation, &target, &live);

	return error_first(error, live_recording_finish(&live, invocation));
}

static struct error *set_duration(void *field, const char *value)
{
	if (!text_to_double(value, field) || !(*(double *)field >= 0))
		return error_usage("'%s' is not a number of milliseconds", value);
	return NULL;
}

static struct error *set_summary_mode(void *field, const char *value)
{
	*(bool *)field = text_equal(value, "total");
	if (text_equal(value, "cgroup"))
		return error_usage("cgroup is not supported: trace one cgroup at a time, with -G");
	return *(bool *)field || text_equal(value, "thread") ?
		       NULL :
		       error_usage("'%s' is neither thread nor total", value);
}

static const struct option display_options[] = {
	OPTION_FLAG('s', "summary", SETTINGS, summary_only, "print only each thread's calls, summed"),
	OPTION_FLAG('S', "with-summary", SETTINGS, with_summary, "print that summary after the events"),
	OPTION_FLAG(0, "errno-summary", SETTINGS, summary.with_errors,
		    "count each errno in the summary; alone, implies -s"),
	OPTION_CALLBACK(0, "duration", SETTINGS, lines.least_milliseconds, "MS",
			"only calls that take at least this long", set_duration),
	OPTION_FLAG(0, "failure", SETTINGS, lines.failures_only, "only calls that fail"),
	OPTION_CALLBACK(0, "filter-pids", SETTINGS, calls.ignored_pids, "PIDS",
			"leave out these processes or threads", reader_parse_numbers),
	OPTION_UNSIGNED(0, "max-events", SETTINGS, lines.most_events, "N", "stop after N lines"),
	OPTION_UNSIGNED(0, "min-stack", SETTINGS, lines.least_frames, "N",
			"only events with at least N frames"),
	OPTION_FLAG(0, "kernel-syscall-graph", SETTINGS, lines.shows_kernel_frames,
		    "also show the kernel's frames under a call"),
	OPTION_FLAG('T', "time", SETTINGS, lines.shows_full_time,
		    "print the clock's time, not that since the first event"),
	OPTION_FLAG(0, "show-cpu", SETTINGS, lines.shows_cpu, "print each event's CPU"),
	OPTION_CALLBACK(0, "summary-mode", SETTINGS, calls.joins_tallies, "MODE",
			"sum each thread (thread, the default) or all together (total)", set_summary_mode),
	OPTION_UNSIGNED(0, "max-summary", SETTINGS, summary.most_rows, "N",
			"only the N longest rows of each summary"),
	OPTION_FLAG(0, "comm", SETTINGS, lines.shows_comm, "name each thread (the default; see --no-comm)"),
	OPTION_FLAG(0, "libtraceevent_print", SETTINGS, lines.uses_print_formats,
		    "print tracepoints as 'brisk script' does"),
	OPTION_FLAG('v', "verbose", SETTINGS, lines.is_verbose,
		    "name the binary and symbol of both addresses of a fault"),
	OPTION_END,
};

static const struct option file_options[] = {
	OPTION_STRING('I', NULL, SETTINGS, reader.input, "FILE", "the same as -i"),
	OPTION_STRING('o', "output", SETTINGS, output, "FILE",
		      "write here, or with - to standard output (default: standard error)"),
	OPTION_REFUSED(0, "off-cpu", "a call's duration includes its waits"),
	OPTION_REFUSED(0, "map-dump", "BPF programs are not loaded"),
	OPTION_REFUSED(0, "print-sample", "use 'brisk trace record' and 'brisk report -D'"),
	OPTION_ALREADY_SO(0, "sort-events", NULL),
	OPTION_TUNING(0, "bpf-summary", NULL),
	OPTION_REFUSED(0, "force-btf", "arguments are printed by brisk's own tables, without BPF"),
	OPTION_REFUSED(0, "tool_stats", "no such counts are kept"),
	OPTION_END,
};

static struct error *run_record(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	CLEANUP(target_deinit) struct target target = { 0 };

	TRY(invocation_refuse_options(invocation, display_options,
				      "applies when the recording is read, with 'brisk trace -i'"));
	if (settings->reader.input)
		return error_usage("name the file to record into with -o");
	settings->record.options.output = settings->record.options.output ?: settings->output;
	settings->calls.wants_names = true;
	TRY(prepare_recorder(settings, invocation, &target));
	return record_to_output(&settings->record, invocation, invocation->arguments.words);
}

static const struct command record_command = {
	.name = "record",
	.summary = "record system calls, page faults and other events for 'brisk trace -i'",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.groups = (const struct option_group[]){ { "What to trace", trace_choice_options },
						 RECORD_GROUPS(SETTINGS, record),
						 { 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_record,
};

static const struct subcommand subcommands[] = { { "record", &record_command }, { NULL } };

static struct error *run(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;

	/* Not abbreviated here, since a command to trace may be called "rec". */
	if (invocation->arguments.count && text_equal(invocation->arguments.words[0], "record"))
		return subcommand_run(subcommands, settings, invocation);
	settings->summary_only |= settings->summary.with_errors && !settings->with_summary;
	settings->calls.wants_tallies = settings->summary_only || settings->with_summary;
	settings->calls.wants_names = !settings->summary_only;
	if (!settings->calls.wants_tallies && (settings->calls.joins_tallies || settings->summary.most_rows))
		return error_usage("--summary-mode and --max-summary shape the summary; add -s or -S");
	return settings->reader.input ? trace_recording(settings, invocation) :
					trace_live(settings, invocation);
}

static void set_defaults(void *context, const struct config *config)
{
	SETTINGS *settings = context;

	record_settings_init(&settings->record, config);
	reader_settings_init(&settings->reader);
	settings->lines.shows_comm = true;
}

static void deinit(void *context)
{
	SETTINGS *settings = context;

	VECTOR_FOR_EACH (chosen, &settings->chosen) {
		free(chosen->text);
		free(chosen->filter);
	}
	VECTOR_DEINIT(&settings->chosen);
	string_list_deinit(&settings->lines.event_patterns);
	syscall_selection_deinit(&settings->calls.selection);
	number_ranges_deinit(&settings->calls.ignored_pids);
	reader_settings_deinit(&settings->reader);
	record_settings_deinit(&settings->record);
}

static const struct command trace_command = {
	.name = "trace",
	.summary = "show system calls, page faults and other events, live or from a recording",
	.usage =
		"[OPTIONS] [--] COMMAND [ARGUMENTS]\n[OPTIONS] -p PIDS | -t TIDS | -u USER | -a\n"
		"[-e NAMES] [-F all] [--sched] record [RECORD OPTIONS] [COMMAND [ARGUMENTS]]\n[OPTIONS] -i FILE",
	.groups =
		(const struct option_group[]){
			{ "What to trace", trace_choice_options },
			{ "What to show", display_options },
			READER_GROUP("Input", input_options, SETTINGS, reader),
			{ "Files", file_options },
			READER_GROUP("Spans", gate_options, SETTINGS, reader),
			RECORD_GROUP("Targets", record_target_options, SETTINGS, record),
			RECORD_GROUP("Recording stacks", record_stack_options, SETTINGS, record),
			READER_GROUP("Showing stacks", stack_walk_options, SETTINGS, reader),
			READER_GROUP("Symbols", symbol_lookup_options, SETTINGS, reader),
			RECORD_GROUP("Running", record_session_options, SETTINGS, record),
			{ 0 } },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};

REGISTER_COMMAND(trace_command);
