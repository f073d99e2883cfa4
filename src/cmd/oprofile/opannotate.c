#include "cmd/oprofile/input.h"

struct settings {
	struct profile_settings profile;
	struct annotation_plan plan;
	struct string_list objdump_words;
};

/* Listings are made from objdump's lines, so only options that keep their form can be passed. */
static struct error *apply_objdump_words(struct settings *settings)
{
	const struct string_list *words = &settings->objdump_words;
	struct annotation_plan *plan = &settings->plan;

	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];

		if (text_equal(word, "-M") && i + 1 < words->count)
			plan->listing.style = words->items[++i];
		else if (text_starts_with(word, "-M") && word[2])
			plan->listing.style = word + 2;
		else if (text_starts_with(word, "--disassembler-options="))
			plan->listing.style = strchr(word, '=') + 1;
		else if (text_equal(word, "--show-raw-insn") || text_equal(word, "--no-show-raw-insn"))
			plan->shows_bytes = text_equal(word, "--show-raw-insn");
		else
			return error_usage(
				"--objdump-params takes only -M STYLE and --[no-]show-raw-insn, not '%s'",
				word);
	}
	return NULL;
}

static struct error *check_plan(const struct settings *settings)
{
	const struct annotation_plan *plan = &settings->plan;

	if (!plan->shows_source && !plan->shows_assembly)
		return error_usage("choose --source, --assembly or both");
	if (plan->output_folder && (plan->shows_assembly || !*plan->output_folder))
		return error_usage("--output-dir needs a folder, and goes only with --source alone");
	if (settings->objdump_words.count && !plan->shows_assembly)
		return error_usage("--objdump-params needs --assembly");
	if (plan->base_folders.count && !plan->search_folders.count)
		return error_usage("--base-dirs needs --search-dirs");
	return NULL;
}

static struct error *explain(const struct settings *settings, struct invocation *invocation)
{
	const struct annotation_plan *plan = &settings->plan;
	const char *command = !plan->shows_assembly ? "annotate --source-only" :
			      plan->shows_source    ? "annotate --stdio --source" :
						      "annotate --stdio --no-source";
	AUTO_STRING_LIST words = { 0 }, stripped = { 0 };

	words_add_reading(&words, command, &settings->profile, invocation);
	words_add_threshold(&words, &settings->profile);
	words_add_option(&words, "--objdump", plan->listing.objdump);
	words_add_option(&words, "-M", plan->listing.style);
	string_list_split(&words, plan->shows_bytes ? "--asm-raw" : "", " ");
	words_add_option(&words, "--prefix",
			 plan->search_folders.count ? plan->search_folders.items[0] : NULL);
	if (plan->base_folders.count) {
		string_list_split(&stripped, plan->base_folders.items[0], "/");
		VECTOR_PUSH(&words, format_string("--prefix-strip=%zu", stripped.count));
	}
	explain_omitted(invocation, "output-dir include-file exclude-file");
	return explain_command(invocation, &words);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	struct annotation_plan *plan = &settings->plan;
	AUTO_FREE char *typed = typed_command_line(invocation);
	AUTO_OPEN_PROFILE profile = { 0 };

	TRY(profile_settings_finish(&settings->profile, invocation, false));
	TRY(check_plan(settings));
	TRY(apply_objdump_words(settings));
	if (settings->profile.explains)
		return explain(settings, invocation);
	settings->profile.selection.merges_libraries = true;
	TRY(open_profile_read(&profile, &settings->profile, settings->profile.specs.items, false,
			      invocation));
	struct oprofile_report report = open_profile_report(&profile, &settings->profile);

	report.sink = plan->output_folder ? NULL : invocation_output(invocation);
	plan->command_line = typed;
	plan->jobs = reader_jobs(&settings->profile.reader);
	plan->notes = invocation->notes;
	plan->listing.keeps_mangled_names = !settings->profile.reader.symbols.demangle;
	return error_first(TAKE(profile.damage), annotated_code_write(&report, plan));
}

static struct error *parse_objdump_words(void *field, const char *value)
{
	string_list_split(field, value, ", ");
	return NULL;
}

static void deinit(void *context)
{
	string_list_deinit(&((struct settings *)context)->objdump_words);
	profile_settings_deinit(context);
}

#define SETTINGS struct settings
static const struct option options[] = {
	OPTION_FLAG('s', "source", SETTINGS, plan.shows_source, "annotate source lines"),
	OPTION_FLAG('a', "assembly", SETTINGS, plan.shows_assembly,
		    "annotate instructions; with -s, among their source"),
	OPTION_STRING('o', "output-dir", SETTINGS, plan.output_folder, "DIR",
		      "write a tree of annotated source files"),
	OPTION_LIST('d', "search-dirs", SETTINGS, plan.search_folders, "DIRS",
		    "look for source files in these folders"),
	OPTION_LIST('b', "base-dirs", SETTINGS, plan.base_folders, "DIRS",
		    "first take these off the front of their paths"),
	OPTION_LIST(0, "include-file", SETTINGS, plan.files, "GLOBS", "only these source files"),
	OPTION_LIST(0, "exclude-file", SETTINGS, plan.excluded_files, "GLOBS", "not these source files"),
	OPTION_CALLBACK(0, "objdump-params", SETTINGS, objdump_words, "WORDS", "-M STYLE or --show-raw-insn",
			parse_objdump_words),
	OPTION_STRING(0, "objdump", SETTINGS, plan.listing.objdump, "PATH", "run this objdump"),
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

static const struct command opannotate = {
	.name = "opannotate",
	.summary = "OProfile's annotated source and assembly",
	.usage = "--source | --assembly [OPTIONS] [SPECIFICATION...]",
	.groups = groups,
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.set_defaults = profile_settings_init,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(opannotate);
