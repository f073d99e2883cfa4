#include <unistd.h>

#include "cmd/stat/settings.h"
#include "cmd/support/guest_options.h"
#include "cmd/support/subcommand.h"

#define SETTINGS struct stat_settings

/* -G without events before it serves whichever are counted in the end. */
static struct error *take_cgroups(void *field, const char *value)
{
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, counted);

	if (settings->counted.events.count || strchr(value, ',') || !*value)
		return events_assign_cgroups(&settings->counted, value);
	string_list_add(&settings->each_cgroup, value);
	return NULL;
}

static struct error *take_level(void *field, const char *value)
{
	struct metric_options *metrics = field;
	uint64_t level;

	if (!text_to_unsigned(value, 10, &level) || level > TOPDOWN_MOST_LEVELS)
		return error_usage("'%s' is not a level from 0 to %d", value, TOPDOWN_MOST_LEVELS);
	metrics->is_topdown = true;
	metrics->topdown_levels = (int)level;
	return NULL;
}

static struct error *take_metric_only(void *field, const char *value)
{
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, layout);

	settings->layout.metrics_only = !value || !text_equal(value, OPTION_NEGATED);
	settings->has_chosen_rows = true;
	return NULL;
}

static struct error *add_transaction_metrics(void *names, UNUSED const char *value)
{
	string_list_add(names, "transaction");
	return NULL;
}

#define GROUPING_OPTION(function, grouping_)                                 \
	static struct error *function(void *field, UNUSED const char *value) \
	{                                                                    \
		SETTINGS *settings = CONTAINER_OF(field, SETTINGS, table);   \
		settings->table.style.grouping = grouping_;                  \
		settings->has_grouping = true;                               \
		return NULL;                                                 \
	}

GROUPING_OPTION(by_cpu, COUNTS_BY_CPU)
GROUPING_OPTION(by_core, COUNTS_BY_CORE)
GROUPING_OPTION(by_die, COUNTS_BY_DIE)
GROUPING_OPTION(by_socket, COUNTS_BY_SOCKET)
GROUPING_OPTION(by_node, COUNTS_BY_NODE)
GROUPING_OPTION(by_thread, COUNTS_BY_THREAD)
GROUPING_OPTION(by_cluster, COUNTS_BY_CLUSTER)

static struct error *by_cache(void *field, const char *value)
{
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, table);
	uint64_t level = 0;

	if (value && ((*value != 'L' && *value != 'l') || !text_to_unsigned(value + 1, 10, &level) ||
		      !level || level > MOST_CACHE_LEVELS))
		return error_usage("'%s' is not a level of cache from L1 to L%d", value, MOST_CACHE_LEVELS);
	settings->table.style.grouping = COUNTS_BY_CACHE;
	settings->table.style.cache_level = (unsigned)level;
	settings->has_grouping = true;
	return NULL;
}

static const struct option event_options[] = {
	OPTION_CALLBACK('e', "event", SETTINGS, counted.events, "EVENTS", "count these; see 'brisk list'",
			event_list_option),
	OPTION_CALLBACK(0, "pfm-events", SETTINGS, counted.events, "EVENTS", NULL, event_list_option),
	OPTION_CALLBACK(0, "filter", SETTINGS, counted.events, "FILTER",
			"count the tracepoints of the last -e only if this holds", event_list_filter_option),
	OPTION_COUNTER('d', "detailed", SETTINGS, detail, "add cache events; up to three times"),
	OPTION_FLAG('n', "null", SETTINGS, null_run, "count nothing, and only take the time"),
	SIDE_OPTION(SETTINGS, counting.counters.side, "count on the host, in its virtual machines or both"),
	OPTION_FLAG(0, "all-user", SETTINGS, counting.counters.all_user, "count in user space only"),
	OPTION_FLAG(0, "all-kernel", SETTINGS, counting.counters.all_kernel, "count in the kernel only"),
	OPTION_FLAG(0, "metric-no-group", SETTINGS, metrics.no_group,
		    "do not count a metric's events as a group"),
	OPTION_FLAG(0, "metric-no-merge", SETTINGS, metrics.no_merge, "do not share events between metrics"),
	OPTION_REFUSED('g', "group", "write the group as -e '{A,B}'"),
	OPTION_CALLBACK('T', "transaction", SETTINGS, metrics.names, NULL, "the same as -M transaction",
			add_transaction_metrics),
	OPTION_ALREADY_SO(0, "metric-no-threshold", NULL),
	OPTION_TUNING(0, "affinity", NULL),
	OPTION_REFUSED(0, "record-tpebs",
		       "sample the event with 'brisk record -W', and read 'script -F +retire_lat'"),
	OPTION_REFUSED(0, "tpebs-mode",
		       "sample the event with 'brisk record -W', and read 'script -F +retire_lat'"),
	OPTION_REFUSED(0, "smi-cost", "use -M smi with the imported tables"),
	OPTION_REFUSED(0, "iostat", "count the uncore_iio events with -e"),
	OPTION_STRING(0, "cputype", SETTINGS, chosen_pmu, "KIND",
		      "count only on this kind of core, such as core or atom"),
	OPTION_STRING(0, "pmu-filter", SETTINGS, chosen_pmu, "PMU",
		      "of an event that several PMUs have, count only this one's"),
	OPTION_REFUSED('b', "bpf-prog", "brisk loads no BPF programs"),
	OPTION_REFUSED(0, "bpf-counters", "brisk loads no BPF programs"),
	OPTION_REFUSED(0, "bpf-attr-map", "brisk loads no BPF programs"),
	OPTION_END,
};

static const struct option target_options[] = {
	OPTION_FLAG('a', "all-cpus", SETTINGS, counting.target.all_cpus, "count everything on every CPU"),
	OPTION_STRING('C', "cpu", SETTINGS, counting.target.cpus, "CPUS",
		      "count everything on these CPUs, such as 0,2-5"),
	OPTION_LIST('p', "pid", SETTINGS, counting.target.pids, "PIDS", "count these running processes"),
	OPTION_LIST('t', "tid", SETTINGS, counting.target.tids, "TIDS", "count these running threads"),
	OPTION_CALLBACK('G', "cgroup", SETTINGS, counted, "NAMES",
			"limit the preceding events to cgroups, one for each or one for all", take_cgroups),
	OPTION_LIST(0, "for-each-cgroup", SETTINGS, each_cgroup, "PATTERNS",
		    "count all events in each of these cgroups"),
	OPTION_FLAG('i', "no-inherit", SETTINGS, counting.counters.no_inherit,
		    "leave out children and new threads"),
	OPTION_END,
};

static const struct option time_options[] = {
	OPTION_INTEGER('r', "repeat", SETTINGS, repeats, "N",
		       "run N times and print means; 0 prints each run, for ever"),
	OPTION_FLAG(0, "table", SETTINGS, lists_runs, "with -r, list the time of each run"),
	OPTION_UNSIGNED('I', "interval-print", SETTINGS, counting.interval_milliseconds, "MS",
			"print what was counted every MS milliseconds"),
	OPTION_UNSIGNED(0, "interval-count", SETTINGS, counting.most_intervals, "N",
			"stop after N intervals"),
	OPTION_FLAG(0, "interval-clear", SETTINGS, layout.clears_screen,
		    "clear the screen before each interval"),
	OPTION_UNSIGNED(0, "timeout", SETTINGS, counting.timeout_milliseconds, "MS",
			"stop after MS milliseconds"),
	OPTION_INTEGER('D', "delay", SETTINGS, counting.delay_milliseconds, "MS",
		       "start counting after MS milliseconds; -1 waits for --control"),
	OPTION_STRING(0, "control", SETTINGS, control, "CHANNEL",
		      "obey enable, disable and stop from fd:N[,ACK] or fifo:PATH[,ACK]"),
	OPTION_STRING(0, "pre", SETTINGS, before, "COMMAND", "run this shell command before each run"),
	OPTION_STRING(0, "post", SETTINGS, after, "COMMAND", "run this shell command after each run"),
	OPTION_FLAG('S', "sync", SETTINGS, syncs, "write cached data to disk before each run"),
	OPTION_END,
};

static const struct option table_options[] = {
	OPTION_LIST('M', "metrics", SETTINGS, metrics.names, "NAMES",
		    "work out these metrics or groups; see 'brisk list metricgroup'"),
	OPTION_FLAG(0, "topdown", SETTINGS, metrics.is_topdown,
		    "say where the processor's time goes, and what bounds the work"),
	OPTION_CALLBACK(0, "td-level", SETTINGS, metrics, "N",
			"the same down to level N, or with 0 to the deepest", take_level),
	OPTION_CALLBACK(0, "metric-only", SETTINGS, layout, NULL, "print a row of metrics, without counts",
			take_metric_only, .negatable = true),
	OPTION_CALLBACK('A', "no-aggr", SETTINGS, table, NULL, "a row for each CPU", by_cpu),
	OPTION_CALLBACK(0, "per-core", SETTINGS, table, NULL, "a row for each core", by_core),
	OPTION_CALLBACK(0, "per-cluster", SETTINGS, table, NULL, "a row for each cluster of cores",
			by_cluster),
	OPTION_CALLBACK(0, "per-cache", SETTINGS, table, "[LEVEL]",
			"a row for each cache of the last level, or of one such as L2", by_cache),
	OPTION_CALLBACK(0, "per-die", SETTINGS, table, NULL, "a row for each die", by_die),
	OPTION_CALLBACK(0, "per-socket", SETTINGS, table, NULL, "a row for each socket", by_socket),
	OPTION_CALLBACK(0, "per-node", SETTINGS, table, NULL, "a row for each NUMA node", by_node),
	OPTION_CALLBACK(0, "per-thread", SETTINGS, table, NULL, "a row for each thread of -p, -t or -a",
			by_thread),
	OPTION_FLAG(0, "no-merge", SETTINGS, table.keeps_pmus_apart,
		    "a row for each instance of an uncore PMU"),
	OPTION_FLAG(0, "hybrid-merge", SETTINGS, table.merges_hybrid, "one row for all kinds of core"),
	OPTION_FLAG(0, "scale", SETTINGS, table.style.scales, "scale multiplexed counts up (the default)"),
	OPTION_FLAG(0, "summary", SETTINGS, adds_summary, "print the totals after the intervals"),
	OPTION_FLAG(0, "no-csv-summary", SETTINGS, omits_summary_mark,
		    "with -x, do not start those with 'summary'"),
	OPTION_STRING('x', "field-separator", SETTINGS, layout.separator, "TEXT",
		      "print values separated by TEXT"),
	OPTION_FLAG('j', "json-output", SETTINGS, layout.is_json, "print a JSON object on each line"),
	OPTION_FLAG('B', "big-num", SETTINGS, layout.groups_digits,
		    "group digits as the locale does (the default)"),
	OPTION_STRING('o', "output", SETTINGS, output_path, "FILE", "print to FILE, not to standard error"),
	OPTION_FLAG(0, "append", SETTINGS, appends, "add to that file"),
	OPTION_INTEGER(0, "log-fd", SETTINGS, output_descriptor, "N", "print to this descriptor"),
	OPTION_FLAG(0, "quiet", SETTINGS, quiet, "print no table"),
	OPTION_COUNTER('v', "verbose", SETTINGS, verbosity, "say why an event is not supported"),
	OPTION_FLAG(0, "percore-show-thread", SETTINGS, table.repeats_core_sums,
		    "with -A, show the sum of a percore event for each CPU of the core"),
	OPTION_END,
};

static const struct option record_options[] = {
	OPTION_STRING('o', "output", SETTINGS, recording_path, "FILE",
		      "store the counts here; perf.data by default, or standard output if that is a pipe"),
	OPTION_REFUSED('v', "verbose", "it says why an event cannot be opened, and a report opens none"),
	OPTION_END,
};

/* Plain `stat` has all but the first. */
static const struct option_group record_groups[] = {
	{ "Recording", record_options }, { "Events", event_options },	 { "What to count", target_options },
	{ "When", time_options },	 { "The table", table_options }, { 0 },
};

static struct error *run_record(void *settings, struct invocation *invocation)
{
	((SETTINGS *)settings)->records = true;
	return stat_count(settings, invocation);
}

static const struct command record = {
	.name = "record",
	.summary = "count events, and also store the counts",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENT...]]",
	.groups = record_groups,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_record,
};

static struct error *run_report(void *settings, struct invocation *invocation)
{
	return stat_report(settings, invocation);
}

static const struct option report_options[] = {
	OPTION_STRING('i', "input", SETTINGS, recording_path, "FILE",
		      "read this; perf.data by default, or standard input if that is a pipe"),
	OPTION_END,
};

static const struct command report = {
	.name = "report",
	.summary = "print stored counts",
	.usage = "[OPTIONS]",
	.groups = (const struct option_group[]){ { "Input", report_options },
						 { "The table", table_options },
						 { 0 } },
	.run = run_report,
};

static const struct subcommand subcommands[] = { { "record", &record }, { "report", &report }, { NULL } };

static struct error *run(void *settings, struct invocation *invocation)
{
	if (invocation->arguments.count && subcommand_find(subcommands, invocation->arguments.words[0]))
		return subcommand_run(subcommands, settings, invocation);
	return stat_count(settings, invocation);
}

static void set_defaults(void *memory, const struct config *config)
{
	SETTINGS *settings = memory;

	settings->repeats = 1;
	settings->metrics.topdown_levels = 1;
	settings->output_descriptor = STDERR_FILENO;
	settings->table.style = (struct count_style){ .grouping = COUNTS_IN_TOTAL, .scales = true };
	settings->layout.groups_digits = config_flag(config, "stat.big-num", true);
	settings->omits_summary_mark = config_flag(config, "stat.no-csv-summary", false);
}

static void deinit(void *settings)
{
	events_in_cgroups_deinit(&((SETTINGS *)settings)->counted);
}

static const struct command stat = {
	.name = "stat",
	.summary = "count events while a command runs",
	.usage =
		"[OPTIONS] [--] [COMMAND [ARGUMENT...]]\nrecord [OPTIONS] [--] [COMMAND [ARGUMENT...]]\nreport [OPTIONS]",
	.description =
		"Without a command, counting lasts until Ctrl-C or until the processes of -p end.\nThe table goes to standard error.",
	.groups = record_groups + 1,
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(stat);
