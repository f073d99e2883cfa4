#include "base/quantity.h"
#include "capture/ftrace/tracing.h"
#include "cmd/support/subcommand.h"
#include "output/call_times.h"
#include "probe/filter.h"
#include "tracefmt/tracefs.h"

struct ftrace_settings {
	struct tracing_options tracing;
	const char *tracer, *listed_functions; /* or NULL */
	struct bucket_plan buckets;
	enum function_order order;
	bool hides_empty, is_json, has_no_heirs;
};

#define SETTINGS struct ftrace_settings

/* Options */

struct switch_name {
	const char *name;
	enum tracer_switch which;
};

static const struct switch_name function_switches[] = {
	{ "call-graph", SWITCH_STACKS },
	{ "irq-info", SWITCH_INTERRUPT_STATE },
	{ NULL },
};

static const struct switch_name graph_switches[] = {
	{ "args", SWITCH_ARGUMENTS },
	{ "retval", SWITCH_RESULTS },
	{ "retval-hex", SWITCH_HEX_RESULTS },
	{ "retaddr", SWITCH_CALLERS },
	{ "verbose", SWITCH_CONTEXT },
	{ "tail", SWITCH_TAILS },
	{ "nosleep-time", SWITCH_NO_SLEEP },
	{ "noirqs", SWITCH_NO_INTERRUPTS },
	{ NULL },
};

static const struct switch_name timing_switches[] = {
	{ "nosleep-time", SWITCH_NO_SLEEP },
	{ "noirqs", SWITCH_NO_INTERRUPTS },
	{ NULL },
};

static struct error *parse_tracer_option(struct tracing_options *options, const struct switch_name *table,
					 const char *text)
{
	AUTO_FREE char *name = copy_string_part(text, strcspn(text, "="));
	bool has_value = text[strlen(name)], has_limits = table != function_switches;
	AUTO_BUFFER names = { 0 };
	uint64_t value = 1;

	if (has_value && (!text_to_unsigned(text + strlen(name) + 1, 10, &value) || value > INT32_MAX))
		return error_usage("'%s' needs a whole number after the =", text);
	if (has_limits && has_value && (text_equal(name, "depth") || text_equal(name, "thresh"))) {
		*(text_equal(name, "depth") ? &options->most_depth : &options->least_microseconds) = value;
		return NULL;
	}
	for (; table->name; table++) {
		if (text_equal(name, table->name)) {
			options->switches[table->which] = value;
			options->switches[SWITCH_RESULTS] |= options->switches[SWITCH_HEX_RESULTS];
			return NULL;
		}
		buffer_printf(&names, "%s%s", names.size ? ", " : "", table->name);
	}
	return error_usage("'%s' is none of %s%s", text, buffer_string(&names),
			   has_limits ? ", depth=N, thresh=N" : "");
}

static struct error *parse_tracer_options(void *options, const struct switch_name *table, const char *value)
{
	AUTO_STRING_LIST parts = { 0 };

	string_list_split(&parts, value, ",");
	VECTOR_FOR_EACH (part, &parts)
		TRY(parse_tracer_option(options, table, *part));
	return NULL;
}

static struct error *parse_function_options(void *field, const char *value)
{
	return parse_tracer_options(field, function_switches, value);
}

static struct error *parse_graph_options(void *field, const char *value)
{
	return parse_tracer_options(field, graph_switches, value);
}

static struct error *parse_timing_options(void *field, const char *value)
{
	return parse_tracer_options(field, timing_switches, value);
}

static struct error *parse_buffer_size(void *field, const char *value)
{
	return size_parse(value, field) && *(uint64_t *)field >= 1024 ?
		       NULL :
		       error_usage("'%s' is not a size of at least 1K, with B, K, M or G", value);
}

static struct error *parse_listing(void *field, const char *value)
{
	*(const char **)field = value ?: "*";
	return NULL;
}

static bool is_no_option(const char *word)
{
	return word[0] != '-';
}

static struct error *parse_order(void *field, const char *value)
{
	static const char *const names[] = { "total", "avg", "max", "count", "name" };

	for (enum function_order order = 0; order < COUNT_OF(names); order++) {
		*(enum function_order *)field = order;
		if (text_equal(value, names[order]))
			return NULL;
	}
	return error_usage("'%s' is none of total, avg, max, count and name", value);
}

static const struct option common_options[] = {
	OPTION_LIST('p', "pid", SETTINGS, tracing.target.pids, "PIDS", "trace these running processes"),
	OPTION_LIST(0, "tid", SETTINGS, tracing.target.tids, "TIDS", "trace these running threads"),
	OPTION_FLAG('a', "all-cpus", SETTINGS, tracing.target.all_cpus,
		    "trace the whole machine (default without a command)"),
	OPTION_STRING('C', "cpu", SETTINGS, tracing.target.cpus, "CPUS",
		      "trace all on these CPUs, such as 0,2-5"),
	OPTION_REPEATED('T', "trace-funcs", SETTINGS, tracing.functions, "PATTERN", "only these functions"),
	OPTION_UNSIGNED('D', "delay", SETTINGS, tracing.delay_milliseconds, "MS",
			"start tracing this much later"),
	OPTION_CALLBACK('m', "buffer-size", SETTINGS, tracing.buffer_bytes, "SIZE",
			"of each CPU's buffer, with B, K, M or G (default: up to 16M)", parse_buffer_size),
	OPTION_FLAG('v', "verbose", SETTINGS, tracing.is_verbose, "say which parts of tracefs were used"),
	OPTION_END,
};

static const struct option choice_options[] = {
	OPTION_REPEATED('N', "notrace-funcs", SETTINGS, tracing.skipped_functions, "PATTERN",
			"not these functions"),
	OPTION_REPEATED('G', "graph-funcs", SETTINGS, tracing.roots, "PATTERN",
			"only these functions and all that they call"),
	OPTION_REPEATED('g', "nograph-funcs", SETTINGS, tracing.skipped_roots, "PATTERN",
			"not these functions, nor what they call"),
	OPTION_END,
};

static const struct option trace_options[] = {
	OPTION_STRING('t', "tracer", SETTINGS, tracer, "TRACER",
		      "function_graph (default), or function (default with -T or -N)"),
	OPTION_CALLBACK('F', "funcs", SETTINGS, listed_functions, "[PATTERN]",
			"only list the functions that can be traced", parse_listing,
			.takes_next = is_no_option),
	OPTION_CALLBACK(0, "func-opts", SETTINGS, tracing, "OPTIONS", "call-graph, irq-info",
			parse_function_options),
	OPTION_CALLBACK(
		0, "graph-opts", SETTINGS, tracing, "OPTIONS",
		"args, retval, retval-hex, retaddr, verbose, tail, nosleep-time, noirqs, depth=N, thresh=US",
		parse_graph_options),
	OPTION_FLAG(0, "inherit", SETTINGS, tracing.inherits,
		    "also the threads and processes that the target starts"),
	OPTION_END,
};

static const struct option timing_options[] = {
	OPTION_CALLBACK(0, "graph-opts", SETTINGS, tracing, "OPTIONS",
			"nosleep-time, noirqs, depth=N, thresh=US", parse_timing_options),
	OPTION_FLAG(0, "no-inherit", SETTINGS, has_no_heirs,
		    "not the threads and processes that the target starts"),
	OPTION_FLAG(0, "json", SETTINGS, is_json, "write JSON"),
	OPTION_END,
};

static const struct option latency_options[] = {
	OPTION_FLAG('n', "use-nsec", SETTINGS, buckets.counts_nanoseconds,
		    "count in nanoseconds, not microseconds"),
	OPTION_UNSIGNED(0, "bucket-range", SETTINGS, buckets.step, "N",
			"the width of each bucket (default: twice that of the last)"),
	OPTION_UNSIGNED(0, "min-latency", SETTINGS, buckets.least, "N", "where the first such bucket ends"),
	OPTION_UNSIGNED(0, "max-latency", SETTINGS, buckets.most, "N", "where the last such bucket starts"),
	OPTION_FLAG(0, "hide-empty", SETTINGS, hides_empty, "leave out the buckets without calls"),
	OPTION_REFUSED('b', "use-bpf", "brisk uses no BPF; leave it out to time the calls with ftrace"),
	OPTION_REFUSED(
		'e', "events",
		"that needs BPF; `brisk record -e FIRST,SECOND` and `brisk script --deltatime` give the times"),
	OPTION_END,
};

static const struct option profile_options[] = {
	OPTION_CALLBACK('s', "sort", SETTINGS, order, "KEY", "total (default), avg, max, count or name",
			parse_order),
	OPTION_END,
};

/* Running */

static struct error *run_tracer(const SETTINGS *settings, struct invocation *invocation,
				struct tracing_output *output)
{
	output->notes = invocation->notes;
	struct error *error = tracing_run(&settings->tracing, invocation->arguments.words, output);

	invocation->exit_status = output->exit_status;
	return error;
}

static struct error *list_functions(const char *pattern, struct invocation *invocation)
{
	AUTO_STRING_LIST lines = { 0 };
	AUTO_BUFFER text = { 0 };
	AUTO_FREE char *root = NULL;

	if (invocation->arguments.count || invocation->given.count > 1)
		return error_usage("-F only lists functions, and takes no command or other option");
	TRY(name_filter_check(pattern));
	TRY(tracefs_find(&root) ?: tracefs_read(root, "available_filter_functions", &text));
	string_list_split(&lines, buffer_string(&text), "\n");
	text.size = 0;
	VECTOR_FOR_EACH (line, &lines) {
		AUTO_FREE char *name = copy_string_part(*line, strcspn(*line, " "));

		/* The kernel lists the remains of weak functions under such names. */
		if (!text_starts_with(name, "__ftrace_invalid_address__") &&
		    name_filter_accepts(pattern, name, NULL))
			buffer_printf(&text, "%s\n", *line);
	}
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *choose_tracer(SETTINGS *settings, const struct given_options *given)
{
	struct tracing_options *options = &settings->tracing;
	const char *named = settings->tracer;
	bool needs_function =
		given_options_have(given, "func-opts") || (named && text_equal(named, "function"));
	bool needs_graph = given_options_have(given, "graph-opts") || options->roots.count ||
			   options->skipped_roots.count || (named && text_equal(named, "function_graph"));

	if (named && !text_equal(named, "function") && !text_equal(named, "function_graph"))
		return error_usage("the tracer '%s' is neither function nor function_graph", named);
	if (needs_function && needs_graph)
		return error_usage("-G, -g and --graph-opts are for the tracer function_graph, "
				   "and --func-opts is for function; choose one");
	if (needs_function || (!needs_graph && options->functions.count + options->skipped_functions.count))
		options->tracer = TRACER_FUNCTION;
	/* Walking the stack at every call of every function can stall a machine for good. */
	if (options->switches[SWITCH_STACKS] && !options->functions.count)
		return error_usage("call-graph needs -T, to choose the functions whose stacks to show");
	return NULL;
}

static struct error *run_trace(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;

	if (settings->listed_functions)
		return list_functions(settings->listed_functions, invocation);
	TRY(choose_tracer(settings, &invocation->given));
	invocation->pager_allowed = false; /* events would be lost while it waits */
	return run_tracer(settings, invocation, &(struct tracing_output){ invocation_output(invocation) });
}

static struct error *run_latency(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	CLEANUP(latency_histogram_deinit) struct latency_histogram histogram = { 0 };
	struct tracing_output output = { .add_call = latency_histogram_add, .context = &histogram };
	AUTO_BUFFER out = { 0 };

	if (!settings->tracing.functions.count)
		return error_usage("name the function with -T");
	settings->tracing.inherits = !settings->has_no_heirs;
	TRY(latency_histogram_init(&histogram, settings->buckets) ?:
								    run_tracer(settings, invocation, &output));
	if (settings->is_json)
		latency_histogram_add_json(&histogram, settings->hides_empty, output.lost_events, &out);
	else
		latency_histogram_add_text(&histogram, settings->hides_empty, &out);
	return sink_flush(invocation_output(invocation), &out);
}

static struct error *run_profile(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	CLEANUP(function_times_deinit) struct function_times times = { 0 };
	struct tracing_output output = { .add_call = function_times_add, .context = &times };
	AUTO_BUFFER out = { 0 };

	settings->tracing.inherits = !settings->has_no_heirs;
	TRY(run_tracer(settings, invocation, &output));
	function_times_finish(&times, settings->order, invocation->notes);
	if (settings->is_json)
		function_times_add_json(&times, output.lost_events, &out);
	else
		function_times_add_text(&times, &out);
	return sink_flush(invocation_output(invocation), &out);
}

#define USAGE "[OPTIONS] [[--] COMMAND [ARGUMENTS]]"

static const struct option_group trace_groups[] = {
	{ "What to trace", common_options },
	{ "More ways to choose functions", choice_options },
	{ "The trace", trace_options },
	{ 0 },
};

static const struct command trace_command = {
	.name = "trace",
	.summary = "print the kernel's calls as they happen",
	.usage = USAGE,
	.groups = trace_groups,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_trace,
};

static const struct command latency_command = {
	.name = "latency",
	.summary = "show a histogram of how long a function's calls take",
	.usage = "-T FUNCTION " USAGE,
	.groups = (const struct option_group[]){ { "What to trace", common_options },
						 { "Timing", timing_options },
						 { "The histogram", latency_options },
						 { 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_latency,
};

static const struct command profile_command = {
	.name = "profile",
	.summary = "show each function's calls, and their total, mean and longest time",
	.usage = USAGE,
	.groups = (const struct option_group[]){ { "What to trace", common_options },
						 { "More ways to choose functions", choice_options },
						 { "Timing", timing_options },
						 { "The table", profile_options },
						 { 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_profile,
};

static const struct subcommand subcommands[] = {
	{ "trace", &trace_command },
	{ "latency", &latency_command },
	{ "profile", &profile_command },
	{ NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	/* Any other word, also a part of such a name, is a command to trace. */
	for (const struct subcommand *each = subcommands; each->name && invocation->arguments.count; each++) {
		if (!text_equal(each->name, invocation->arguments.words[0]))
			continue;
		return invocation->given.count ? error_usage("put '%s' before the options", each->name) :
						 subcommand_run(subcommands, settings, invocation);
	}
	return run_trace(settings, invocation);
}

static const struct command ftrace = {
	.name = "ftrace",
	.summary = "trace and time the kernel's functions",
	.usage = "[trace] " USAGE "\nlatency -T FUNCTION " USAGE "\nprofile " USAGE,
	.groups = trace_groups,
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.run = run,
};
REGISTER_COMMAND(ftrace);
