#include "analysis/cluster/reducer.h"
#include "analysis/comparison/paired_profile.h"
#include "base/file.h"
#include "cmd/support/reader.h"
#include "output/html/report.h"

enum { DEFAULT_SOURCE_FUNCTIONS = 30 };

struct html_settings {
	struct reader_settings reader;
	const char *output, *title, *event;
	uint64_t source_functions;
	struct source_paths source_paths;
	bool is_diff;
};

static const struct option page_options[] = {
	OPTION_STRING('o', "output", struct html_settings, output, "FILE",
		      "where to write the page (default: report.html; - is standard output)"),
	OPTION_STRING(0, "title", struct html_settings, title, "TEXT", "the page's heading"),
	OPTION_FLAG(0, "diff", struct html_settings, is_diff, "compare the file AFTER with BEFORE"),
	OPTION_EVENT_FILTER(struct html_settings, event),
	OPTION_END,
};

static const struct option source_options[] = {
	OPTION_UNSIGNED(0, "source-functions", struct html_settings, source_functions, "N",
			"include the source of the N hottest functions (default: 30; 0 for no source)"),
	OPTION_STRING(0, "prefix", struct html_settings, source_paths.prefix, "DIR",
		      "look for source files under this folder"),
	OPTION_UNSIGNED(0, "prefix-strip", struct html_settings, source_paths.stripped_folders, "N",
			"first drop N leading folders from their paths"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Page", page_options, 0 },
	{ "Source", source_options, 0 },
	READER_GROUPS(struct html_settings, reader),
	{ 0 },
};

static void set_defaults(void *state, UNUSED const struct config *config)
{
	struct html_settings *settings = state;

	reader_settings_init(&settings->reader);
	settings->reader.stacks.inlines = INLINE_UNWOUND;
	settings->output = "report.html";
	settings->source_functions = DEFAULT_SOURCE_FUNCTIONS;
}

static void deinit(void *state)
{
	reader_settings_deinit(&((struct html_settings *)state)->reader);
}

/* All that the report points to. */
struct html_run {
	struct html_report report;
	struct reader reader;
	struct profile *profile;
	struct time_grid grid;
	struct summary_options summary_options;
	struct gatherer gatherer;
	struct summary summary;
	struct wait_log wait_log;
	struct wait_causes waits;
};

static void html_run_deinit(struct html_run *run)
{
	string_list_deinit(&run->report.warnings);
	findings_deinit(&run->report.findings);
	summary_deinit(&run->summary);
	gatherer_deinit(&run->gatherer);
	wait_causes_deinit(&run->waits);
	wait_log_deinit(&run->wait_log);
	time_grid_deinit(&run->grid);
	profile_destroy(run->profile);
	run->reader.ends_process = true;
	reader_deinit(&run->reader);
}

static struct error *receive(void *context, const struct item *item, const struct profile_row *row,
			     uint64_t weight)
{
	struct html_run *run = context;

	if (run->report.waits)
		TRY(wait_log_add_sample(&run->wait_log, item, row, weight));
	return time_grid_add_sample(&run->grid, item, row, weight);
}

/* The totals are those of the whole run, whatever the filters keep of its samples. */
static struct error *read_recording(struct html_run *run)
{
	struct reader *reader = &run->reader;

	gatherer_init(&run->gatherer, reader->recording, &run->summary_options);
	run->grid.keeps_instructions = run->report.source_functions;
	reader->collector.receive = receive;
	reader->collector.context = run;
	run->report.waits = recording_has_stretches(reader->recording, STRETCH_BLOCKED) ? &run->waits : NULL;
	struct consumer totals = gatherer_consumer(&run->gatherer);

	totals.needs |= NEED_UNFILTERED;
	struct error *damage = reader_profile(reader, &totals, &run->profile);

	time_grid_add_wall_time(&run->grid, &reader->wall_rows);
	if (run->report.waits)
		wait_causes_init(&run->waits, &run->wait_log, run->profile);
	findings_collect(&run->report.findings, reader->recording, reader->replay);
	run->report.features = &reader->recording->features;
	if (run->gatherer.has_failed)
		return damage;
	struct error *error = gatherer_conclude(&run->gatherer, &run->summary);

	run->report.summary = error ? NULL : &run->summary;
	return error_first(damage, error);
}

static struct error *read_stored(struct html_run *run)
{
	struct error *damage = reader_profile(&run->reader, NULL, &run->profile);

	time_grid_add_profile(&run->grid, run->profile);
	findings_of_reduction(&run->report.findings, &run->reader.stored);
	run->report.reduction = run->reader.kind == INPUT_SUMMARY ? &run->reader.stored : NULL;
	return damage;
}

static struct error *open_input(struct reader *reader, struct reader_settings *settings,
				struct invocation *invocation)
{
	const struct ledger_options options = { .finds_functions = true, .adds_wall_time = true };

	TRY(reader_open_profile(reader, settings, &options, invocation));
	TRY(reader_refuse_counts(reader));
	if (!reader->recording)
		TRY(invocation_refuse_options(invocation, source_options,
					      "needs a recording; %s has no source", reader->name));
	/* The page lists the findings one by one, and not as the closing note has them. */
	reader->hide_findings = true;
	reader_prepare(reader, &options);
	return NULL;
}

/* One side of a comparison. */
struct compared_input {
	struct reader reader;
	struct profile *profile;
	uint32_t event;
};

static void compared_input_deinit(struct compared_input *side)
{
	profile_destroy(side->profile);
	reader_deinit(&side->reader);
}

static struct error *read_side(struct compared_input *side, const char *path,
			       const struct compared_input *baseline, struct html_settings *settings,
			       struct invocation *invocation)
{
	static const struct ledger_options options = { .finds_functions = true };
	const char *event = settings->event;

	settings->reader.input = path;
	if (file_is_same(settings->output, path))
		return error_usage("-o %s would overwrite the input", settings->output);
	TRY(reader_load_profile(&side->reader, &settings->reader, &options, invocation, &side->profile));
	if (baseline && (baseline->reader.kind == INPUT_FOLDED) != (side->reader.kind == INPUT_FOLDED))
		return error_usage(
			"%s and %s are not both folded stacks; give the other to `brisk fold` first",
			baseline->reader.name, path);
	if (baseline && !event)
		event = event_to_compare(&baseline->profile->events.items[baseline->event], side->profile);
	TRY(error_prefix(reader_choose_event(&side->reader, &side->profile, event, &side->event), "%s",
			 path));
	if (side->event == NO_EVENT || !side->profile->events.items[side->event].total.weight)
		return error_create("%s has no samples to compare; record for longer, or loosen the filters",
				    path);
	return NULL;
}

static struct error *read_comparison(struct html_run *run, struct html_settings *settings,
				     struct invocation *invocation)
{
	CLEANUP(compared_input_deinit) struct compared_input before = { 0 };
	CLEANUP(compared_input_deinit) struct compared_input after = { 0 };

	TRY(invocation_refuse_options(invocation, source_options,
				      "cannot be used with --diff, which shows no source"));
	TRY(read_side(&before, invocation->arguments.words[0], NULL, settings, invocation));
	TRY(read_side(&after, invocation->arguments.words[1], &before, settings, invocation));
	if (before.profile->events.items[before.event].decimals !=
	    after.profile->events.items[after.event].decimals)
		return error_create("only one of %s and %s has fractions for weights; give two of a kind",
				    before.reader.name, after.reader.name);
	run->profile = profile_pair((struct compared_run){ before.profile, before.event },
				    (struct compared_run){ after.profile, after.event });
	time_grid_add_profile(&run->grid, run->profile);
	return NULL;
}

static struct error *write_page(struct html_report *report, const struct html_settings *settings,
				struct sink *sink, struct notes *notes)
{
	AUTO_BUFFER page = { 0 };

	VECTOR_FOR_EACH (line, &notes->lines)
		string_list_add(&report->warnings, *line);
	findings_add_notes(&report->findings, notes);
	const struct profile_event *first = report->profile->events.items;
	const char *event = settings->is_diff ? NULL : settings->event;

	report->is_comparison =
		!event && first->is_baseline && first[0].total.weight && first[1].total.weight;
	TRY(profile_find_event(report->profile, report->is_comparison ? first[1].name : event,
			       &report->first_event));
	if (report->first_event == NO_EVENT)
		report->first_event = 0;
	html_report_write(report, &page);
	TRY(sink_flush(sink, &page));
	TRY(sink_finish(sink));
	if (!text_equal(settings->output, "-"))
		notes_add(notes, "wrote %s", settings->output);
	return NULL;
}

static struct error *run_html(void *state, struct invocation *invocation)
{
	struct html_settings *settings = state;
	const struct arguments *files = &invocation->arguments;

	if (settings->is_diff ? files->count != 2 || settings->reader.input : files->count)
		return error_usage("name the input with -i, or give --diff and two files, BEFORE and AFTER");
	AUTO_FREE char *pair =
		settings->is_diff ? format_string("From %s to %s", files->words[0], files->words[1]) : NULL;
	const char *input = settings->reader.input =
		pair ? files->words[0] : profile_input_path(&settings->reader);
	CLEANUP(html_run_deinit) struct html_run run = { 0 };
	AUTO_SINK sink = { 0 };

	if (settings->source_paths.stripped_folders && !settings->source_paths.prefix)
		return error_usage("--prefix-strip needs --prefix, the folder that replaces what it drops");
	if (file_is_same(settings->output, input))
		return error_usage("-o %s would overwrite the input", settings->output);
	TRY(sink_open(&sink, settings->output, 0666));
	run.report = (struct html_report){
		.title = settings->title		?:
				 pair			?:
				 text_equal(input, "-") ? "Profile" :
							  path_base_name(input),
		.grid = &run.grid,
		.source_functions = settings->source_functions,
		.source_paths = settings->source_paths,
		.keeps_mangled_names = !settings->reader.symbols.demangle,
		.jobs = reader_jobs(&settings->reader),
	};
	TRY(pair ? read_comparison(&run, settings, invocation) :
		   open_input(&run.reader, &settings->reader, invocation));
	struct error *damage = pair ? NULL : (run.reader.recording ? read_recording : read_stored)(&run);

	run.report.profile = run.profile;
	if (!run.grid.series.count)
		return damage ?:
				error_create(
					"there are no samples to show; record for longer, or loosen the filters");
	if (damage)
		string_list_add(&run.report.warnings, damage->message);
	return error_first(write_page(&run.report, settings, &sink, invocation->notes), damage);
}

static const struct command html = {
	.name = "html",
	.summary = "write a report as one web page that opens offline",
	.usage = "[OPTIONS] [-i FILE] [-o FILE]\n[OPTIONS] --diff BEFORE AFTER",
	.description =
		"FILE is a recording, a summary, the text of `perf script`, or folded stacks. The page of a\n"
		"recording holds the source code of the hottest functions, unless --source-functions is 0.",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct html_settings),
	.set_defaults = set_defaults,
	.run = run_html,
	.deinit = deinit,
};
REGISTER_COMMAND(html);
