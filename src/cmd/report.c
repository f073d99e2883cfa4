#include "analysis/histogram/filter_notes.h"
#include "analysis/histogram/unnamed_note.h"
#include "cmd/support/browsing.h"
#include "cmd/support/histogram_plan.h"
#include "cmd/support/rank_report.h"
#include "output/cluster/rank_table.h"
#include "output/header_text.h"
#include "output/report/block_text.h"
#include "output/report/histogram_json.h"
#include "output/report/raw_dump.h"
#include "output/report/report_text.h"
#include "output/report/statistics_text.h"
#include "output/report/task_text.h"

struct report_settings {
	struct reader_settings reader;
	struct histogram_settings histogram;
	struct annotate_settings annotate;
	bool is_stdio, is_json, is_tui;
	bool shows_header, shows_only_header, shows_topology;
	bool shows_statistics, dumps_records, skips_empty;
	bool shows_threads, has_raw_threads;
	bool shows_tasks, shows_mappings;
	bool shows_blocks;
	bool compares_ranks;
	const char *event; /* or NULL for all */
	int verbosity;
};

/* One run of the pipeline, and what it gave. */
struct report {
	const struct report_settings *settings;
	struct reader *reader;
	uint64_t lost_samples;
	struct histogram_plan plan;
	struct profile *snapshot;
	struct thread_counters threads;
	struct sink *sink;
	struct buffer out;
};

static void report_deinit(struct report *report)
{
	buffer_deinit(&report->out);
	thread_counters_deinit(&report->threads);
	profile_destroy(report->snapshot);
	histogram_plan_deinit(&report->plan);
}

static struct error *for_each_table(struct report *report,
				    struct error *(*write)(void *context, const struct histogram *histogram),
				    void *context)
{
	struct error *error = NULL;

	for (size_t i = 0; !error && i < report->plan.tables.count; i++) {
		struct histogram *histogram = histogram_plan_table(&report->plan, report->snapshot, i);

		if (histogram_has_samples(histogram) || !report->settings->skips_empty)
			error = write(context, histogram);
		histogram_destroy(histogram);
	}
	return error;
}

static struct error *write_text_table(void *context, const struct histogram *histogram)
{
	struct report *report = context;

	if (!report->plan.text.style.is_quiet)
		report_add_summary(&report->out, histogram, report->plan.ledger.mode,
				   report->settings->reader.times);
	TRY(histogram_text_write(histogram, &report->plan.text, &report->out, report->sink));
	buffer_add_string(&report->out, "\n\n");
	return NULL;
}

static struct error *write_text(struct report *report)
{
	const struct report_settings *settings = report->settings;

	report->plan.text.style.has_colour = colour_is_wanted(settings->histogram.colour, report->sink);
	if (!report->plan.text.style.is_quiet)
		report_add_preamble(&report->out, &report->plan.layout, report->plan.ledger.filter,
				    report->lost_samples);
	TRY(for_each_table(report, write_text_table, report));
	if (report->threads.threads.count)
		statistics_add_threads(&report->out, &report->threads, settings->has_raw_threads);
	return table_flush(report->sink, &report->out, false);
}

static struct error *write_json_table(void *context, const struct histogram *histogram)
{
	return json_report_add(context, histogram);
}

static struct error *write_json(struct report *report)
{
	CLEANUP(json_report_deinit)
	struct json_report json = { report->plan.text.call_graph, report->plan.text.percent_limit,
				    report->sink };

	json_report_begin(&json, report->lost_samples);
	TRY(for_each_table(report, write_json_table, &json));
	return json_report_finish(&json);
}

static void note_unnamed_weight(const struct report *report)
{
	enum { MOST_TABLES = 3 };
	const struct histogram_plan *plan = &report->plan;
	size_t noted = 0;

	if (plan->ledger.mode != LEDGER_SAMPLES || plan->ledger.drops_unnamed ||
	    !layout_has_flag(&plan->layout, KEY_HAS_LEVEL))
		return;
	for (size_t i = 0; i < plan->tables.count && noted < MOST_TABLES; i++)
		noted += note_unnamed_share(report->snapshot, plan->tables.items[i].items[0],
					    replay_quality(report->reader->replay),
					    report->reader->host.notes);
}

static void note_what_is_missing(const struct report *report)
{
	const struct reader *reader = report->reader;
	struct notes *notes = reader->host.notes;
	const char *name = reader->name;

	if (reader->recording ? !replay_totals(reader->replay)->samples : !report->snapshot->rows.count)
		notes_add(notes, "%s has no samples; record for longer, or more often with -F", name);
	else
		note_unmatched_filters(report->snapshot, report->plan.ledger.filter, name, notes);
	if (reader->recording && !reader->hide_findings)
		note_unnamed_weight(report);
	if (report->settings->shows_threads && !report->threads.threads.count)
		notes_add(notes, "%s has no counts of single threads for -T; record with -s", name);
}

static struct error *run_tables(const struct report_settings *settings, struct reader *reader,
				struct invocation *invocation)
{
	CLEANUP(report_deinit) struct report report = { settings, reader };

	TRY(histogram_plan_for_reader(&report.plan, &settings->histogram, reader, NULL));
	if (settings->verbosity)
		VECTOR_FOR_EACH (key, &report.plan.layout.keys)
			key_make_verbose(key);
	else
		histogram_plan_forget_addresses(&report.plan);
	reader_prepare(reader, &report.plan.ledger);
	report.threads.event_count = reader->recording ? reader->recording->events.count : 0;

	struct consumer threads = thread_counters_consumer(&report.threads);
	struct error *damage =
		reader_profile(reader, settings->shows_threads ? &threads : NULL, &report.snapshot);

	report.lost_samples = reader->recording ? replay_totals(reader->replay)->lost_samples :
						  reduction_lost(&reader->stored);
	report.sink = invocation_output(invocation);
	if (settings->event) {
		uint32_t event;
		struct error *error = profile_find_event(report.snapshot, settings->event, &event);

		if (error)
			return error_first(damage, error);
		histogram_plan_keep_event(&report.plan, event);
	}
	note_what_is_missing(&report);
	return error_first(damage, settings->is_json ? write_json(&report) : write_text(&report));
}

static struct error *browse(const struct report_settings *settings, struct reader *reader,
			    struct browsing *browsing, struct invocation *invocation)
{
	CLEANUP(report_deinit) struct report report = { settings, reader };

	TRY(histogram_plan_for_reader(&report.plan, &settings->histogram, reader, NULL));
	report.plan.ledger.is_live = reader->recording;
	reader_prepare(reader, &report.plan.ledger);
	histogram_plan_add_families(&report.plan, reader);
	if (settings->event) {
		AUTO_PROFILE *unread = ledger_profile(reader->ledger);
		uint32_t event = profile_event_named(unread, settings->event);

		if (event == NO_EVENT)
			return error_usage("%s has no event '%s'", reader->name, settings->event);
		histogram_plan_keep_event(&report.plan, event);
	}
	return browsing_run(browsing, reader, &settings->reader, &report.plan, &settings->annotate,
			    invocation);
}

/* Goes on with each file that the user switches to. */
static struct error *run_browser(struct report_settings *settings, struct reader *reader,
				 struct browsing *browsing, struct invocation *invocation)
{
	struct error *error;

	settings->histogram.joins_unnamed = settings->histogram.joins_unnamed ?: CHOICE_YES;
	while ((error = browse(settings, reader, browsing, invocation)) && error->kind == ERROR_STOP) {
		error_discard(error);
		reader_deinit(reader);
		settings->reader.input = browsing->next_file;
		TRY(reader_open_profile(reader, &settings->reader, TABLE_NAMING, invocation));
	}
	return error;
}

static struct error *run_statistics(const struct report_settings *settings, struct reader *reader,
				    struct invocation *invocation)
{
	AUTO_FREE struct event_statistics *by_event =
		NEW_ARRAY(struct event_statistics, reader->recording->events.count);
	struct raw_dump dump = { reader->recording, by_event, invocation_output(invocation) };
	struct consumer consumer =
		settings->dumps_records ? raw_dump_consumer(&dump) : event_statistics_consumer(by_event);
	struct error *damage = reader_run(reader, &consumer);
	AUTO_BUFFER out = { 0 };

	statistics_add_records(&out, reader->recording, replay_totals(reader->replay), by_event,
			       settings->skips_empty);
	return error_first(damage, sink_flush(dump.sink, &out));
}

static struct error *run_tasks(const struct report_settings *settings, struct reader *reader,
			       struct invocation *invocation)
{
	struct recorded_system system = recorded_system_of(reader->recording);
	struct binary_store *binaries =
		binary_store_create(&reader->options.symbols, &system, invocation->notes);
	struct task_tree *tree = task_tree_create(binaries);
	struct consumer consumer = task_tree_consumer(tree);
	struct error *error = reader_run(reader, &consumer);

	error = error_first(error,
			    task_text_write(tree, settings->shows_mappings, invocation_output(invocation)));
	task_tree_destroy(tree);
	binary_store_destroy(binaries);
	return error;
}

static struct error *run_blocks(const struct report_settings *settings, struct reader *reader,
				struct invocation *invocation)
{
	static const char *const of_tables[] = { "sort",	  "fields",	    "json",
						 "stats",	  "dump-raw-trace", "threads",
						 "tasks",	  "mmaps",	    "field-separator",
						 "column-widths", "hierarchy" };
	CLEANUP(block_cycles_deinit) struct block_cycles cycles = { 0 };
	struct consumer consumer = block_cycles_consumer(&cycles);
	AUTO_BUFFER out = { 0 };

	for (size_t i = 0; i < COUNT_OF(of_tables); i++)
		if (given_options_have(&invocation->given, of_tables[i]))
			return error_usage("--total-cycles has a table of its own; leave out --%s",
					   of_tables[i]);
	struct error *damage = reader_run(reader, &consumer);

	if (!cycles.blocks.count)
		return damage ?:
				error_create(
					"%s has no branches with cycles; record with -b on a processor that times them",
					reader->name);
	block_cycles_sort(&cycles);
	block_text_add(&out, &cycles, reader->recording, settings->histogram.text.percent_limit);
	return error_first(damage, sink_flush(invocation_output(invocation), &out));
}

static struct error *write_header(const struct report_settings *settings, struct reader *reader,
				  struct invocation *invocation)
{
	AUTO_BUFFER out = { 0 };

	if (reader->recording)
		header_text_print(reader->recording, settings->shows_topology, &out);
	else
		reduction_add_header(&reader->stored, true, &out);
	return sink_flush(invocation_output(invocation), &out);
}

static bool wants_header(const struct report_settings *settings)
{
	return settings->shows_header || settings->shows_only_header || settings->shows_topology;
}

static bool wants_tasks(const struct report_settings *settings)
{
	return settings->shows_tasks || settings->shows_mappings;
}

static struct error *check_settings(const struct report_settings *settings)
{
	if (wants_tasks(settings) &&
	    (settings->is_json || settings->shows_statistics || settings->dumps_records ||
	     settings->shows_threads || settings->compares_ranks))
		return error_usage("--tasks and --mmaps go with none of --json, --stats, -D, -T and --ranks");
	if (settings->event &&
	    (wants_tasks(settings) || settings->shows_statistics || settings->dumps_records))
		return error_usage(
			"--event-filter chooses a table, and goes with none of --tasks, --mmaps, --stats and -D");
	if (settings->verbosity && (settings->is_json || settings->compares_ranks))
		return error_usage("-v widens the text table, and goes with neither --json nor --ranks");
	if (settings->is_json &&
	    (settings->shows_statistics || settings->dumps_records || wants_header(settings) ||
	     settings->shows_threads || settings->histogram.text.style.separator ||
	     settings->histogram.text.widths.count))
		return error_usage(
			"--json writes only the tables; leave out --stats, -D, --header, -T, -t and -w");
	return annotate_settings_check(&settings->annotate);
}

static bool wants_text(const struct report_settings *settings)
{
	return settings->is_stdio || settings->shows_blocks || settings->is_json ||
	       settings->shows_statistics || settings->dumps_records || wants_header(settings) ||
	       settings->shows_threads || wants_tasks(settings) || settings->verbosity ||
	       settings->histogram.text.style.separator;
}

static struct error *check_input(const struct report_settings *settings, const struct reader *reader)
{
	const struct {
		bool is_given;
		const char *name;
	} options[] = {
		{ settings->shows_statistics, "--stats" },
		{ settings->shows_tasks, "--tasks" },
		{ settings->shows_mappings, "--mmaps" },
		{ settings->dumps_records, "-D" },
		{ settings->shows_threads, "-T" },
		{ settings->shows_topology, "-I" },
		{ settings->shows_blocks, "--total-cycles" },
		{ settings->reader.keeps_file_order, "--disable-order" },
		{ settings->reader.sockets.count, "--socket-filter" },
		{ settings->verbosity, "-v" },
		{ wants_header(settings) && reader->kind != INPUT_SUMMARY, "--header" },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].is_given)
			return reader_needs_recording(reader, options[i].name);
	return NULL;
}

static const struct command report_command;

static struct error *run_ranks(struct report_settings *settings, struct invocation *invocation)
{
	struct rank_report report = { &settings->reader, &settings->histogram,	 report_command.groups,
				      settings->is_json, settings->shows_header, settings->event };

	return rank_report_run(&report, invocation);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct report_settings *settings = context;
	AUTO_BROWSING browsing = { .can_switch_file = true };
	AUTO_READER reader = { 0 };

	if (invocation->arguments.count > 1)
		return error_usage(
			"report takes at most one word, a part of a function's name; name the file with -i");
	if (invocation->arguments.count)
		settings->histogram.symbol_part = invocation->arguments.words[0];
	TRY(check_settings(settings));
	if (settings->compares_ranks)
		return run_ranks(settings, invocation);
	TRY(reader_open_profile(&reader, &settings->reader, TABLE_NAMING, invocation));
	TRY(check_input(settings, &reader));
	reader.hide_findings = settings->histogram.text.style.is_quiet;
	TRY(browsing_choose(&browsing, invocation, "report", settings->is_tui, wants_text(settings),
			    settings->histogram.colour));
	if (browsing.terminal)
		return run_browser(settings, &reader, &browsing, invocation);
	reader.ends_process = true;
	if (wants_header(settings))
		TRY(write_header(settings, &reader, invocation));
	if (settings->shows_only_header)
		return NULL;
	if (settings->shows_blocks)
		return run_blocks(settings, &reader, invocation);
	if (settings->shows_statistics || settings->dumps_records)
		return run_statistics(settings, &reader, invocation);
	return wants_tasks(settings) ? run_tasks(settings, &reader, invocation) :
				       run_tables(settings, &reader, invocation);
}

static void set_defaults(void *context, const struct config *config)
{
	struct report_settings *settings = context;

	reader_settings_init(&settings->reader);
	histogram_settings_init(&settings->histogram, config, "report");
	annotate_settings_init(&settings->annotate, config);
	settings->skips_empty = config_flag(config, "report.skip-empty", true);
}

static void deinit(void *context)
{
	struct report_settings *settings = context;

	reader_settings_deinit(&settings->reader);
	histogram_settings_deinit(&settings->histogram);
	annotate_settings_deinit(&settings->annotate);
}

static struct error *parse_pretty(void *field, const char *value)
{
	if (!text_equal(value, "normal") && !text_equal(value, "raw"))
		return error_usage("'%s' is neither normal nor raw", value);
	*(bool *)field = text_equal(value, "raw");
	return NULL;
}

static struct error *parse_itrace(UNUSED void *field, const char *value)
{
	if (value && text_equal(value, OPTION_NEGATED))
		return NULL;
	return error_usage(NEEDS_HARDWARE_TRACE);
}

#define SETTINGS struct report_settings
static const struct option options[] = {
	OPTION_FLAG(0, "tui", SETTINGS, is_tui, "show the browser (the default on a terminal)"),
	OPTION_FLAG(0, "stdio", SETTINGS, is_stdio, "print text"),
	OPTION_FLAG(0, "json", SETTINGS, is_json, "print the tables as JSON"),
	OPTION_FLAG(0, "ranks", SETTINGS, compares_ranks,
		    "compare the ranks of a merged summary or a folder, function by function"),
	OPTION_STRING(0, "event-filter", SETTINGS, event, "EVENT", "show this event only"),
	OPTION_FLAG('q', "quiet", SETTINGS, histogram.text.style.is_quiet, "print only the rows"),
	OPTION_FLAG(0, "header", SETTINGS, shows_header, "first describe the run and its machine"),
	OPTION_FLAG(0, "header-only", SETTINGS, shows_only_header, "only describe them"),
	OPTION_FLAG('I', "show-info", SETTINGS, shows_topology, "describe them with the machine's topology"),
	OPTION_FLAG('D', "dump-raw-trace", SETTINGS, dumps_records,
		    "show every record as bytes and decoded, instead of the tables"),
	OPTION_FLAG(0, "stats", SETTINGS, shows_statistics,
		    "count the records of each type, instead of the tables"),
	OPTION_FLAG(0, "tasks", SETTINGS, shows_tasks,
		    "list the threads under their parents, instead of the tables"),
	OPTION_FLAG(0, "mmaps", SETTINGS, shows_mappings, "the same, with what each had mapped"),
	OPTION_COUNTER('v', "verbose", SETTINGS, verbosity,
		       "show each binary's path, and an address in each function"),
	OPTION_CALLBACK(0, "branch-history", SETTINGS, histogram, NULL,
			"begin each call graph with the branches that led to the sample",
			parse_branch_history),
	OPTION_FLAG(0, "skip-empty", SETTINGS, skips_empty,
		    "with --no-skip-empty, also show events and record types that do not occur"),
	OPTION_FLAG('T', "threads", SETTINGS, shows_threads,
		    "add the counts of each thread, from `record -s`"),
	OPTION_CALLBACK(0, "pretty", SETTINGS, has_raw_threads, "STYLE",
			"-T as a table (normal) or as one count a line (raw)", parse_pretty),
	OPTION_CALLBACK('d', "dsos", SETTINGS, reader.filter.binaries, "NAMES",
			"only samples in these binaries", reader_parse_names),
	OPTION_CALLBACK(0, "itrace", SETTINGS, is_stdio, "[WHAT]", NULL, parse_itrace, .negatable = true),
	OPTION_REFUSED(0, "gtk", "there is no GTK window; `brisk flame` draws a picture"),
	OPTION_ALREADY_SO('m', "modules", NULL),
	OPTION_FLAG(0, "disable-order", SETTINGS, reader.keeps_file_order,
		    "take the records as they are stored, not by time"),
	OPTION_FLAG(0, "total-cycles", SETTINGS, shows_blocks,
		    "from branch stacks, the cycles of each block of code, instead of the tables"),
	OPTION_ALREADY_SO(0, "show-ref-call-graph", NULL),
	OPTION_CALLBACK(0, "socket-filter", SETTINGS, reader.sockets, "SOCKETS",
			"only the CPUs of these sockets, as with -C", reader_parse_numbers),
	OPTION_REFUSED(0, "samples", "`brisk script` shows single samples"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", options },
	HISTOGRAM_GROUPS(SETTINGS, histogram),
	READER_GROUPS(SETTINGS, reader),
	READER_GROUP("Spans", gate_options, SETTINGS, reader),
	ANNOTATE_GROUP("Disassembly in the browser", disassembly_options, SETTINGS, annotate),
	ANNOTATE_GROUP("Annotation in the browser", annotation_options, SETTINGS, annotate),
	{ 0 },
};

static const struct command report_command = {
	.name = "report",
	.summary = "show where the samples fell, by function, binary, thread or other keys",
	.usage = "[OPTIONS] [PART_OF_A_FUNCTION_NAME]",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct report_settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(report_command);
