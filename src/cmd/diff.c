#include <math.h>

#include "analysis/histogram/filter_notes.h"
#include "cmd/support/histogram_plan.h"
#include "cmd/support/subcommand.h"
#include "output/report/comparison_text.h"
#include "output/report/verdict_text.h"

struct diff_settings {
	struct reader_settings reader;
	struct histogram_settings histogram;
	struct comparison_options comparison;
	struct comparison_text_options text;
	uint64_t ordering_run;
	double limit; /* in percent, or INFINITY */
	const char *event;
	bool pairs_binaries, is_json, is_markdown, dumps_records;
};

enum { SLOWER_STATUS = 3 };

#define DEFAULT_SORT "dso,symbol"

/* One input, counted. */
struct run {
	struct reader_settings settings; /* a copy, with times of its own */
	struct reader reader;
	struct histogram_plan plan;
	struct profile *snapshot;
	struct sampled_code code;
	struct binary_aliases aliases;
};

struct diff {
	struct diff_settings *settings;
	struct invocation *invocation;
	VECTOR(const char *) paths;
	struct run *runs; /* by path */
	struct error *damage;
	size_t before_count; /* of the paths, for a verdict; otherwise 0 */
	bool has_folded;
};

static void diff_deinit(struct diff *diff)
{
	for (struct run *run = diff->runs; run && run < diff->runs + diff->paths.count; run++) {
		VECTOR_DEINIT(&run->aliases);
		sampled_code_deinit(&run->code);
		profile_destroy(run->snapshot);
		histogram_plan_deinit(&run->plan);
		reader_deinit(&run->reader);
		VECTOR_DEINIT(&run->settings.filter.times);
	}
	free(diff->runs);
	VECTOR_DEINIT(&diff->paths);
	error_discard(diff->damage);
}

/* --time has one range for all files, or one for each, with colons between them. NULL is no range. */
static char *times_of_run(const char *times, size_t index)
{
	if (times && !strchr(times, ':'))
		return copy_string(times);
	for (; times && index; index--)
		times = strchr(times, ':') ? strchr(times, ':') + 1 : NULL;
	return times && *times && *times != ':' ? copy_string_part(times, strcspn(times, ":")) : NULL;
}

static struct error *open_run(struct diff *diff, size_t index)
{
	struct run *run = &diff->runs[index];
	AUTO_FREE char *times = times_of_run(diff->settings->reader.times, index);

	run->settings = diff->settings->reader;
	run->settings.input = diff->paths.items[index];
	run->settings.times = times;
	TRY(reader_open_profile(&run->reader, &run->settings, TABLE_NAMING, diff->invocation));
	run->reader.hide_findings = diff->settings->text.style.is_quiet;
	diff->has_folded |= run->reader.kind == INPUT_FOLDED;
	return NULL;
}

static struct error *count_run(struct diff *diff, size_t index)
{
	struct run *run = &diff->runs[index];

	/* Folded stacks do not say which binary a function is in. */
	TRY(histogram_plan_for_reader(&run->plan, &diff->settings->histogram, &run->reader,
				      diff->has_folded ? "symbol" : DEFAULT_SORT));
	VECTOR_FOR_EACH (key, &run->plan.layout.keys)
		if (key->field)
			return error_usage(
				"diff cannot pair rows by the field '%s'; --sort trace pairs whole texts",
				key->name);
	run->plan.histogram.merges_equal_names = true;
	run->plan.histogram.context.aliases = &run->aliases;
	histogram_plan_forget_addresses(&run->plan);
	reader_prepare(&run->reader, &run->plan.ledger);
	diff->damage = error_first(diff->damage, reader_profile(&run->reader, NULL, &run->snapshot));
	if (!run->snapshot->rows.count)
		notes_add(diff->invocation->notes, "%s has no samples to compare", run->reader.name);
	else
		note_unmatched_filters(run->snapshot, run->plan.ledger.filter, run->reader.name,
				       diff->invocation->notes);
	if (run->plan.layout.keys.count != diff->runs[0].plan.layout.keys.count)
		return error_create(
			"%s and %s do not have the same sort keys; leave out those of one architecture",
			diff->paths.items[0], diff->paths.items[index]);
	return NULL;
}

static void pair_binaries(struct diff *diff)
{
	for (size_t i = 0; i < diff->paths.count; i++) {
		struct run *run = &diff->runs[i];

		sampled_code_add_snapshot(&run->code, run->snapshot);
		binary_aliases_find(&run->aliases, &diff->runs[0].code, &run->code);
		VECTOR_FOR_EACH (alias, &run->aliases)
			notes_add(
				diff->invocation->notes,
				"%s in %s has the functions of %s, and is shown as that; --no-pair-binaries keeps them apart",
				alias->name, diff->paths.count > 2 ? "a later file" : diff->paths.items[i],
				alias->shown_name);
	}
}

static const char *event_name(const struct run *run, size_t event)
{
	return run->snapshot->events.items[event].name;
}

/* The run's event for one of the baseline's, or NO_EVENT. An event without a name goes with the first one. */
static uint32_t find_event(const struct run *run, const struct run *baseline, uint32_t wanted)
{
	const struct recording *ours = run->reader.recording, *theirs = baseline->reader.recording;
	const struct event *event = ours && theirs && wanted < theirs->events.count ?
					    comparison_find_event(ours, theirs->events.items[wanted]) :
					    NULL;
	uint32_t first = profile_event_named(run->snapshot, NULL);

	if (event)
		return event->index;
	if (!*event_name(baseline, wanted) || (first != NO_EVENT && !*event_name(run, first) &&
					       wanted == profile_event_named(baseline->snapshot, NULL)))
		return first;
	return profile_event_named(run->snapshot, event_name(baseline, wanted));
}

/* NULL if the run lacks the event. */
static struct histogram *histogram_of(const struct diff *diff, size_t index, uint32_t wanted)
{
	const struct run *run = &diff->runs[index];
	uint32_t event = index ? find_event(run, diff->runs, wanted) : wanted;

	return event != NO_EVENT ? histogram_create(run->snapshot, &event, 1, &run->plan.histogram) : NULL;
}

static struct error *write_event(struct diff *diff, uint32_t event, struct buffer *out, bool *is_first)
{
	const struct diff_settings *settings = diff->settings;
	size_t count = diff->paths.count;
	AUTO_FREE struct histogram **histograms = NEW_ARRAY(struct histogram *, count);
	struct error *error = NULL;
	bool has_samples = false;

	for (size_t i = 0; i < count; i++) {
		histograms[i] = histogram_of(diff, i, event);
		has_samples |= histograms[i] && histogram_has_samples(histograms[i]);
		if (!histograms[i] && has_samples)
			notes_add(diff->invocation->notes,
				  "%s lacks the event %s; record both with the same -e", diff->paths.items[i],
				  event_name(diff->runs, event));
	}
	if (has_samples) {
		struct comparison comparison;

		if (!*is_first && !settings->text.style.is_quiet)
			buffer_add_char(out, '\n');
		*is_first = false;
		comparison_init(&comparison, (const struct histogram *const *)histograms, count,
				&settings->comparison);
		error = comparison_text_write(&comparison, diff->paths.items, &settings->text, out,
					      invocation_output(diff->invocation));
		comparison_deinit(&comparison);
	}
	for (size_t i = 0; i < count; i++)
		histogram_destroy(histograms[i]);
	return error;
}

static struct error *write_events(struct diff *diff)
{
	struct sink *sink = invocation_output(diff->invocation);
	AUTO_BUFFER out = { 0 };
	const struct profile *baseline = diff->runs->snapshot;
	bool is_first = true;

	diff->settings->text.style.has_colour = colour_is_wanted(diff->settings->histogram.colour, sink);
	if (diff->settings->event) {
		uint32_t event;

		TRY(error_prefix(profile_find_event(baseline, diff->settings->event, &event), "%s",
				 diff->paths.items[0]));
		TRY(write_event(diff, event, &out, &is_first));
		return table_flush(sink, &out, false);
	}
	/* Families, which follow the other events, come first. */
	for (size_t i = 0; i < baseline->events.count; i++)
		TRY(write_event(diff, (uint32_t)((i + baseline->own_event_count) % baseline->events.count),
				&out, &is_first));
	return table_flush(sink, &out, false);
}

static struct error *dump_each(const struct diff *diff)
{
	struct reader_settings input = diff->settings->reader;

	VECTOR_FOR_EACH (path, &diff->paths) {
		input.input = *path;
		TRY(dump_records(&input, diff->invocation));
	}
	return NULL;
}

static struct error *find_histograms(const struct diff *diff, struct histogram **histograms)
{
	uint32_t event;

	TRY(error_prefix(profile_find_event(diff->runs->snapshot, diff->settings->event, &event), "%s",
			 diff->paths.items[0]));
	for (size_t i = 0; i < diff->paths.count; i++) {
		histograms[i] = event == NO_EVENT ? NULL : histogram_of(diff, i, event);
		if (!histograms[i] || !histogram_has_samples(histograms[i]))
			return error_create(
				"%s has no samples to compare; record all runs with the same events",
				diff->paths.items[i]);
	}
	return NULL;
}

static struct error *write_verdict(struct diff *diff)
{
	const struct diff_settings *settings = diff->settings;
	AUTO_FREE struct histogram **histograms = NEW_ARRAY(struct histogram *, diff->paths.count);
	/* A recording that lacks its end would pass for a fast one. */
	struct error *error = TAKE(diff->damage) ?: find_histograms(diff, histograms);
	AUTO_BUFFER out = { 0 };

	for (size_t i = 0; i < diff->paths.count && !error; i++)
		if (diff->runs[i].reader.recording && diff->runs[i].reader.recording->is_cut_short)
			error = error_create("%s is cut short, so its costs say nothing; record it again",
					     diff->paths.items[i]);
	if (!error) {
		CLEANUP(comparison_deinit) struct comparison comparison;
		CLEANUP(verdict_deinit) struct verdict verdict;

		comparison_init(&comparison, (const struct histogram *const *)histograms, diff->paths.count,
				&settings->comparison);
		verdict_init(&verdict, &comparison, diff->before_count, settings->limit);
		verdict_add(&verdict,
			    settings->is_json	  ? VERDICT_AS_JSON :
			    settings->is_markdown ? VERDICT_AS_MARKDOWN :
						    VERDICT_AS_TEXT,
			    &out);
		diff->invocation->exit_status = verdict.fails ? SLOWER_STATUS : 0;
	}
	for (size_t i = 0; i < diff->paths.count; i++)
		histogram_destroy(histograms[i]);
	return error ?: sink_flush(invocation_output(diff->invocation), &out);
}

static struct error *plan_verdict(struct diff *diff)
{
	static const char *const of_shares[] = { "compute", "baseline-only", "order",		"period",
						 "formula", "percentage",    "field-separator", "quiet" };
	struct diff_settings *settings = diff->settings;

	if (!diff->before_count && !isfinite(settings->limit) && !settings->is_json && !settings->is_markdown)
		return NULL;
	if (diff->before_count ? diff->before_count == diff->paths.count : diff->paths.count > 2)
		return error_usage(
			"name the files from before and those from after, and put vs between them");
	if (settings->is_json && settings->is_markdown)
		return error_usage("choose --json or --markdown");
	for (size_t i = 0; i < COUNT_OF(of_shares); i++)
		if (given_options_have(&diff->invocation->given, of_shares[i]))
			return error_usage("--%s is for the table of shares, and a verdict compares costs",
					   of_shares[i]);
	diff->before_count = diff->before_count ?: 1;
	if (!given_options_have(&diff->invocation->given, "significance"))
		settings->comparison.confidence = 99;
	return NULL;
}

/* Shares do not move when everything gets slower. */
static void note_totals(const struct diff *diff)
{
	uint32_t event = profile_event_named(diff->runs->snapshot, NULL);
	uint32_t other = event == NO_EVENT ? NO_EVENT : find_event(&diff->runs[1], diff->runs, event);

	if (other == NO_EVENT || diff->settings->text.style.is_quiet ||
	    !diff->runs->snapshot->events.items[event].is_time)
		return;
	notes_add(
		diff->invocation->notes,
		"in all, %s has %.3f s of %s and %s %.3f s; with vs between the files, diff compares such costs",
		diff->paths.items[0], (double)diff->runs->snapshot->events.items[event].total.weight / 1e9,
		event_name(diff->runs, event), diff->paths.items[1],
		(double)diff->runs[1].snapshot->events.items[other].total.weight / 1e9);
}

static struct error *run_diff(void *context, struct invocation *invocation)
{
	CLEANUP(diff_deinit) struct diff diff = { context, invocation };
	struct diff_settings *settings = context;
	bool is_for_kvm = settings->reader.filter.side && !invocation->arguments.count;

	if (invocation->arguments.count < 2)
		VECTOR_PUSH(&diff.paths, is_for_kvm ? "perf.data.host" : "perf.data.old");
	if (!invocation->arguments.count)
		VECTOR_PUSH(&diff.paths, is_for_kvm ? "perf.data.guest" : "perf.data");
	for (int i = 0; i < invocation->arguments.count; i++)
		if (i && !diff.before_count && text_equal(invocation->arguments.words[i], "vs"))
			diff.before_count = diff.paths.count;
		else
			VECTOR_PUSH(&diff.paths, invocation->arguments.words[i]);
	if (settings->dumps_records)
		return dump_each(&diff);
	TRY(plan_verdict(&diff));
	settings->histogram.has_children = settings->comparison.with_callees;
	if (settings->ordering_run >= diff.paths.count)
		return error_usage("--order counts the files from 0, and there are only %zu",
				   diff.paths.count);
	settings->comparison.ordering_run = (size_t)settings->ordering_run;
	diff.runs = NEW_ARRAY(struct run, diff.paths.count);
	for (size_t i = 0; i < diff.paths.count; i++)
		TRY(open_run(&diff, i));
	for (size_t i = 0; i < diff.paths.count; i++)
		TRY(count_run(&diff, i));
	if (settings->pairs_binaries)
		pair_binaries(&diff);
	if (diff.before_count)
		return write_verdict(&diff);
	note_totals(&diff);
	struct error *error = write_events(&diff);

	return error_first(TAKE(diff.damage), error);
}

static struct error *parse_method(void *field, const char *value)
{
	return comparison_parse_method(field, value);
}

static struct error *parse_order(void *field, const char *value)
{
	return text_to_unsigned(value, 10, field) ? NULL : error_usage("'%s' is not a file's number", value);
}

static struct error *parse_significance(void *field, const char *value)
{
	struct diff_settings *settings = CONTAINER_OF(field, struct diff_settings, text);
	double *confidence = &settings->comparison.confidence;

	settings->text.shows_noise = true;
	if (value && !(text_to_percent(value, confidence) && *confidence >= 50 && *confidence < 100))
		return error_usage("'%s' is not a confidence in percent, from 50 to below 100", value);
	return NULL;
}

static struct error *parse_limit(void *field, const char *value)
{
	AUTO_FREE char *number = copy_string_part(value, strlen(value) - text_ends_with(value, "%"));
	char *end;
	double *limit = field;

	*limit = strtod(number, &end);
	return end > number && !*end && *limit >= 0 && isfinite(*limit) ?
		       NULL :
		       error_usage("'%s' is not a percentage, such as 10%%", value);
}

static void set_defaults(void *context, const struct config *config)
{
	struct diff_settings *settings = context;

	reader_settings_init(&settings->reader);
	histogram_settings_init(&settings->histogram, config, "diff");
	settings->histogram.has_children = false;
	settings->histogram.text.call_graph.style = CALL_GRAPH_NONE;
	settings->histogram.branches = CHOICE_NO;
	settings->comparison.method = COMPARE_DELTA_ABS;
	settings->comparison.confidence = 95;
	settings->limit = INFINITY;
	settings->ordering_run = 1;
	settings->pairs_binaries = true;
	config_apply(config, "diff.compute", parse_method, &settings->comparison);
	config_apply(config, "diff.order", parse_order, &settings->ordering_run);
}

static void deinit(void *context)
{
	struct diff_settings *settings = context;

	reader_settings_deinit(&settings->reader);
	histogram_settings_deinit(&settings->histogram);
}

#define SETTINGS struct diff_settings
static const struct option options[] = {
	OPTION_CALLBACK('c', "compute", SETTINGS, comparison, "METHOD",
			"delta or delta-abs (default) of the shares; ratio or wdiff:W1,W2 of the periods",
			parse_method),
	OPTION_CALLBACK(0, "significance", SETTINGS, text, "[CONFIDENCE]",
			"add a column with the sampling noise, and mark changes beyond it (default: 95%)",
			parse_significance),
	OPTION_FLAG(0, "children", SETTINGS, comparison.with_callees, "count each function's callees too"),
	OPTION_CALLBACK(
		0, "fail-above", SETTINGS, limit, "PERCENT",
		"exit with 3 if the total, or a function that matters, got slower by more, beyond noise",
		parse_limit),
	OPTION_FLAG(0, "json", SETTINGS, is_json, "compare costs, and write JSON"),
	OPTION_FLAG(0, "markdown", SETTINGS, is_markdown,
		    "compare costs, and write a table for a pull request"),
	OPTION_EVENT_FILTER(SETTINGS, event),
	OPTION_STRING('s', "sort", SETTINGS, histogram.sort, "KEYS",
		      "pair rows by these keys of `report` (default: dso,symbol)"),
	OPTION_FLAG(
		0, "pair-binaries", SETTINGS, pairs_binaries,
		"with --no-pair-binaries, keep apart binaries that have the same functions but other names"),
	OPTION_FLAG('b', "baseline-only", SETTINGS, comparison.keeps_only_pairs,
		    "only rows that both the baseline and another file have"),
	OPTION_CALLBACK('o', "order", SETTINGS, ordering_run, "N",
			"order the rows by the change in file N (default: 1), or with 0 by the baseline",
			parse_order),
	OPTION_FLAG('p', "period", SETTINGS, text.shows_periods, "add columns with the periods"),
	OPTION_FLAG('F', "formula", SETTINGS, text.shows_formulas, "add a column with each change's formula"),
	OPTION_CALLBACK(0, "percentage", SETTINGS, histogram.is_relative, "MODE",
			"absolute: shares of all samples (default); relative: of those that the filters keep",
			parse_percentage_mode),
	OPTION_CALLBACK('t', "field-separator", SETTINGS, text.style.separator, "TEXT",
			"put this between the columns", parse_field_separator),
	OPTION_FLAG('q', "quiet", SETTINGS, text.style.is_quiet, "print only the rows"),
	OPTION_CALLBACK('C', "comms", SETTINGS, reader.filter.comms, "NAMES", "only threads with these names",
			reader_parse_names),
	OPTION_CALLBACK('d', "dsos", SETTINGS, reader.filter.binaries, "NAMES",
			"only samples in these binaries", reader_parse_names),
	OPTION_REFUSED('i', "input", "name the files without it, the baseline first"),
	OPTION_FLAG('D', "dump-raw-trace", SETTINGS, dumps_records,
		    "show each file's records instead, as report -D does"),
	OPTION_VERBOSE(SETTINGS, reader),
	OPTION_ALREADY_SO('m', "modules", NULL),
	OPTION_REFUSED(0, "cycles-hist", "diff compares samples, not the cycles of basic blocks"),
	OPTION_REFUSED(0, "stream", "`brisk flame --diff` compares whole stacks"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Comparison", options },
	READER_GROUP("Input", input_options, SETTINGS, reader),
	READER_GROUP("Filters", filter_options, SETTINGS, reader),
	READER_GROUP("Symbols", symbol_lookup_options, SETTINGS, reader),
	{ 0 },
};

static const struct command diff_command = {
	.name = "diff",
	.summary = "compare the profiles of two or more recordings, summaries or texts",
	.usage = "[OPTIONS] [[BASELINE] FILE...]\n[OPTIONS] BEFORE... vs AFTER...",
	.description =
		"Without files it compares perf.data.old and perf.data. --time takes one range for each file,\n"
		"with colons between them.",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct diff_settings),
	.set_defaults = set_defaults,
	.run = run_diff,
	.deinit = deinit,
};
REGISTER_COMMAND(diff_command);
