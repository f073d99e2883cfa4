#include <stdio.h>

#include "analysis/timechart/io_calls.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "cmd/support/subcommand.h"
#include "output/timechart/svg.h"

enum { DEFAULT_WIDTH = 1000, DEFAULT_TASKS = 100, TOOLTIP_FRAMES = 12 };

struct timechart_settings {
	struct reader_settings reader;
	const char *output;
	struct chart_options chart;
	struct chart_style style;
	bool records_io, records_stacks;
};

#define SETTINGS struct timechart_settings

/* A bare number counts nanoseconds. */
static bool text_to_duration(const char *text, uint64_t *out)
{
	return (text_to_unsigned(text, 10, out) || duration_parse(text, out)) && *out <= INT64_MAX;
}

static struct error *parse_duration(void *field, const char *value)
{
	if (!text_to_duration(value, field))
		return error_usage(
			"'%s' is not a duration such as 500us; the units are ns (the default), us, ms and s",
			value);
	return NULL;
}

static struct error *parse_highlight(void *field, const char *value)
{
	struct chart_options *options = field;
	uint64_t length;

	if (text_to_duration(value, &length))
		options->highlighted_length = MAXIMUM(length, UINT64_C(1));
	else
		options->highlighted_name = value;
	return NULL;
}

static struct error *check_parts(const SETTINGS *settings)
{
	if (settings->chart.power_only + settings->chart.tasks_only + settings->records_io > 1)
		return error_usage("-P, -T and -I exclude each other");
	return NULL;
}

static struct error *add_io_events(struct string_list *words)
{
	size_t before = words->count;

	for (const struct io_call *call = io_calls; call->name; call++) {
		AUTO_FREE char *entry = format_string("syscalls:sys_enter_%s", call->name);
		AUTO_FREE char *exit = format_string("syscalls:sys_exit_%s", call->name);
		AUTO_STRING_LIST pair = { 0 };

		TRY(words_add_tracepoints(&pair,
					  (struct wanted_tracepoint[]){ { entry }, { exit }, { NULL } }));
		for (size_t i = 0; i < pair.count; i += 2) {
			words_add_option(words, pair.items[i], pair.items[i + 1]);
			string_list_add(
				words,
				"--exclude-perf"); /* or each write of the recording would cause more */
		}
	}
	if (words->count == before)
		return error_create(
			"this kernel has no tracepoints for system calls; it needs CONFIG_FTRACE_SYSCALLS");
	return NULL;
}

static struct error *run_record(void *context, struct invocation *invocation)
{
	static const struct wanted_tracepoint tasks[] = {
		{ "sched:sched_wakeup" },
		{ "sched:sched_wakeup_new" },
		{ "sched:sched_switch", .required_option = "CONFIG_EVENT_TRACING" },
		{ NULL },
	};
	static const struct wanted_tracepoint power[] = {
		{ "power:cpu_frequency" },
		{ "power:cpu_idle", .required_option = "CONFIG_EVENT_TRACING" },
		{ NULL },
	};
	const SETTINGS *settings = context;
	AUTO_STRING_LIST words = { 0 };

	TRY(check_parts(settings));
	string_list_split(&words, settings->records_stacks ? "-a -R -c 1 -g" : "-a -R -c 1", " ");
	if (settings->records_io)
		TRY(add_io_events(&words));
	if (!settings->records_io && !settings->chart.power_only)
		TRY(words_add_tracepoints(&words, tasks));
	if (!settings->records_io && !settings->chart.tasks_only)
		TRY(words_add_tracepoints(&words, power));
	return command_hand_over("record", &words, invocation);
}

/* Our own letters may precede those of `record`, with or without "--" between them. */
static struct error *take_record_flags(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	const struct {
		const char *letter, *name;
		bool *flag;
	} flags[] = {
		{ "-P", "--power-only", &settings->chart.power_only },
		{ "-T", "--tasks-only", &settings->chart.tasks_only },
		{ "-I", "--io-only", &settings->records_io },
		{ "-g", "--callchain", &settings->records_stacks },
	};
	struct arguments *rest = &invocation->arguments;

	for (size_t i = 0; rest->count && i < COUNT_OF(flags);) {
		if (!text_equal(rest->words[0], flags[i].letter) &&
		    !text_equal(rest->words[0], flags[i].name)) {
			i++;
			continue;
		}
		*flags[i].flag = true;
		*rest = (struct arguments){ rest->words + 1, rest->count - 1 };
		i = 0;
	}
	if (rest->count && text_equal(rest->words[0], "--"))
		*rest = (struct arguments){ rest->words + 1, rest->count - 1 };
	return run_record(settings, invocation);
}

static struct error *write_chart(const SETTINGS *settings, const struct chart *chart)
{
	uint64_t duration = time_between(chart->tracker.first_time, chart->tracker.last_time);
	AUTO_BUFFER text = { 0 };
	AUTO_SINK file = { 0 };

	chart_draw(chart, &settings->style, &text);
	TRY(sink_open(&file, settings->output, 0666));
	TRY(sink_flush(&file, &text));
	TRY(sink_finish(&file));
	fprintf(stderr, "Written %2.1f seconds of trace to %s.\n", (double)duration / NANOSECONDS_PER_SECOND,
		settings->output);
	return NULL;
}

static struct error *run_chart(SETTINGS *settings, struct invocation *invocation)
{
	AUTO_READER reader = { 0 };
	AUTO_TRACE_CATALOG catalog = { 0 };
	CLEANUP(chart_deinit) struct chart chart = { 0 };

	TRY(check_parts(settings));
	if (settings->style.width < CHART_LEAST_WIDTH || settings->style.width > CHART_MOST_WIDTH)
		return error_usage("the width must be from %d to %d", CHART_LEAST_WIDTH, CHART_MOST_WIDTH);
	TRY(reader_open(&reader, &settings->reader, invocation));
	TRY(trace_catalog_read(&catalog, reader.recording, invocation->notes));
	TRY(chart_init(&chart, &settings->chart, reader.recording, &catalog));

	struct consumer consumer = sched_tracker_consumer(&chart.tracker);

	consumer.needs = sched_has_stacks(reader.recording) ? NEED_STACK | NEED_SYMBOLS : 0;

	struct error *damage = reader_run(&reader, &consumer), *error = chart_finish(&chart);

	if (!error && !chart.has_highlight && given_options_have(&invocation->given, "highlight"))
		notes_add(invocation->notes, "no run in %s matches --highlight", reader.recording->name);
	return error_first(damage, error ? error : write_chart(settings, &chart));
}

static const struct subcommand subcommands[] = { { "record", .run = take_record_flags }, { NULL } };

static struct error *run(void *settings, struct invocation *invocation)
{
	if (invocation->arguments.count && ((SETTINGS *)settings)->output)
		return error_usage(
			"-o names the picture; to name a recording, write 'timechart record -o FILE'");
	if (invocation->arguments.count)
		return subcommand_run(subcommands, settings, invocation);
	if (!((SETTINGS *)settings)->output)
		((SETTINGS *)settings)->output = "output.svg";
	return run_chart(settings, invocation);
}

static const struct option chart_options[] = {
	OPTION_STRING('o', "output", SETTINGS, output, "FILE",
		      "write the picture here (default: output.svg)"),
	OPTION_INTEGER('w', "width", SETTINGS, style.width, "PIXELS", "the picture's width (default: 1000)"),
	OPTION_FLAG('P', "power-only", SETTINGS, chart.power_only, "only idle states and frequencies"),
	OPTION_FLAG('T', "tasks-only", SETTINGS, chart.tasks_only, "no idle states or frequencies"),
	OPTION_LIST('p', "process", SETTINGS, chart.processes, "NAMES_OR_PIDS", "only these tasks get a row"),
	OPTION_UNSIGNED('n', "proc-num", SETTINGS, chart.most_tasks, "N",
			"show the N busiest tasks (default: 100)"),
	OPTION_CALLBACK(0, "highlight", SETTINGS, chart, "DURATION_OR_NAME",
			"colour runs that are longer than this, or those of tasks with this name",
			parse_highlight),
	OPTION_FLAG('t', "topology", SETTINGS, chart.follows_topology, "order CPUs by socket and core"),
	OPTION_FLAG(0, "io-skip-eagain", SETTINGS, chart.skips_eagain,
		    "leave out calls that failed with EAGAIN"),
	OPTION_CALLBACK(0, "io-min-time", SETTINGS, style.shortest_io, "DURATION",
			"draw shorter calls this long (default: 1ms)", parse_duration),
	OPTION_CALLBACK(0, "io-merge-dist", SETTINGS, chart.io_merge_distance, "DURATION",
			"join calls of one kind that are closer than this (default: 1us)", parse_duration),
	OPTION_END,
};

static void set_defaults(void *context, UNUSED const struct config *config)
{
	SETTINGS *settings = context;

	reader_settings_init(&settings->reader);
	settings->reader.stacks.most_frames = TOOLTIP_FRAMES;
	settings->style = (struct chart_style){ DEFAULT_WIDTH, NANOSECONDS_PER_MILLISECOND };
	settings->chart.most_tasks = DEFAULT_TASKS;
	settings->chart.io_merge_distance = NANOSECONDS_PER_MICROSECOND;
}

static void deinit(void *settings)
{
	reader_settings_deinit(&((SETTINGS *)settings)->reader);
}

static const struct command timechart_command = {
	.name = "timechart",
	.summary = "draw what each CPU and task did over time",
	.usage = "[OPTIONS]\nrecord [-P | -T | -I] [-g] [RECORD OPTIONS] [COMMAND...]",
	.description =
		"'record' records all CPUs: scheduler and power events, or with -T (--tasks-only) or -P\n"
		"(--power-only) one of the two, or with -I (--io-only) system calls for I/O.\n"
		"-g (--callchain) adds call stacks, which tooltips show.",
	.groups = (const struct option_group[]){ { "Picture", chart_options },
						 READER_GROUP("Input", input_options, SETTINGS, reader),
						 READER_GROUP("Symbols", symbol_lookup_options, SETTINGS,
							      reader),
						 { 0 } },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};

REGISTER_COMMAND(timechart_command);
