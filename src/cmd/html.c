#include "analysis/cluster/encoding.h"
#include "analysis/profile/sample_stream.h"
#include "analysis/summary/gatherer.h"
#include "base/file.h"
#include "cmd/support/profile_input.h"
#include "output/html/report.h"

enum { DEFAULT_SOURCE_FUNCTIONS = 30 };

struct html_settings {
	struct reader_settings reader;
	const char *output, *title, *event;
	uint64_t source_functions;
	struct source_paths source_paths;
};

static const struct option page_options[] = {
	OPTION_STRING('o', "output", struct html_settings, output, "FILE",
		      "where to write the page (default: report.html; - is standard output)"),
	OPTION_STRING(0, "title", struct html_settings, title, "TEXT", "the page's heading"),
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
	struct sample_stream stream;
	struct time_grid grid;
	struct summary_options summary_options;
	struct gatherer gatherer;
	struct summary summary;
	struct reduction reduction;
	struct consumer for_stacks, for_totals;
};

static void html_run_deinit(struct html_run *run)
{
	string_list_deinit(&run->report.warnings);
	findings_deinit(&run->report.findings);
	reduction_deinit(&run->reduction);
	summary_deinit(&run->summary);
	gatherer_deinit(&run->gatherer);
	time_grid_deinit(&run->grid);
	sample_stream_deinit(&run->stream);
	reader_deinit(&run->reader);
}

static struct error *receive_sample(void *context, const struct item *item, const struct profile_entry *entry)
{
	struct html_run *run = context;

	time_grid_add_sample(&run->grid, item, entry, run->report.source_functions);
	return NULL;
}

static struct error *commit(void *context, struct item *item, struct buffer *output)
{
	struct html_run *run = context;

	TRY(run->for_totals.commit(run->for_totals.context, item, output));
	return item_is_sample(item) ? run->for_stacks.commit(run->for_stacks.context, item, output) : NULL;
}

static void finish(void *context, UNUSED void *worker)
{
	struct html_run *run = context;

	run->for_stacks.worker_finish(run->for_stacks.context, NULL);
}

static struct error *read_recording(struct html_run *run, struct reader_settings *settings,
				    struct invocation *invocation)
{
	TRY(reader_open(&run->reader, settings, invocation));
	TRY(reader_refuse_counts(&run->reader));
	gatherer_init(&run->gatherer, run->reader.recording, &run->summary_options);
	run->for_stacks = sample_stream_consumer(&run->stream, receive_sample, run);
	run->for_totals = gatherer_consumer(&run->gatherer);

	struct consumer both = { run, run->for_stacks.needs, .commit = commit, .worker_finish = finish };

	memcpy(both.record_types, run->for_totals.record_types, sizeof(both.record_types));
	/* The page lists the findings one by one, and not as the closing note has them. */
	run->reader.hide_findings = true;
	struct error *damage = reader_run(&run->reader, &both);

	profile_finish(&run->stream.profile);
	findings_collect(&run->report.findings, run->reader.recording, run->reader.replay);
	run->report.features = &run->reader.recording->features;
	if (run->gatherer.has_failed)
		return damage;
	struct error *error = gatherer_conclude(&run->gatherer, &run->summary);

	run->report.summary = error ? NULL : &run->summary;
	return error_first(damage, error);
}

static struct error *read_summary(struct html_run *run, struct reader_settings *settings,
				  struct invocation *invocation)
{
	TRY(invocation_refuse_options(invocation, source_options,
				      "needs a recording; a summary has no source"));
	TRY(profile_input_load_with_ranks(&run->stream.profile, &run->reduction, settings, invocation));
	time_grid_add_profile(&run->grid, &run->stream.profile);
	run->report.reduction = &run->reduction;
	return NULL;
}

static struct error *write_page(struct html_report *report, const struct html_settings *settings,
				struct sink *sink, struct notes *notes)
{
	AUTO_BUFFER page = { 0 };

	VECTOR_FOR_EACH (line, &notes->lines)
		string_list_add(&report->warnings, *line);
	findings_add_notes(&report->findings, notes);
	TRY(profile_find_event(report->profile, settings->event, &report->first_event));
	TRY(html_report_write(report, &page));
	TRY(sink_flush(sink, &page));
	TRY(sink_finish(sink));
	if (!text_equal(settings->output, "-"))
		notes_add(notes, "wrote %s", settings->output);
	return NULL;
}

static struct error *run_html(void *state, struct invocation *invocation)
{
	struct html_settings *settings = state;
	const char *input = settings->reader.input = profile_input_path(&settings->reader);
	CLEANUP(html_run_deinit) struct html_run run = { .stream.profile.finds_functions = true };
	AUTO_SINK sink = { 0 };

	if (settings->source_paths.stripped_folders && !settings->source_paths.prefix)
		return error_usage("--prefix-strip needs --prefix, the folder that replaces what it drops");
	if (file_is_same(settings->output, input))
		return error_usage("-o %s would overwrite the input", settings->output);
	TRY(sink_open(&sink, settings->output, 0666));
	run.report = (struct html_report){
		.title = settings->title		?:
				 text_equal(input, "-") ? "Profile" :
							  path_base_name(input),
		.profile = &run.stream.profile,
		.grid = &run.grid,
		.source_functions = settings->source_functions,
		.source_paths = settings->source_paths,
	};
	struct error *damage =
		(reduction_is_at(input) ? read_summary : read_recording)(&run, &settings->reader, invocation);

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
	.usage = "[OPTIONS] [-i FILE] [-o FILE]",
	.description =
		"FILE is a recording, or a summary from `reduce` or `merge`. The page holds the source code of\n"
		"the hottest functions, unless --source-functions is 0.",
	.groups = groups,
	.settings_size = sizeof(struct html_settings),
	.set_defaults = set_defaults,
	.run = run_html,
	.deinit = deinit,
};
REGISTER_COMMAND(html);
