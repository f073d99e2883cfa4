#include "cmd/support/histogram_settings.h"

#include "base/clock.h"
#include "cmd/support/reader.h"

enum { WIDEST_COLUMN = 10000 };

struct error *parse_choice(void *choice, const char *value)
{
	*(enum choice *)choice = value ? CHOICE_NO : CHOICE_YES;
	return NULL;
}

struct error *parse_colour_choice(void *choice, const char *value)
{
	if (!value || text_equal(value, "always"))
		*(enum choice *)choice = CHOICE_YES;
	else if (text_equal(value, "never") || text_equal(value, "false") || text_equal(value, "off"))
		*(enum choice *)choice = CHOICE_NO;
	else if (text_equal(value, "auto") || text_equal(value, "true") || text_equal(value, "on"))
		*(enum choice *)choice = CHOICE_AUTOMATIC;
	else
		return error_usage("'%s' is not always, never or auto", value);
	return NULL;
}

bool colour_is_wanted(enum choice choice, const struct sink *sink)
{
	const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");

	if (choice != CHOICE_AUTOMATIC)
		return choice == CHOICE_YES;
	return sink->is_terminal && terminal && !text_equal(terminal, "dumb") && !(no_colour && *no_colour);
}

struct error *parse_percentage_mode(void *is_relative, const char *value)
{
	if (!text_equal(value, "relative") && !text_equal(value, "absolute"))
		return error_usage("'%s' is neither relative nor absolute", value);
	*(bool *)is_relative = text_equal(value, "relative");
	return NULL;
}

struct error *parse_field_separator(void *separator, const char *value)
{
	if (!*value || *value == '.')
		return error_usage(
			"the separator may be neither empty nor '.', which replaces it within names");
	*(const char **)separator = value;
	return NULL;
}

bool text_to_percent(const char *text, double *out)
{
	AUTO_FREE char *number = copy_string_part(text, strlen(text) - text_ends_with(text, "%"));

	return text_to_double(number, out) && *out >= 0 && *out <= 100;
}

static struct error *parse_percent_limit(void *field, const char *value)
{
	struct histogram_text_options *text = field;
	double limit;

	if (!text_to_percent(value, &limit))
		return error_usage("'%s' is not a percentage from 0 to 100", value);
	text->percent_limit = text->call_graph.threshold = limit;
	return NULL;
}

static struct error *parse_widths(void *field, const char *value)
{
	struct column_widths *widths = field;
	AUTO_STRING_LIST parts = { 0 };
	uint64_t width;

	widths->count = 0;
	string_list_split(&parts, value, ",");
	VECTOR_FOR_EACH (part, &parts) {
		if (!text_to_unsigned(*part, 10, &width) || width > WIDEST_COLUMN)
			return error_usage("'%s' is not a width from 0 to %d", *part, WIDEST_COLUMN);
		VECTOR_PUSH(widths, (size_t)width);
	}
	return NULL;
}

static struct error *parse_time_quantum(void *field, const char *value)
{
	static const struct {
		const char *name;
		uint64_t nanoseconds;
	} units[] = {
		{ "s", NANOSECONDS_PER_SECOND },
		{ "ms", NANOSECONDS_PER_MILLISECOND },
		{ "us", NANOSECONDS_PER_MICROSECOND },
		{ "ns", 1 },
		{ "", 1 },
	};
	size_t digits = strspn(value, "0123456789");
	AUTO_FREE char *number = copy_string_part(value, digits);
	const char *unit = value + digits + strspn(value + digits, " ");
	uint64_t count;

	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (text_equal(unit, units[i].name) && text_to_unsigned(number, 10, &count) && count &&
		    !__builtin_mul_overflow(count, units[i].nanoseconds, (uint64_t *)field))
			return NULL;
	return error_usage("'%s' is not a whole number of s, ms, us or ns, such as 100ms", value);
}

static struct error *parse_call_graph(void *field, const char *value)
{
	struct histogram_settings *settings = CONTAINER_OF(field, struct histogram_settings, text);
	struct call_graph_options *options = &settings->text.call_graph;
	bool is_negated = value && text_equal(value, OPTION_NEGATED);

	if (options->style == CALL_GRAPH_NONE)
		options->style = CALL_GRAPH_TREE;
	TRY(call_graph_options_parse(options, is_negated ? "none" : value ? value : ""));
	settings->wants_call_graph = options->style != CALL_GRAPH_NONE;
	return NULL;
}

static struct error *parse_inverted(void *field, UNUSED const char *value)
{
	return call_graph_options_parse(field, "caller");
}

static bool is_no_option(const char *word)
{
	return word[0] != '-';
}

#define SETTINGS struct histogram_settings
const struct option histogram_row_options[] = {
	OPTION_STRING('s', "sort", SETTINGS, sort, "KEYS",
		      "one row for each value of these, such as comm,dso,symbol or srcline; +KEYS adds"),
	OPTION_STRING('F', "fields", SETTINGS, fields, "FIELDS",
		      "the columns: overhead, sample, period or any sort key; +FIELDS adds"),
	OPTION_FLAG('n', "show-nr-samples", SETTINGS, shows_samples,
		    "add a column with the number of samples"),
	OPTION_FLAG(0, "show-total-period", SETTINGS, shows_period, "add a column with the sum of periods"),
	OPTION_FLAG(0, "latency", SETTINGS, prefers_latency,
		    "order by wall time: a sample weighs less the more threads ran"),
	OPTION_CALLBACK(0, "parallelism", SETTINGS, parallelisms, "LIST",
			"only samples taken while that many threads ran, such as 1-2", reader_parse_numbers),
	OPTION_FLAG(0, "showcpuutilization", SETTINGS, shows_cpu_modes, NULL),
	OPTION_FLAG(0, "show-cpu-utilization", SETTINGS, shows_cpu_modes,
		    "add columns for the shares in kernel and user mode"),
	OPTION_FLAG('H', "hierarchy", SETTINGS, is_hierarchy, "nest the rows, one level for each sort key"),
	OPTION_CALLBACK(0, "group", SETTINGS, groups, NULL,
			"put events side by side (the default for recorded groups; see --no-group)",
			parse_choice, .negatable = true),
	OPTION_UNSIGNED(0, "group-sort-idx", SETTINGS, ordering_event, "N",
			"order a group's rows by its event N, counting from 0"),
	OPTION_CALLBACK(0, "percent-limit", SETTINGS, text, "PERCENT",
			"leave out rows and call graph branches with a smaller share", parse_percent_limit),
	OPTION_CALLBACK(0, "percentage", SETTINGS, is_relative, "MODE",
			"absolute: shares of all samples (default); relative: of those that the filters keep",
			parse_percentage_mode),
	OPTION_STRING(0, "symbol-filter", SETTINGS, symbol_part, "TEXT",
		      "only functions whose name contains this"),
	OPTION_FLAG('U', "hide-unresolved", SETTINGS, drops_unnamed, "ignore addresses without a symbol"),
	OPTION_CALLBACK(
		0, "join-unnamed", SETTINGS, joins_unnamed, NULL,
		"one row for each function without a symbol, not each address (default: in the browser and top)",
		parse_choice, .negatable = true),
	OPTION_CALLBACK('b', "branch-stack", SETTINGS, branches, NULL,
			"count the recorded branches (the default if there are some; see --no-branch-stack)",
			parse_choice, .negatable = true),
	OPTION_FLAG(0, "mem-mode", SETTINGS, is_memory_mode, "count memory accesses by their weight"),
	OPTION_CALLBACK(0, "time-quantum", SETTINGS, time_quantum, "TIME",
			"the step of the time key (default: 100ms)", parse_time_quantum),
	OPTION_FLAG(0, "ns", SETTINGS, shows_nanoseconds, "show times in nanoseconds"),
	OPTION_FLAG(0, "full-source-path", SETTINGS, shows_full_paths,
		    "show source files with their folders"),
	OPTION_FLAG(0, "raw-trace", SETTINGS, shows_raw_trace,
		    "show tracepoint fields without their print format"),
	OPTION_END,
};

const struct option histogram_call_options[] = {
	OPTION_FLAG(0, "children", SETTINGS, has_children,
		    "count each sample towards its callers too (the default; see --no-children)"),
	OPTION_CALLBACK('g', "call-graph", SETTINGS, text, "[SETTINGS]",
			"graph|fractal|flat|folded|none, THRESHOLD[,LIMIT], caller|callee, "
			"function|address|srcline, percent|period|count",
			parse_call_graph, .takes_next = is_no_option, .negatable = true),
	OPTION_CALLBACK('G', "inverted", SETTINGS, text.call_graph, NULL, "the same as -g caller",
			parse_inverted),
	OPTION_STRING('p', "parent", SETTINGS, parent, "REGEX",
		      "add the key parent: the nearest caller whose name matches"),
	OPTION_FLAG('x', "exclude-other", SETTINGS, requires_parent, "only samples that have such a caller"),
	OPTION_STRING(0, "ignore-callees", SETTINGS, ignored_callees, "REGEX",
		      "give matching functions the samples of all that they call"),
	OPTION_END,
};

const struct option histogram_text_options[] = {
	OPTION_CALLBACK('t', "field-separator", SETTINGS, text.style.separator, "TEXT",
			"put this between the columns", parse_field_separator),
	OPTION_CALLBACK('w', "column-widths", SETTINGS, text.widths, "WIDTHS",
			"cut or pad the columns to these widths; 0 leaves one as it is", parse_widths),
	OPTION_CALLBACK(0, "stdio-color", SETTINGS, colour, "[WHEN]",
			"colour the shares: always, never or auto", parse_colour_choice,
			.takes_next = is_no_option),
	OPTION_END,
};

void config_apply(const struct config *config, const char *key, option_callback *callback, void *field)
{
	const char *value = config_string(config, key);

	if (value)
		notes_add_error(config->notes, error_prefix(callback(field, value),
							    "ignoring %s in the configuration", key));
}

static struct error *parse_call_graph_part(void *field, const char *value)
{
	return call_graph_options_parse(field, value);
}

static struct error *parse_print_limit(void *field, const char *value)
{
	return text_to_unsigned(value, 10, field) ? NULL : error_usage("'%s' is not a whole number", value);
}

void histogram_settings_init(struct histogram_settings *settings, const struct config *config,
			     const char *section)
{
	static const char *const call_graph_keys[] = { "call-graph.print-type", "call-graph.order",
						       "call-graph.sort-key", "call-graph.threshold" };
	AUTO_FREE char *children = format_string("%s.children", section);
	AUTO_FREE char *group = format_string("%s.group", section);
	AUTO_FREE char *sort = format_string("%s.sort_order", section);
	AUTO_FREE char *limit = format_string("%s.percent-limit", section);

	settings->time_quantum = 100 * NANOSECONDS_PER_MILLISECOND;
	settings->text.call_graph = CALL_GRAPH_DEFAULTS;
	settings->has_children = config_flag(config, children, true);
	settings->groups = config_flag(config, group, true) ? CHOICE_AUTOMATIC : CHOICE_NO;
	settings->sort = settings->configured_sort = config_string(config, sort);
	config_apply(config, limit, parse_percent_limit, &settings->text);
	config_apply(config, "hist.percentage", parse_percentage_mode, &settings->is_relative);
	config_apply(config, "color.ui", parse_colour_choice, &settings->colour);
	for (size_t i = 0; i < COUNT_OF(call_graph_keys); i++)
		config_apply(config, call_graph_keys[i], parse_call_graph_part, &settings->text.call_graph);
	config_apply(config, "call-graph.print-limit", parse_print_limit,
		     &settings->text.call_graph.print_limit);
}

void histogram_settings_deinit(struct histogram_settings *settings)
{
	VECTOR_DEINIT(&settings->text.widths);
	number_ranges_deinit(&settings->parallelisms);
}

struct error *parse_branch_history(void *histogram_settings, UNUSED const char *value)
{
	struct histogram_settings *settings = histogram_settings;

	settings->has_children = false;
	settings->wants_call_graph = true;
	settings->sort = settings->sort ?: "srcline,symbol,dso";
	return call_graph_options_parse(&settings->text.call_graph, "address,branch");
}
