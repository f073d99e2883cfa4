#include "cmd/support/browsing.h"
#include "cmd/support/subcommand.h"
#include "output/annotate/document.h"
#include "output/report/report_text.h"

struct settings {
	struct reader_settings reader;
	struct annotate_settings annotate;
	struct histogram_settings histogram; /* for its groups, colour and percent limit */
	const char *symbol;
	bool is_tui, is_stdio, is_stdio2, is_source_only;
	bool shows_samples, shows_period, shows_line_names, shows_full_paths;
	bool is_quiet, skips_missing, skips_empty, dumps_records;
};

/* One run of the pipeline, and what it gave. */
struct annotation {
	const struct settings *settings;
	struct reader *reader;
	struct invocation *invocation;
	struct histogram_plan plan;
	struct profile *snapshot;
	struct annotation_document document;
	size_t chosen, below_limit; /* functions */
	struct string_list other_names; /* of the sampled functions that are not the one asked for */
};

static void annotation_deinit(struct annotation *annotation)
{
	string_list_deinit(&annotation->other_names);
	annotation_document_deinit(&annotation->document);
	profile_destroy(annotation->snapshot);
	histogram_plan_deinit(&annotation->plan);
}

static bool choose(struct annotation *annotation, const struct code_profile *profile,
		   const struct sampled_function *function)
{
	const struct settings *settings = annotation->settings;
	const char *name = sampled_function_name(function);

	if (settings->symbol && !text_equal(name, settings->symbol) &&
	    !text_equal(function->symbol->raw_name, settings->symbol)) {
		string_list_add(&annotation->other_names, name);
		return false;
	}
	for (size_t i = 0; i < profile->event_count; i++)
		if (percent_of(function->totals[i].weight, profile->totals[i].weight) >=
		    settings->histogram.text.percent_limit)
			return true;
	annotation->below_limit++;
	return false;
}

static struct error *write_table(struct annotation *annotation, size_t table)
{
	const struct table_events *events = &annotation->plan.tables.items[table];
	const struct perf_event_attr *leader =
		&annotation->reader->recording->events.items[events->items[0]]->attribute;
	struct code_profile *profile =
		code_profile_create(annotation->snapshot, events->items, events->count, NULL);
	struct histogram *histogram = histogram_plan_table(&annotation->plan, annotation->snapshot, table);
	struct annotation_style *style = &annotation->document.style;
	VECTOR(const struct sampled_function *) chosen = { 0 };
	AUTO_BUFFER event_name = { 0 };

	report_add_event_name(&event_name, histogram);
	histogram_destroy(histogram);
	style->event_name = buffer_string(&event_name);
	style->profile_totals = profile->totals;
	style->frequency = leader->freq ? leader->sample_freq : 0;
	VECTOR_FOR_EACH (function, &profile->functions)
		if (choose(annotation, profile, *function))
			VECTOR_PUSH(&chosen, *function);
	annotation->chosen += chosen.count;
	struct error *error = annotation_document_write(&annotation->document, chosen.items, chosen.count);

	VECTOR_DEINIT(&chosen);
	code_profile_destroy(profile);
	return error;
}

/* Samples without a name may well be those that the user is after. */
static struct error *explain_unnamed(const struct annotation *annotation, struct error *error)
{
	VECTOR_FOR_EACH (row, &annotation->snapshot->rows) {
		const struct profile_frame *place = (*row)->place;
		AUTO_BUFFER problem = { 0 };

		if (place->symbol || !place->binary || place->is_filtered)
			continue;
		binary_explain_problem(place->binary, &problem);
		if (problem.size)
			return error_append(error, "\nsamples in %s have no names: %s", place->binary_name,
					    buffer_string(&problem));
	}
	return error;
}

static struct error *explain_nothing(const struct annotation *annotation)
{
	const char *name = annotation->reader->recording->name, *symbol = annotation->settings->symbol;

	if (!replay_totals(annotation->reader->replay)->samples)
		return error_create("%s has no samples; record for longer, or more often with -F", name);
	if (annotation->below_limit)
		return error_create("no function in %s reaches --percent-limit; lower it", name);
	if (!symbol)
		return explain_unnamed(
			annotation,
			error_create("no sample of %s passes the filters and fell in a known function",
				     name));
	struct error *error = error_create(
		"no sample of %s fell in a function named '%s' (`brisk report` lists the functions)", name,
		symbol);

	return explain_unnamed(annotation, error_suggest(error, symbol, &annotation->other_names));
}

static struct annotation_style plan_style(const struct settings *settings)
{
	return (struct annotation_style){
		.value = settings->shows_period	 ? VALUE_PERIOD :
			 settings->shows_samples ? VALUE_SAMPLES :
						   VALUE_PERCENT,
		.base = settings->annotate.base,
		.shows_bytes = settings->annotate.shows_bytes,
		.shows_line_names = settings->shows_line_names,
		.shows_full_paths = settings->shows_full_paths,
	};
}

static struct annotation_document plan_document(const struct settings *settings,
						struct invocation *invocation)
{
	struct sink *sink = invocation_output(invocation);
	struct annotation_document document = {
		.view = settings->is_source_only ? VIEW_SOURCE :
			settings->is_stdio2	 ? VIEW_LABELLED :
						   VIEW_PLAIN,
		.with_source = settings->annotate.shows_source,
		.skips_quietly = settings->skips_missing,
		.style = plan_style(settings),
		.options = settings->annotate.listing,
		.jobs = reader_jobs(&settings->reader),
		.sink = sink,
		.notes = settings->is_quiet ? NULL : invocation->notes,
	};

	document.style.table.has_colour = colour_is_wanted(settings->histogram.colour, sink);
	document.options.keeps_mangled_names = !settings->reader.symbols.demangle;
	return document;
}

static struct error *write_tables(struct annotation *annotation)
{
	annotation->document = plan_document(annotation->settings, annotation->invocation);
	for (size_t i = 0; i < annotation->plan.tables.count; i++)
		TRY(write_table(annotation, i));
	return annotation->chosen ? annotation_document_finish(&annotation->document) :
				    explain_nothing(annotation);
}

/* The name of the hottest function that is asked for, in the first table that has one; or NULL. */
static const char *first_choice(struct annotation *annotation)
{
	const char *name = NULL;

	VECTOR_FOR_EACH (events, &annotation->plan.tables) {
		struct code_profile *profile =
			code_profile_create(annotation->snapshot, events->items, events->count, NULL);

		VECTOR_FOR_EACH (function, &profile->functions)
			if (!name && choose(annotation, profile, *function))
				name = sampled_function_name(*function);
		code_profile_destroy(profile);
	}
	return name;
}

static struct error *browse(struct annotation *annotation, struct browsing *browsing)
{
	const struct settings *settings = annotation->settings;

	browsing->first_function = first_choice(annotation);
	browsing->annotation = plan_style(settings);
	if (!browsing->first_function)
		return explain_nothing(annotation);
	return browsing_run(browsing, annotation->reader, &settings->reader, &annotation->plan,
			    &settings->annotate, annotation->invocation);
}

static struct error *show(struct annotation *annotation)
{
	const struct settings *settings = annotation->settings;
	AUTO_BROWSING browsing = { 0 };

	TRY(browsing_choose(&browsing, annotation->invocation, "annotate", settings->is_tui,
			    settings->is_stdio || settings->is_stdio2 || settings->is_source_only,
			    settings->histogram.colour));
	return browsing.terminal ? browse(annotation, &browsing) : write_tables(annotation);
}

static void drop_empty_columns(struct annotation *annotation)
{
	VECTOR_FOR_EACH (events, &annotation->plan.tables) {
		size_t kept = 0;

		VECTOR_FOR_EACH (event, events)
			if (annotation->snapshot->events.items[*event].total.samples)
				events->items[kept++] = *event;
		events->count = kept ?: events->count;
	}
}

static struct error *read_and_show(const struct settings *settings, struct reader *reader,
				   struct invocation *invocation)
{
	CLEANUP(annotation_deinit) struct annotation annotation = { settings, reader, invocation };

	TRY(histogram_plan_for_reader(&annotation.plan, &settings->histogram, reader, "dso,sym"));
	reader_prepare(reader, &annotation.plan.ledger);
	struct error *damage = reader_profile(reader, NULL, &annotation.snapshot);

	if (settings->skips_empty)
		drop_empty_columns(&annotation);
	return error_first(damage, show(&annotation));
}

static struct error *check_settings(const struct settings *settings, const struct arguments *arguments)
{
	if (arguments->count + !!settings->symbol > 1)
		return error_usage(
			"annotate takes one function's name; list several with -S, and name the file with -i");
	if (settings->shows_samples && settings->shows_period)
		return error_usage(
			"the column shows either --show-nr-samples or --show-total-period; choose one");
	if (settings->is_source_only && (settings->is_stdio2 || settings->annotate.shows_bytes))
		return error_usage("--source-only shows no instructions; leave out --stdio2 and --asm-raw");
	return annotate_settings_check(&settings->annotate);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	AUTO_READER reader = { 0 };

	TRY(check_settings(settings, &invocation->arguments));
	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	if (invocation->arguments.count)
		settings->symbol = invocation->arguments.words[0];
	TRY(reader_open(&reader, &settings->reader, invocation));
	reader.hide_findings = settings->is_quiet;
	return read_and_show(settings, &reader, invocation);
}

static void set_defaults(void *context, const struct config *config)
{
	struct settings *settings = context;

	reader_settings_init(&settings->reader);
	annotate_settings_init(&settings->annotate, config);
	settings->histogram.branches = CHOICE_NO;
	settings->histogram.text.call_graph.style = CALL_GRAPH_NONE;
	config_apply(config, "color.ui", parse_colour_choice, &settings->histogram.colour);
	settings->reader.symbols.demangle = config_flag(config, "annotate.demangle", true);
	settings->reader.symbols.demangle_kernel = config_flag(config, "annotate.demangle_kernel", false);
	settings->shows_period = config_flag(config, "annotate.show_total_period", false);
	settings->shows_samples =
		!settings->shows_period && config_flag(config, "annotate.show_nr_samples", false);
}

static void deinit(void *context)
{
	struct settings *settings = context;

	reader_settings_deinit(&settings->reader);
	annotate_settings_deinit(&settings->annotate);
}

static struct error *parse_percent_limit(void *field, const char *value)
{
	return text_to_percent(value, field) ? NULL :
					       error_usage("'%s' is not a percentage from 0 to 100", value);
}

static bool is_colour_word(const char *word)
{
	return text_equal(word, "always") || text_equal(word, "never") || text_equal(word, "auto");
}

#define SETTINGS struct settings
static const struct option options[] = {
	OPTION_STRING('s', "symbol", SETTINGS, symbol, "NAME", "only this function"),
	OPTION_CALLBACK('d', "dsos", SETTINGS, reader.filter.binaries, "NAMES",
			"only functions in these binaries", reader_parse_names),
	OPTION_CALLBACK(0, "percent-limit", SETTINGS, histogram.text.percent_limit, "PERCENT",
			"only functions with at least this share of the event", parse_percent_limit),
	OPTION_FLAG(0, "tui", SETTINGS, is_tui, "show the browser (the default on a terminal)"),
	OPTION_FLAG(0, "stdio", SETTINGS, is_stdio, "print the instructions with their addresses"),
	OPTION_FLAG(0, "stdio2", SETTINGS, is_stdio2, "print them with labels, and arrows for the jumps"),
	OPTION_FLAG(0, "source-only", SETTINGS, is_source_only,
		    "print source lines with their shares, and no instructions"),
	OPTION_FLAG('l', "print-line", SETTINGS, shows_line_names,
		    "first list the hottest source lines, and name them beside the instructions"),
	OPTION_FLAG('P', "full-paths", SETTINGS, shows_full_paths, "name files with their folders"),
	OPTION_FLAG('n', "show-nr-samples", SETTINGS, shows_samples,
		    "show numbers of samples instead of shares"),
	OPTION_FLAG(0, "show-total-period", SETTINGS, shows_period, "show event counts instead of shares"),
	OPTION_CALLBACK(0, "group", SETTINGS, histogram.groups, NULL,
			"show all events side by side (the default for a recorded group)", parse_choice,
			.negatable = true),
	OPTION_CALLBACK(0, "stdio-color", SETTINGS, histogram.colour, "[WHEN]",
			"colour large shares: always, never or auto", parse_colour_choice,
			.takes_next = is_colour_word),
	OPTION_FLAG(0, "skip-missing", SETTINGS, skips_missing,
		    "say nothing of functions whose code is not at hand"),
	OPTION_FLAG(0, "skip-empty", SETTINGS, skips_empty,
		    "in a group, give no column to an event without samples"),
	OPTION_FLAG('q', "quiet", SETTINGS, is_quiet, "print no notes"),
	OPTION_REFUSED(0, "gtk", "there is no GTK window"),
	OPTION_VERBOSE(SETTINGS, reader),
	OPTION_FLAG('D', "dump-raw-trace", SETTINGS, dumps_records,
		    "show every record instead, as report -D does"),
	OPTION_ALREADY_SO('m', "modules", NULL),
	OPTION_REFUSED(0, "data-type", NEEDS_DATA_TYPES),
	OPTION_REFUSED(0, "type-stat", NEEDS_DATA_TYPES),
	OPTION_REFUSED(0, "insn-stat", NEEDS_DATA_TYPES),
	OPTION_REFUSED(0, "code-with-type", NEEDS_DATA_TYPES),
	OPTION_REFUSED(0, "itrace", NEEDS_HARDWARE_TRACE),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", options },
	ANNOTATE_GROUPS(SETTINGS, annotate),
	READER_GROUP("Input", input_options, SETTINGS, reader),
	READER_GROUP("Filters", filter_options, SETTINGS, reader),
	READER_GROUP("Symbols", symbol_lookup_options, SETTINGS, reader),
	{ 0 },
};

static const struct command annotate_command = {
	.name = "annotate",
	.summary = "show where the samples fell within functions, by instruction or source line",
	.usage = "[OPTIONS] [FUNCTION]",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(annotate_command);
