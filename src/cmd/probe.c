#include <errno.h>
#include <unistd.h>

#include "cmd/support/command.h"
#include "output/probe/text.h"
#include "probe/dwarf/variables.h"
#include "probe/filter.h"
#include "probe/functions.h"
#include "tracefmt/tracefs.h"

/* An option whose value may be left out. */
struct optional_filter {
	bool is_given;
	const char *filter;
};

struct probe_settings {
	struct probe_options options;
	struct string_list added, defined, deleted, variables;
	struct optional_filter list, functions;
	const char *lines, *filter;
	uint64_t namespace_pid;
	bool is_dry_run, force, quiet, verbose, externs, ranges, for_boot, demangles, demangles_kernel;
};

#define SETTINGS struct probe_settings

static struct error *parse_optional_filter(void *field, const char *value)
{
	*(struct optional_filter *)field = (struct optional_filter){ true, value };
	return value ? name_filter_check(value) : NULL;
}

static bool is_no_option(const char *word)
{
	return *word != '-';
}

static const struct option actions[] = {
	OPTION_REPEATED('a', "add", SETTINGS, added, "PROBE", "add a probe; the same as the bare word"),
	OPTION_REPEATED('d', "del", SETTINGS, deleted, "FILTER",
			"remove the probes of these [GROUP:]EVENT names"),
	OPTION_CALLBACK('l', "list", SETTINGS, list, "[FILTER]", "list the probes that the kernel has",
			parse_optional_filter, .takes_next = is_no_option),
	OPTION_CALLBACK('F', "funcs", SETTINGS, functions, "[FILTER]",
			"list the functions that can be probed", parse_optional_filter,
			.takes_next = is_no_option),
	OPTION_STRING('L', "line", SETTINGS, lines, "LINES",
		      "show which lines take a probe: FUNCTION[@FILE] or FILE, then [:FIRST[-LAST|+COUNT]]"),
	OPTION_REPEATED('V', "vars", SETTINGS, variables, "POINT",
			"list the variables that can be fetched there"),
	OPTION_REPEATED('D', "definition", SETTINGS, defined, "PROBE",
			"print what the kernel would be told, and add nothing"),
	OPTION_END,
};

static const struct option targets[] = {
	OPTION_STRING('x', "exec", SETTINGS, options.program, "FILE",
		      "probe this program or library, not the kernel"),
	OPTION_STRING('m', "module", SETTINGS, options.module, "MODULE",
		      "probe a kernel module, given by name or as a .ko file"),
	OPTION_STRING('k', "vmlinux", SETTINGS, options.vmlinux, "FILE", "the kernel's file with debug data"),
	OPTION_STRING('s', "source", SETTINGS, options.source_folder, "FOLDER",
		      "where the source files are now"),
	OPTION_STRING(0, "symfs", SETTINGS, options.symfs, "FOLDER",
		      "look for debug files under this folder"),
	OPTION_UNSIGNED(0, "target-ns", SETTINGS, namespace_pid, "PID",
			"take the path of -x as this process sees it"),
	OPTION_END,
};

static const struct option others[] = {
	OPTION_FLAG('n', "dry-run", SETTINGS, is_dry_run, "say what would be added or removed"),
	OPTION_FLAG('f', "force", SETTINGS, force, "where an event's name is taken, add a suffix"),
	OPTION_FLAG(0, "no-inlines", SETTINGS, options.without_inlines,
		    "leave out inlined copies of functions"),
	OPTION_UNSIGNED(0, "max-probes", SETTINGS, options.most_sites, "COUNT",
			"the most places that one probe may stand for (default: 128)"),
	OPTION_FLAG(0, "externs", SETTINGS, externs, "with --vars, list global variables too"),
	OPTION_STRING(0, "filter", SETTINGS, filter, "FILTER", "the names that --funcs and --vars list"),
	OPTION_FLAG(0, "demangle", SETTINGS, demangles, "demangle the names of --funcs (the default)"),
	OPTION_FLAG(0, "demangle-kernel", SETTINGS, demangles_kernel, "the same for the kernel"),
	OPTION_FLAG('q', "quiet", SETTINGS, quiet, "do not say what was added or removed"),
	OPTION_FLAG('v', "verbose", SETTINGS, verbose, "also print what the kernel is told"),
	OPTION_FLAG(0, "range", SETTINGS, ranges,
		    "with --vars, show the offsets at which each variable has a place"),
	OPTION_REFUSED(0, "cache", "probes are not cached; keep the output of --definition instead"),
	OPTION_FLAG(0, "bootconfig", SETTINGS, for_boot,
		    "with --definition, print the lines for a boot configuration"),
	OPTION_END,
};

/* As in perf, what was done goes to standard error. */
static struct error *tell(const SETTINGS *settings, struct buffer *text)
{
	AUTO_SINK sink = { 0 };

	sink_init(&sink, STDERR_FILENO, "standard error");
	return settings->quiet ? NULL : sink_flush(&sink, text);
}

static struct error *make_plan(struct probe_plan *plan, const struct string_list *definitions)
{
	VECTOR_FOR_EACH (definition, definitions)
		TRY(probe_plan_add(plan, *definition));
	return NULL;
}

static struct error *remove_probes(const SETTINGS *settings, const char *root, const char *filter)
{
	AUTO_INSTALLED_PROBES probes = { 0 };
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER text = { 0 };
	struct error *error = NULL;

	TRY(name_filter_check(filter));
	TRY(installed_probes_read(&probes, root));
	VECTOR_FOR_EACH (probe, &probes) {
		if (names.count && text_equal(VECTOR_LAST(&names), probe->tracepoint))
			continue;
		string_list_add(&names, probe->tracepoint);
		if (!installed_probe_matches(probe, filter))
			continue;
		struct error *failure = settings->is_dry_run ? NULL :
							       probe_registry_remove(root, probe->is_kernel,
										     probe->tracepoint);

		if (!failure)
			buffer_printf(&text, "%s event: %s\n",
				      settings->is_dry_run ? "Would remove" : "Removed", probe->tracepoint);
		error = error_first(error, failure);
	}
	/* Removing before adding is a way to replace a probe, whether or not it is there. */
	if (!error && !text.size && !settings->added.count)
		return error_suggest(error_create("no probe matches '%s'; --list shows them all", filter),
				     filter, &names);
	return error_first(error, tell(settings, &text));
}

/* The new probes are worked out first, so that a mistake in one removes nothing. */
static struct error *change_probes(const SETTINGS *settings, UNUSED struct buffer *out)
{
	AUTO_PROBE_PLAN plan = { &settings->options };
	AUTO_FREE char *root = NULL;
	AUTO_BUFFER text = { 0 };

	TRY(make_plan(&plan, &settings->added));
	TRY(tracefs_find(&root));
	VECTOR_FOR_EACH (filter, &settings->deleted)
		TRY(remove_probes(settings, root, *filter));
	if (!plan.events.count)
		return NULL;
	TRY(probe_registry_add_plan(root, &plan, settings->force, settings->is_dry_run));
	if (settings->verbose)
		probe_text_add_commands(&text, &plan);
	probe_text_add_added(&text, &plan, settings->is_dry_run);
	return tell(settings, &text);
}

static struct error *show_definitions(const SETTINGS *settings, struct buffer *out)
{
	AUTO_PROBE_PLAN plan = { &settings->options };

	TRY(make_plan(&plan, &settings->defined));
	VECTOR_FOR_EACH (event, &plan.events)
		probe_plan_make_unique(&plan, event, NULL);
	if (settings->for_boot)
		return probe_text_add_boot_lines(out, &plan);
	probe_text_add_commands(out, &plan);
	return NULL;
}

static struct error *show_probes(const SETTINGS *settings, struct buffer *out)
{
	AUTO_INSTALLED_PROBES probes = { 0 };
	AUTO_FREE char *root = NULL;

	TRY(tracefs_find(&root));
	TRY(installed_probes_read(&probes, root));
	probe_text_add_installed(out, &probes, settings->list.filter ?: "*", &settings->options);
	return NULL;
}

static struct error *show_functions(const SETTINGS *settings, struct buffer *out)
{
	const char *filter = settings->functions.filter ?: settings->filter ?: "!_* | _Z* | _R*";
	AUTO_PROBE_TARGET *target = NULL;
	AUTO_STRING_LIST names = { 0 };

	TRY(probe_target_open(&settings->options, &target));
	function_names_list(target, target->is_kernel ? settings->demangles_kernel : settings->demangles,
			    &names);
	VECTOR_FOR_EACH (name, &names)
		if (name_filter_accepts(filter, *name, NULL))
			buffer_printf(out, "%s\n", *name);
	if (!names.count)
		return error_create("%s names no function, for it is stripped; install its debug package",
				    target->name);
	return NULL;
}

static struct error *show_lines(const SETTINGS *settings, struct buffer *out)
{
	CLEANUP(line_range_deinit) struct line_range range = { 0 };
	AUTO_PROBE_TARGET *target = NULL;
	struct line_listing listing = { 0 };

	TRY(line_range_parse(&range, settings->lines));
	TRY(probe_target_open(&settings->options, &target));
	struct error *error =
		line_listing_find(&listing, target, &range) ?: probe_text_add_lines(out, target, &listing);

	line_starts_deinit(&listing.starts);
	return error;
}

static struct error *show_variables(const SETTINGS *settings, struct buffer *out)
{
	AUTO_PROBE_TARGET *target = NULL;

	TRY(probe_target_open(&settings->options, &target));
	VECTOR_FOR_EACH (text, &settings->variables) {
		AUTO_PROBE_DEFINITION definition = { 0 };
		AUTO_PROBE_SITES sites = { 0 };

		TRY(probe_definition_parse(&definition, *text));
		if (definition.marker || definition.arguments.count || definition.point.is_return)
			return error_usage("--vars takes a function, an offset or a line, and no arguments");
		TRY(probe_sites_find(&sites, target, &definition.point));
		buffer_printf(out, "Available variables at %s\n", definition.spelling);
		VECTOR_FOR_EACH (site, &sites) {
			TRY(variables_check_site(target, site));
			probe_text_add_variables(out, target, site,
						 settings->filter ?: "!__k???tab_* & !__crc_*",
						 settings->externs, settings->ranges);
		}
	}
	return NULL;
}

/* Bare words are one probe, after the path of its program or module if they start with one. */
static void take_words(SETTINGS *settings, struct arguments arguments)
{
	struct probe_options *options = &settings->options;
	const char *first = arguments.count ? arguments.words[0] : "";
	bool is_file = !options->program && !options->module && *first == '/' && !strpbrk(first, ":;");
	AUTO_BUFFER definition = { 0 };

	if (is_file)
		*(text_ends_with(first, ".ko") ? &options->module : &options->program) = first;
	for (int i = is_file; i < arguments.count; i++)
		buffer_printf(&definition, "%s%s", definition.size ? " " : "", arguments.words[i]);
	if (definition.size)
		string_list_add(&settings->added, buffer_string(&definition));
}

typedef struct error *action(const SETTINGS *settings, struct buffer *out);

static struct error *choose_action(const SETTINGS *settings, action **chosen)
{
	const struct {
		bool is_asked;
		action *run;
	} choices[] = {
		{ settings->added.count || settings->deleted.count, change_probes },
		{ settings->defined.count, show_definitions },
		{ settings->list.is_given, show_probes },
		{ settings->functions.is_given, show_functions },
		{ settings->lines, show_lines },
		{ settings->variables.count, show_variables },
	};
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(choices); i++) {
		count += choices[i].is_asked;
		*chosen = choices[i].is_asked ? choices[i].run : *chosen;
	}
	if (count != 1)
		return error_usage(
			"give %s of --add and --del, --list, --funcs, --line, --vars or --definition",
			count ? "only one" : "a probe, or one");
	if (settings->externs && *chosen != show_variables)
		return error_usage("--externs applies only to --vars");
	if (settings->ranges && *chosen != show_variables)
		return error_usage("--range applies only to --vars");
	if (settings->for_boot && *chosen != show_definitions)
		return error_usage("--bootconfig applies only to --definition");
	if (settings->filter && *chosen != show_variables && *chosen != show_functions)
		return error_usage("--filter applies only to --funcs and --vars");
	return settings->filter ? name_filter_check(settings->filter) : NULL;
}

static struct error *run(void *memory, struct invocation *invocation)
{
	SETTINGS *settings = memory;
	struct probe_options *options = &settings->options;
	AUTO_FREE char *root = format_string("/proc/%llu/root", (unsigned long long)settings->namespace_pid);
	AUTO_BUFFER text = { 0 };
	action *chosen = NULL;

	take_words(settings, invocation->arguments);
	TRY(choose_action(settings, &chosen));
	if (options->program && (options->module || options->vmlinux))
		return error_usage(
			"-x names a program, and -m and -k are for the kernel; use one or the other");
	if (settings->namespace_pid && !options->program)
		return error_usage("--target-ns needs -x");
	if (settings->namespace_pid && access(root, X_OK))
		return error_system(errno, "--target-ns: %s", root);
	options->root = settings->namespace_pid ? root : NULL;
	options->cache_folder = invocation->cache_folder;
	options->notes = invocation->notes;
	TRY(chosen(settings, &text));
	return text.size ? sink_flush(invocation_output(invocation), &text) : NULL;
}

static void set_defaults(void *memory, UNUSED const struct config *config)
{
	SETTINGS *settings = memory;

	settings->options.most_sites = PROBE_USUAL_MOST_SITES;
	settings->demangles = true;
}

static const struct command probe = {
	.name = "probe",
	.summary = "make tracepoints at functions and lines of a program or the kernel",
	.usage =
		"[-x FILE] [OPTIONS] PROBE\n[-x FILE] --funcs | --line LINES | --vars POINT\n--list | --del FILTER",
	.description =
		"A PROBE is [[GROUP:]EVENT=]POINT [[NAME=]VALUE[:TYPE]]... or sdt_PROVIDER:NAME.\n"
		"A POINT is FUNCTION[@FILE][+OFFSET|%return|:LINE|;PATTERN], FILE:LINE or FILE;PATTERN.\n"
		"A VALUE is a variable, a->b.c[1], $vars, $params, $retval or %REGISTER.\n"
		"A FILTER joins shell patterns with !, & and |.",
	.groups =
		(const struct option_group[]){
			{ "What to do", actions }, { "Where", targets }, { "Options", others }, { 0 } },
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
};
REGISTER_COMMAND(probe);
