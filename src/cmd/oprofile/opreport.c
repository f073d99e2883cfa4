#include "cmd/oprofile/input.h"

struct settings {
	struct profile_settings profile;
	struct report_layout layout;
	const char *output;
	bool lists_symbols, is_xml;
};

static bool has_symbols(const struct settings *settings)
{
	return settings->lists_symbols || settings->layout.shows_calls || settings->layout.shows_details ||
	       settings->profile.specs.count > 1;
}

static struct error *check_settings(const struct settings *settings, const struct invocation *invocation)
{
	static const char *const of_symbols[] = { "debug-info", "show-address", "accumulated", "sort" };
	static const char *const of_text[] = { "accumulated", "global-percent", "no-header" };
	const struct report_layout *layout = &settings->layout;

	for (size_t i = 0; i < COUNT_OF(of_symbols) && !has_symbols(settings); i++)
		if (given_options_have(&invocation->given, of_symbols[i]))
			return error_usage("--%s applies to symbols; add --symbols", of_symbols[i]);
	for (size_t i = 0; i < COUNT_OF(of_text) && settings->is_xml; i++)
		if (given_options_have(&invocation->given, of_text[i]))
			return error_usage("--%s does not apply to --xml", of_text[i]);
	if (settings->profile.specs.count > 1 &&
	    (layout->shows_calls || layout->shows_details || settings->is_xml))
		return error_usage("a comparison goes with none of --callgraph, --details and --xml");
	if (layout->shows_calls && layout->shows_details)
		return error_usage("--callgraph and --details exclude each other");
	return NULL;
}

static const char *native_keys(const struct settings *settings)
{
	const struct profile_spec *spec = settings->profile.specs.items;
	const struct selection_options *selection = &settings->profile.selection;
	bool has_application = spec->either_images.count || spec->images.count;
	bool has_no_applications =
		has_application || selection->excludes_dependent || selection->merges_libraries;

	if (!has_symbols(settings))
		return has_no_applications ? "dso" : "comm,dso";
	return has_application && selection->excludes_dependent ? "sym" :
	       has_no_applications				? "dso,sym" :
								  "dso,comm,sym";
}

static struct error *explain(const struct settings *settings, struct invocation *invocation)
{
	const struct report_layout *layout = &settings->layout;
	AUTO_STRING_LIST words = { 0 };

	explain_omitted(
		invocation,
		"accumulated show-address details long-filenames no-header output-file sort reverse-sort xml");
	if (settings->profile.specs.count > 1) {
		words_add_reading(&words, "diff", &settings->profile, invocation);
		explain_omitted(invocation, "threshold debug-info");
		return explain_command(invocation, &words);
	}
	words_add_reading(&words, "report --stdio -n", &settings->profile, invocation);
	words_add_threshold(&words, &settings->profile);
	string_list_add(&words, "--sort");
	VECTOR_PUSH(&words,
		    format_string("%s%s", native_keys(settings), layout->shows_source ? ",srcline" : ""));
	if (text_equal(native_keys(settings), "comm,dso"))
		string_list_add(&words, "--hierarchy");
	string_list_split(&words, layout->shows_calls ? "-g" : "--no-children -g none", " ");
	return explain_command(invocation, &words);
}

static struct error *check_comparable(const struct profile_selection *old,
				      const struct profile_selection *new)
{
	if (old->columns.count == new->columns.count)
		return NULL;
	return error_create(
		"the old profile has %zu columns and the new one %zu; make them alike with event: or --merge",
		old->columns.count, new->columns.count);
}

static struct error *write_report(const struct settings *settings, struct oprofile_report *report,
				  struct invocation *invocation)
{
	AUTO_SINK file = { 0 };

	if (settings->output)
		TRY(sink_open(&file, settings->output, 0666));
	report->sink = settings->output ? &file : invocation_output(invocation);
	report->layout = settings->layout;
	report->order.keeps_callers = settings->layout.shows_calls;
	TRY(settings->is_xml	  ? xml_report_write(report, has_symbols(settings)) :
	    has_symbols(settings) ? symbol_summary_write(report) :
				    image_summary_write(report));
	return settings->output ? sink_finish(&file) : NULL;
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	const struct profile_specs *specs = &settings->profile.specs;
	AUTO_OPEN_PROFILE old = { 0 }, profile = { 0 };

	TRY(profile_settings_finish(&settings->profile, invocation, true));
	TRY(check_settings(settings, invocation));
	if (settings->profile.explains)
		return explain(settings, invocation);
	TRY(open_profile_read(&profile, &settings->profile, &specs->items[specs->count - 1],
			      settings->layout.shows_calls, invocation));
	if (settings->layout.shows_calls && !open_profile_has_stacks(&profile))
		return error_create("%s has no call stacks; record with 'operf --callgraph'",
				    profile.sessions.items->path);
	struct oprofile_report report = open_profile_report(&profile, &settings->profile);

	if (specs->count > 1) {
		TRY(open_profile_read(&old, &settings->profile, specs->items, false, invocation));
		TRY(check_comparable(&old.selection, &profile.selection));
		report.old = &old.selection;
	}
	TRY(write_report(settings, &report, invocation));
	return profile.damage ? TAKE(profile.damage) : TAKE(old.damage);
}

static struct error *parse_order(void *field, const char *value)
{
	return symbol_order_parse(field, value);
}

#define SETTINGS struct settings
static const struct option options[] = {
	OPTION_FLAG('l', "symbols", SETTINGS, lists_symbols, "list symbols, not images"),
	OPTION_FLAG('c', "callgraph", SETTINGS, layout.shows_calls, "show each symbol's callers and callees"),
	OPTION_FLAG('d', "details", SETTINGS, layout.shows_details, "show each sampled address"),
	OPTION_FLAG('g', "debug-info", SETTINGS, layout.shows_source, "show source files and lines"),
	OPTION_FLAG('w', "show-address", SETTINGS, layout.shows_address, "show each symbol's address"),
	OPTION_FLAG('a', "accumulated", SETTINGS, layout.accumulates, "add running totals"),
	OPTION_FLAG('%', "global-percent", SETTINGS, layout.is_global,
		    "take indented lines' shares of the whole profile"),
	OPTION_FLAG('f', "long-filenames", SETTINGS, layout.has_long_names, "name files with their folders"),
	OPTION_FLAG('n', "no-header", SETTINGS, layout.hides_header, "print only the rows"),
	OPTION_STRING('o', "output-file", SETTINGS, output, "FILE", "write the report here"),
	OPTION_CALLBACK('s', "sort", SETTINGS, profile.order, "KEYS",
			"order by vma, sample, symbol, debug, app-name or image", parse_order),
	OPTION_FLAG('r', "reverse-sort", SETTINGS, profile.order.is_reversed, "reverse the order"),
	OPTION_FLAG('X', "xml", SETTINGS, is_xml, "print XML"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", options },
	{ "Selection", symbol_choice_options },
	{ .options = dependent_options },
	{ .options = threshold_options },
	{ "Input", session_options },
	{ 0 },
};

static const struct command opreport = {
	.name = "opreport",
	.summary = "OProfile's summaries of images, symbols and calls",
	.usage = "[OPTIONS] [SPECIFICATION...]\n[OPTIONS] [SHARED...] { OLD... } { NEW... }",
	.description =
		"A specification is a binary, or a tag with a list: archive:, session:, session-exclude:, image:,\n"
		"image-exclude:, lib-image:, lib-image-exclude:, event:, count:, unit-mask:, cpu:, tgid:, tid:.",
	.groups = groups,
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.set_defaults = profile_settings_init,
	.run = run,
	.deinit = profile_settings_deinit,
};
REGISTER_COMMAND(opreport);
