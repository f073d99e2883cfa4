#include "cmd/sched_stats.h"
#include "cmd/support/trace_input.h"
#include "output/sched/cpu_map.h"
#include "output/sched/history_text.h"
#include "output/sched/latency_table.h"
#include "output/sched/scenario_text.h"

enum { DEFAULT_REPEATS = 10, DEFAULT_FRAMES = 5 };

struct sched_settings {
	struct reader_settings reader;
	int verbosity;
	struct latency_options latency;
	struct cpu_map_options map;
	struct history_options history;
	struct history_text text;
	bool summary_only, with_summary, dumps_records;
	int frames, repeats;
};

#define SETTINGS struct sched_settings

static struct error *sched_input_open(struct trace_input *input, SETTINGS *settings,
				      struct invocation *invocation)
{
	settings->reader.is_verbose = settings->verbosity;
	return trace_input_open(input, &settings->reader, invocation);
}

static struct error *sched_input_run(struct trace_input *input, struct sched_tracker *tracker, unsigned needs)
{
	struct consumer consumer = sched_tracker_consumer(tracker);

	consumer.needs = needs;
	return reader_run(&input->reader, &consumer);
}

static const struct option common_options[] = {
	OPTION_COUNTER('v', "verbose", SETTINGS, verbosity,
		       "say what was read; in the map, name the task on every line"),
	OPTION_FLAG('D', "dump-raw-trace", SETTINGS, dumps_records,
		    "show every record instead, as report -D does"),
	OPTION_END,
};

#define COMMON_GROUPS                                                                         \
	READER_GROUP("Input", input_options, SETTINGS, reader), { "Output", common_options }, \
	{                                                                                     \
		0                                                                             \
	}

static struct error *run_latency(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(latency_deinit) struct latency latency = { 0 };
	AUTO_BUFFER text = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	TRY(sched_input_open(&input, settings, invocation));
	TRY(latency_init(&latency, &settings->latency, input.reader.recording, &input.catalog));

	struct error *error = sched_input_run(&input, &latency.tracker, 0);

	latency_finish(&latency, invocation->notes);
	latency_table_print(&latency, &text);
	return error_first(error, sink_flush(invocation_output(invocation), &text));
}

static struct error *choose_preemptions(void *field, const char *value)
{
	*(enum preemption_choice *)field =
		value && text_equal(value, OPTION_NEGATED) ? PREEMPTIONS_LEFT_OUT : PREEMPTIONS_COUNTED;
	return NULL;
}

#define PREEMPTIONS_OPTION(field)                                                                          \
	OPTION_CALLBACK(0, "preemptions", SETTINGS, field, NULL,                                           \
			"count the time from a preemption to the next run as a delay", choose_preemptions, \
			.negatable = true)

static const struct option latency_options[] = {
	OPTION_LIST('s', "sort", SETTINGS, latency.sort_keys, "KEYS",
		    "sort by avg, max, switch, runtime or pid, largest first (default: that order)"),
	OPTION_CALLBACK('C', "CPU", SETTINGS, latency.cpus, "CPUS", "only what happened on these CPUs",
			reader_parse_numbers),
	OPTION_CALLBACK(0, "cpu", SETTINGS, latency.cpus, "CPUS", NULL, reader_parse_numbers),
	OPTION_FLAG('p', "pids", SETTINGS, latency.per_thread, "one row for each thread, not for each name"),
	PREEMPTIONS_OPTION(latency.preemptions),
	OPTION_END,
};

static const struct command latency_command = {
	.name = "latency",
	.summary = "show how long each task waited for a CPU",
	.groups = (const struct option_group[]){ { "Latency", latency_options }, COMMON_GROUPS },
	.run = run_latency,
};

static struct error *run_map(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(cpu_map_deinit) struct cpu_map map = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	settings->map.names_always = settings->verbosity > 0;
	TRY(sched_input_open(&input, settings, invocation));
	TRY(cpu_map_init(&map, &settings->map, input.reader.recording, &input.catalog));

	struct sink sink = *invocation_output(invocation);

	map.has_colors =
		sink.is_terminal && (settings->map.colored_cpus.count || settings->map.colored_pids.count);
	sink.is_terminal &= !map.has_colors;
	map.tracker.sink = &sink;
	TRY(sched_input_run(&input, &map.tracker, 0));
	if (settings->map.cpus.count && !map.columns.count)
		notes_add(invocation->notes, "%s has no context switch on a CPU given with --cpus",
			  input.reader.recording->name);
	return NULL;
}

static const struct option map_options[] = {
	OPTION_FLAG(0, "compact", SETTINGS, map.is_compact, "give a CPU its column only once it switches"),
	OPTION_CALLBACK(0, "cpus", SETTINGS, map.cpus, "CPUS", "only these CPUs", reader_parse_numbers),
	OPTION_LIST(0, "task-name", SETTINGS, map.task_names, "NAMES",
		    "only switches to and from these tasks"),
	OPTION_FLAG(0, "fuzzy-name", SETTINGS, map.matches_parts, "those may be parts of names"),
	OPTION_CALLBACK(0, "color-cpus", SETTINGS, map.colored_cpus, "CPUS",
			"on a terminal, colour these CPUs", reader_parse_numbers),
	OPTION_CALLBACK(0, "color-pids", SETTINGS, map.colored_pids, "PIDS",
			"on a terminal, colour these processes or threads", reader_parse_numbers),
	OPTION_END,
};

static const struct command map_command = {
	.name = "map",
	.summary = "show who has each CPU after each context switch",
	.groups = (const struct option_group[]){ { "Map", map_options }, COMMON_GROUPS },
	.run = run_map,
};

/* Runs that straddle the window need the events outside it, so the pipeline must not filter. */
static struct error *take_window(struct reader *reader, const struct filter *filter,
				 struct time_range *window)
{
	if (filter->times.count > 1)
		return error_usage("--time takes one range here");
	*window = filter->times.count ? filter->times.items[0] : (struct time_range){ 0, UINT64_MAX };
	reader->options.filter = NULL;
	return NULL;
}

static struct error *run_timehist(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	struct history_options *options = &settings->history;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(history_deinit) struct history history = { 0 };
	AUTO_BUFFER text = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	if (settings->frames < 0)
		return error_usage("--max-stack cannot be negative");
	settings->reader.stacks.most_frames = (uint32_t)settings->frames + SCHEDULER_FRAMES;
	TRY(sched_input_open(&input, settings, invocation));
	TRY(take_window(&input.reader, &settings->reader.filter, &options->window));
	options->wants_stacks &=
		sched_has_stacks(input.reader.recording) && (!settings->summary_only || options->idle_only);
	options->wants_totals = settings->summary_only || settings->with_summary;
	options->wants_migrations =
		settings->text.shows_migrations || settings->text.shows_wait_before_migration;
	options->wants_priorities = settings->text.shows_priority || options->priorities.count;
	TRY(history_init(&history, options, input.reader.recording, &input.catalog));
	if (!settings->summary_only) {
		history.tracker.sink = invocation_output(invocation);
		history_text_begin(&settings->text, &history, &text);
		TRY(sink_flush(history.tracker.sink, &text));
	}

	struct error *error = sched_input_run(&input, &history.tracker,
					      options->wants_stacks ? NEED_STACK | NEED_SYMBOLS : 0);

	history_note_omissions(&history, invocation->notes);
	if (options->wants_totals)
		history_summary_print(&history, settings->text.shows_state, &text);
	return error_first(error, sink_flush(invocation_output(invocation), &text));
}

static const struct option timehist_options[] = {
	OPTION_FLAG('s', "summary", SETTINGS, summary_only, "print only a summary of each task"),
	OPTION_FLAG('S', "with-summary", SETTINGS, with_summary, "print the summary after the events"),
	OPTION_FLAG('w', "wakeups", SETTINGS, text.shows_wakeups, "show wake-ups"),
	OPTION_FLAG('M', "migrations", SETTINGS, text.shows_migrations, "show moves between CPUs"),
	OPTION_FLAG('V', "cpu-visual", SETTINGS, text.shows_cpu_marks, "mark each event in its CPU's column"),
	OPTION_FLAG('n', "next", SETTINGS, text.shows_next, "show the task that runs next"),
	OPTION_FLAG(0, "state", SETTINGS, text.shows_state,
		    "show the state in which a task leaves; in the summary, split its waits by state"),
	PREEMPTIONS_OPTION(history.preemptions),
	OPTION_FLAG(0, "show-prio", SETTINGS, text.shows_priority, "show each task's priority"),
	OPTION_CALLBACK(0, "prio", SETTINGS, history.priorities, "PRIORITIES",
			"only tasks with these, such as 0-99,120", reader_parse_numbers),
	OPTION_FLAG('P', "pre-migrations", SETTINGS, text.shows_wait_before_migration,
		    "show how much of the delay passed before a move to another CPU"),
	OPTION_FLAG('I', "idle-hist", SETTINGS, history.idle_only, "only switches to and from idle"),
	OPTION_FLAG('g', "call-graph", SETTINGS, history.wants_stacks,
		    "show call stacks if they were recorded (the default; see --no-call-graph)"),
	OPTION_INTEGER(0, "max-stack", SETTINGS, frames, "N", "show about N frames (default: 5)"),
	OPTION_CALLBACK('p', "pid", SETTINGS, history.pids, "PIDS", "only these processes",
			reader_parse_numbers),
	OPTION_CALLBACK('t', "tid", SETTINGS, history.tids, "TIDS", "only these threads",
			reader_parse_numbers),
	OPTION_CALLBACK('C', "cpu", SETTINGS, history.cpus, "CPUS", "only these CPUs", reader_parse_numbers),
	OPTION_STRING(0, "time", SETTINGS, reader.times, "START,STOP", "only this time, in seconds"),
	OPTION_END,
};

static const struct command timehist_command = {
	.name = "timehist",
	.summary = "show each run of each task, with the wait and the delay before it",
	.groups = (const struct option_group[]){ { "History", timehist_options },
						 READER_GROUP("Symbols", symbol_lookup_options, SETTINGS,
							      reader),
						 COMMON_GROUPS },
	.run = run_timehist,
};

static struct error *run_replay(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(scenario_deinit) struct scenario scenario = { 0 };
	struct performance latest, sum = { 0 };
	AUTO_BUFFER text = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	if (settings->repeats < -1)
		return error_usage("--repeat takes a count, or -1 for no end");
	TRY(sched_input_open(&input, settings, invocation));
	TRY(scenario_init(&scenario, input.reader.recording, &input.catalog));
	TRY(sched_input_run(&input, &scenario.tracker, 0));
	invocation->pager_allowed = false;
	scenario_describe(&scenario, &text);
	TRY(sink_flush(invocation_output(invocation), &text));
	for (uint64_t number = 1; settings->repeats < 0 || number <= (uint64_t)settings->repeats; number++) {
		TRY(scenario_perform(&scenario, &latest));
		sum.elapsed += latest.elapsed;
		sum.cpu_time += latest.cpu_time;
		performance_describe(number, latest, sum, &text);
		TRY(sink_flush(invocation_output(invocation), &text));
	}
	return NULL;
}

static const struct option replay_options[] = {
	OPTION_INTEGER('r', "repeat", SETTINGS, repeats, "N",
		       "act it out N times, or -1 for no end (default: 10)"),
	OPTION_END,
};

static const struct command replay_command = {
	.name = "replay",
	.summary = "act the recorded runs, sleeps and wake-ups out with threads, and time that",
	.groups = (const struct option_group[]){ { "Replay", replay_options }, COMMON_GROUPS },
	.run = run_replay,
};

static struct error *run_record(void *context, struct invocation *invocation)
{
	static const struct wanted_tracepoint tracepoints[] = {
		{ "sched:sched_switch", .required_option = "CONFIG_EVENT_TRACING" },
		{ "sched:sched_stat_runtime" },
		{ "sched:sched_process_fork" },
		{ "sched:sched_wakeup_new" },
		{ "sched:sched_migrate_task" },
		{ "sched:sched_waking", "sched:sched_wakeup" },
		{ "sched:sched_stat_wait" },
		{ "sched:sched_stat_sleep" },
		{ "sched:sched_stat_iowait" },
		{ NULL },
	};
	AUTO_STRING_LIST words = { 0 };

	TRY(words_add_tracepoints(&words, tracepoints));
	return record_tracepoints("-a", &words, ((SETTINGS *)context)->verbosity, invocation);
}

static struct error *run_script(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;

	settings->reader.is_verbose = settings->verbosity;
	return show_tracepoints(&settings->reader, settings->dumps_records, invocation);
}

static struct error *run_stats(UNUSED void *context, struct invocation *invocation)
{
	if (given_options_first_of(&invocation->given, input_options) ||
	    given_options_first_of(&invocation->given, common_options))
		return error_usage("the options of 'sched stats' go after its name");
	return command_run(&sched_stats_command, invocation, invocation->arguments);
}

static const struct subcommand subcommands[] = {
	{ "record", .run = run_record },   { "latency", &latency_command },
	{ "map", &map_command },	   { "replay", &replay_command },
	{ "script", .run = run_script },   { "stats", .run = run_stats },
	{ "timehist", &timehist_command }, { NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static void set_defaults(void *context, UNUSED const struct config *config)
{
	SETTINGS *settings = context;

	reader_settings_init(&settings->reader);
	settings->history.wants_stacks = true;
	settings->frames = DEFAULT_FRAMES;
	settings->repeats = DEFAULT_REPEATS;
}

static void deinit(void *context)
{
	SETTINGS *settings = context;
	struct number_ranges *lists[] = {
		&settings->latency.cpus,     &settings->map.cpus,	    &settings->map.colored_cpus,
		&settings->map.colored_pids, &settings->history.pids,	    &settings->history.tids,
		&settings->history.cpus,     &settings->history.priorities,
	};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		number_ranges_deinit(lists[i]);
	reader_settings_deinit(&settings->reader);
}

static const struct command sched_command = {
	.name = "sched",
	.summary = "record and analyse what the scheduler does",
	.usage =
		"record [RECORD OPTIONS] [COMMAND...]\n[-i FILE] latency|map|timehist|script|replay [OPTIONS]",
	.description = "  record     record the scheduler's events on all CPUs\n"
		       "  latency    how long each task waited for a CPU\n"
		       "  map        who has each CPU after each context switch\n"
		       "  timehist   each run of each task, with the wait and the delay before it\n"
		       "  script     the events themselves\n"
		       "  stats      the scheduler's own counters\n"
		       "  replay     act the recording out with threads, and time that",
	.groups = (const struct option_group[]){ COMMON_GROUPS },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};

REGISTER_COMMAND(sched_command);
