#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "cmd/support/browsing.h"
#include "cmd/support/feed.h"
#include "cmd/support/recording_run.h"
#include "output/report/report_text.h"

#define SHORTEST_DELAY 0.01
#define CLEAR_SCREEN "\033[H\033[2J"

enum { LONGEST_DELAY = 86400, ROUND_MILLISECONDS = 100, LINES_AROUND_TABLE = 9, CPUS_PER_JOB = 8 };

struct top_settings {
	struct record_settings record;
	struct reader_settings reader;
	struct histogram_settings histogram;
	struct annotate_settings annotate;
	double delay;
	uint64_t most_rows;
	const char *annotated;
	bool is_stdio, is_tui, forgets_at_once, hides_kernel, hides_user;
};

struct top {
	struct top_settings *settings;
	struct browsing browsing;
	struct reader reader;
	struct histogram_plan plan;
	struct feed feed;
};

/* Text */

static struct error *write_tables(struct top *top, const struct profile *snapshot, struct sink *sink)
{
	struct histogram_text_options text = top->plan.text;
	struct error *error = NULL;
	struct winsize size;
	AUTO_BUFFER out = { 0 };

	text.style.has_colour = colour_is_wanted(top->settings->histogram.colour, sink);
	if (sink->is_terminal && !text_equal(getenv("TERM") ?: "dumb", "dumb"))
		buffer_add_string(&out, CLEAR_SCREEN);
	if (!text.most_rows && !ioctl(sink->descriptor, TIOCGWINSZ, &size) && size.ws_row)
		text.most_rows = MAXIMUM(size.ws_row / top->plan.tables.count, LINES_AROUND_TABLE + 1U) -
				 LINES_AROUND_TABLE;
	if (top->feed.lost_samples)
		buffer_printf(&out, "# Total Lost Samples: %" PRIu64 "\n", (uint64_t)top->feed.lost_samples);
	for (size_t i = 0; !error && i < top->plan.tables.count; i++) {
		struct histogram *histogram = histogram_plan_table(&top->plan, snapshot, i);

		report_add_summary(&out, histogram, top->plan.ledger.mode, NULL);
		error = histogram_text_write(histogram, &text, &out, sink);
		buffer_add_char(&out, '\n');
		histogram_destroy(histogram);
	}
	return error ?: table_flush(sink, &out, false);
}

static struct error *follow_in_text(struct top *top, struct invocation *invocation)
{
	struct error *error = NULL;

	invocation->pager_allowed = false;
	TRY(feed_start(&top->feed, &top->reader));
	for (bool has_ended = false; !error && !has_ended;) {
		has_ended = feed_wait(&top->feed,
				      (int)(top->browsing.refresh_nanoseconds / NANOSECONDS_PER_MILLISECOND));
		struct profile *snapshot =
			feed_take_and_fade(top->reader.ledger, top->settings->forgets_at_once);

		error = write_tables(top, snapshot, invocation_output(invocation));
		profile_destroy(snapshot);
	}
	recorder_stop(top->browsing.recorder);
	return error_first(error, feed_finish(&top->feed));
}

/* Both ways */

static struct error *follow(struct top *top, struct recording *recording, struct invocation *invocation)
{
	struct top_settings *settings = top->settings;

	TRY(reader_adopt(&top->reader, recording, &settings->reader, invocation));
	TRY(histogram_plan_for_reader(
		&top->plan, &settings->histogram, &top->reader,
		settings->record.options.branch_filter || settings->histogram.is_memory_mode ? NULL :
											       "dso,symbol"));
	top->plan.text.most_rows = (size_t)settings->most_rows;
	top->plan.histogram.zoom.hides_kernel = settings->hides_kernel;
	top->plan.histogram.zoom.hides_user = settings->hides_user;
	if (!top->browsing.terminal)
		histogram_plan_forget_addresses(&top->plan);
	top->plan.ledger.is_live = true;
	reader_prepare(&top->reader, &top->plan.ledger);
	histogram_plan_add_families(&top->plan, &top->reader);
	if (!top->browsing.terminal)
		return follow_in_text(top, invocation);
	return browsing_run(&top->browsing, &top->reader, &settings->reader, &top->plan, &settings->annotate,
			    invocation);
}

static struct error *check_settings(const struct top_settings *settings)
{
	if (!(settings->delay >= SHORTEST_DELAY && settings->delay <= LONGEST_DELAY))
		return error_usage("--delay takes from %g to %d seconds", SHORTEST_DELAY, LONGEST_DELAY);
	if (settings->hides_kernel && settings->hides_user)
		return error_usage("-K and -U together hide everything; choose one");
	return annotate_settings_check(&settings->annotate);
}

/* What the recorder and the reader must agree on. */
static void share_settings(struct top_settings *settings)
{
	struct record_options *options = &settings->record.options;

	/* More threads would only disturb what is measured. */
	settings->reader.jobs = 1 + (int)(reader_jobs(&settings->reader) / CPUS_PER_JOB);
	options->with_cpu = true;
	options->guest = settings->reader.symbols.guest;
	settings->reader.filter.side = options->side;
	if (options->branch_filter && settings->histogram.branches == CHOICE_AUTOMATIC)
		settings->histogram.branches = CHOICE_YES;
}

static struct error *record_and_follow(struct top *top, struct invocation *invocation)
{
	struct live_recording live = { 0 };
	struct recording *recording;

	top->settings->record.options.command_avoids_terminal = top->browsing.terminal;
	TRY(live_recording_start(&live, &top->settings->record, invocation, invocation->arguments.words,
				 ROUND_MILLISECONDS, &recording));
	top->browsing.recorder = live.recorder;
	struct error *error = follow(top, recording, invocation);
	int browser_status = invocation->exit_status;

	terminal_destroy(TAKE(top->browsing.terminal));
	histogram_plan_deinit(&top->plan);
	reader_deinit(&top->reader);
	error = error_first(live_recording_finish(&live, invocation), error);
	/* Ctrl-C is the usual way to end it. */
	if (browser_status || invocation->exit_status == 128 + SIGINT)
		invocation->exit_status = browser_status;
	return error;
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct top_settings *settings = context;
	struct top top = { settings };

	TRY(check_settings(settings));
	share_settings(settings);
	top.browsing = (struct browsing){ .first_function = settings->annotated,
					  .refresh_nanoseconds =
						  (uint64_t)(settings->delay * NANOSECONDS_PER_SECOND),
					  .forgets_at_once = settings->forgets_at_once };
	TRY(browsing_choose(&top.browsing, invocation, "top", settings->is_tui,
			    settings->is_stdio || settings->histogram.text.least_samples ||
				    settings->histogram.text.style.separator,
			    settings->histogram.colour));
	struct error *error =
		settings->annotated && !top.browsing.terminal ?
			error_usage(
				"--sym-annotate needs the browser; for text, record and run `brisk annotate`") :
			record_and_follow(&top, invocation);

	browsing_deinit(&top.browsing);
	return error;
}

static void set_defaults(void *context, const struct config *config)
{
	struct top_settings *settings = context;

	record_settings_init(&settings->record, config);
	reader_settings_init(&settings->reader);
	histogram_settings_init(&settings->histogram, config, "top");
	annotate_settings_init(&settings->annotate, config);
	settings->histogram.joins_unnamed = CHOICE_YES;
	settings->delay = 2;
}

static void deinit(void *context)
{
	struct top_settings *settings = context;

	record_settings_deinit(&settings->record);
	reader_settings_deinit(&settings->reader);
	histogram_settings_deinit(&settings->histogram);
	annotate_settings_deinit(&settings->annotate);
}

static struct error *record_usual_stacks(void *field, UNUSED const char *value)
{
	struct record_settings *record = field;

	if (record->options.call_graph.mode == CALL_GRAPH_OFF)
		record->options.call_graph = record->usual_call_graph;
	return NULL;
}

/* How to record the stacks, with a number if one follows at once; and then how to show them. */
static struct error *parse_call_graph(void *field, const char *value)
{
	struct top_settings *settings = CONTAINER_OF(field, struct top_settings, record);
	struct call_graph *recorded = &settings->record.options.call_graph;
	size_t length = strcspn(value, ",");
	AUTO_FREE char *mode = copy_string_part(value, length);

	if (error_discard(call_graph_parse(mode, recorded))) {
		TRY(error_append(call_graph_options_parse(&settings->histogram.text.call_graph, value),
				 "; it may begin with fp, unwind, dwarf or lbr"));
		return record_usual_stacks(field, NULL);
	}
	size_t digits = value[length] ? strspn(value + length + 1, "0123456789") : 0;

	if (digits && strchr(",", value[length + 1 + digits]))
		length += 1 + digits;
	AUTO_FREE char *recording_part = copy_string_part(value, length);

	TRY(call_graph_parse(recording_part, recorded));
	return call_graph_options_parse(&settings->histogram.text.call_graph,
					value + length + !!value[length]);
}

static struct error *use_branch_history(void *field, const char *value)
{
	struct top_settings *settings = CONTAINER_OF(field, struct top_settings, record);

	settings->record.options.branch_filter =
		settings->record.options.branch_filter ?: PERF_SAMPLE_BRANCH_ANY;
	settings->histogram.branches = CHOICE_NO;
	TRY(record_usual_stacks(field, value));
	return parse_branch_history(&settings->histogram, value);
}

#define SETTINGS struct top_settings
static const struct option options[] = {
	OPTION_REAL('d', "delay", SETTINGS, delay, "SECONDS", "the time between refreshes (default: 2)"),
	OPTION_UNSIGNED('E', "entries", SETTINGS, most_rows, "N", "show only so many rows"),
	OPTION_FLAG('z', "zero", SETTINGS, forgets_at_once,
		    "start each refresh from zero; otherwise samples fade"),
	OPTION_FLAG('K', "hide_kernel_symbols", SETTINGS, hides_kernel, "leave out the kernel's rows"),
	OPTION_FLAG('U', "hide_user_symbols", SETTINGS, hides_user, "leave out the rows of user space"),
	OPTION_FLAG('n', "show-nr-samples", SETTINGS, histogram.shows_samples,
		    "add a column with the number of samples"),
	OPTION_STRING(0, "sym-annotate", SETTINGS, annotated, "NAME",
		      "annotate this function once it has samples"),
	OPTION_FLAG(0, "tui", SETTINGS, is_tui, "show the browser (the default on a terminal)"),
	OPTION_FLAG(0, "stdio", SETTINGS, is_stdio, "print a table at each refresh"),
	OPTION_CALLBACK('g', NULL, SETTINGS, record, NULL, "record stacks and show call graphs",
			record_usual_stacks),
	OPTION_CALLBACK(
		0, "call-graph", SETTINGS, record, "MODE[,SETTINGS]",
		"the same: fp[,FRAMES], unwind[,BYTES], dwarf[,BYTES] or lbr, and then as for report -g",
		parse_call_graph),
	OPTION_CALLBACK(0, "comms", SETTINGS, reader.filter.comms, "NAMES", "only threads with these names",
			reader_parse_names),
	OPTION_CALLBACK(0, "dsos", SETTINGS, reader.filter.binaries, "NAMES",
			"only samples in these binaries", reader_parse_names),
	OPTION_CALLBACK(0, "symbols", SETTINGS, reader.filter.symbols, "NAMES",
			"only samples in these functions", reader_parse_names),
	OPTION_FLAG(0, "force", SETTINGS, reader.symbols.force,
		    "do not warn of JIT maps that belong to other users"),
	OPTION_STRING('s', "sort", SETTINGS, histogram.sort, "KEYS",
		      "one row for each value of these (default: dso,symbol); +KEYS adds"),
	OPTION_CALLBACK(0, "group", SETTINGS, histogram.groups, NULL, "put the events side by side",
			parse_choice, .negatable = true),
	OPTION_UNSIGNED('f', "count-filter", SETTINGS, histogram.text.least_samples, "N",
			"print text, and only rows with at least N samples"),
	OPTION_REFUSED('D', "dump-symtab", "the browser's menu lists a binary's symbols"),
	OPTION_COUNTER('v', "verbose", SETTINGS, record.verbosity, "say how the events were opened"),
	OPTION_TUNING(0, "overwrite", NULL),
	OPTION_CALLBACK(0, "branch-history", SETTINGS, record, NULL,
			"record branches, and begin each call graph with those that led to the sample",
			use_branch_history),
	OPTION_END,
};

/* The order decides who has a letter. */
static const struct option_group groups[] = {
	{ "Display", options },
	RECORD_GROUP("Events", record_event_options, SETTINGS, record),
	RECORD_GROUP("Targets", record_target_options, SETTINGS, record),
	RECORD_GROUP("Contents", record_field_options, SETTINGS, record),
	READER_GROUP("Symbols", symbol_lookup_options, SETTINGS, reader),
	READER_GROUP("Stacks", stack_walk_options, SETTINGS, reader),
	RECORD_GROUP("Running", record_session_options, SETTINGS, record),
	READER_GROUP("Spans", gate_options, SETTINGS, reader),
	HISTOGRAM_GROUPS(SETTINGS, histogram),
	ANNOTATE_GROUPS(SETTINGS, annotate),
	{ 0 },
};

static const struct command top_command = {
	.name = "top",
	.summary = "show where the time goes, live",
	.usage = "[OPTIONS] [COMMAND...]",
	.description = "Without a command, -p, -t or -u it samples the whole machine.",
	.groups = groups,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(top_command);
