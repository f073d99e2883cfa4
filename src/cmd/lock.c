#include <unistd.h>

#include "analysis/kernel/lock_types.h"
#include "cmd/support/trace_input.h"
#include "output/kernel/kernel_json.h"
#include "output/kernel/lock_text.h"

enum { DEFAULT_FRAMES = 8 };

#define NEEDS_BPF "that needs BPF; "

struct lock_settings {
	struct reader_settings reader;
	struct lock_options locks;
	struct lock_style style;
	const char *output, *sort_key, *fields;
	uint64_t entries;
	bool dumps_records, is_json, by_thread, by_address, by_name;
};

#define SETTINGS struct lock_settings

static const struct option common_options[] = {
	OPTION_STRING(0, "output", SETTINGS, output, "FILE",
		      "write here, or with - to standard output (default: standard error, as in perf)"),
	OPTION_FLAG(0, "json", SETTINGS, is_json, "write JSON, by default to standard output"),
	OPTION_FLAG('q', "quiet", SETTINGS, style.is_quiet, "print only the rows"),
	OPTION_FLAG('v', "verbose", SETTINGS, reader.is_verbose,
		    "say what was read; in 'contention', show each row's stack"),
	OPTION_FLAG('D', "dump-raw-trace", SETTINGS, dumps_records,
		    "show every record instead, as report -D does"),
	OPTION_STRING(0, "vmlinux", SETTINGS, reader.symbols.vmlinux, "FILE",
		      "take kernel symbols from this image"),
	OPTION_STRING(0, "kallsyms", SETTINGS, reader.symbols.kallsyms, "FILE",
		      "take kernel symbols from this copy of /proc/kallsyms"),
	OPTION_END,
};

#define COMMON_GROUPS                                                                         \
	READER_GROUP("Input", input_options, SETTINGS, reader), { "Common", common_options }, \
	{                                                                                     \
		0                                                                             \
	}

static struct error *write_text(const SETTINGS *settings, struct buffer *text, struct invocation *invocation)
{
	AUTO_SINK sink = { 0 };

	if (settings->style.is_quiet)
		while (notes_take(invocation->notes))
			;
	if (settings->output ? text_equal(settings->output, "-") : settings->is_json)
		return sink_flush(invocation_output(invocation), text);
	if (!settings->output) {
		invocation_print_notes(invocation); /* so that the rows are the last lines there */
		sink_init(&sink, STDERR_FILENO, "standard error");
		return sink_flush(&sink, text);
	}
	TRY(sink_open(&sink, settings->output, 0666));
	TRY(sink_flush(&sink, text));
	return sink_finish(&sink);
}

static struct error *count_waits(struct trace_input *input, struct locks *locks)
{
	struct error *error = trace_input_read_hits(input, &locks->reader);

	locks_finish(locks);
	return error;
}

static struct error *open_locks(struct trace_input *input, struct locks *locks, SETTINGS *settings,
				struct invocation *invocation)
{
	TRY(trace_input_open(input, &settings->reader, invocation));
	return locks_init(locks, &settings->locks, input->reader.recording, &input->catalog,
			  invocation->notes);
}

/* What the rows are sorted by is always shown. */
static struct error *choose_columns(SETTINGS *settings, const char *usual_fields, const char *usual_key,
				    struct ranking *ranking)
{
	struct ranking *columns = &settings->style.columns;

	TRY(error_prefix(ranking_parse(columns, lock_figure_names, settings->fields ?: usual_fields),
			 "--field"));
	TRY(error_prefix(ranking_parse(ranking, lock_figure_names, settings->sort_key ?: usual_key),
			 "--key"));
	for (size_t i = 0; i < ranking->count; i++)
		ranking_add(columns, ranking->keys[i]);
	settings->style.most_rows = settings->entries ?: SIZE_MAX;
	return NULL;
}

static struct error *run_table(SETTINGS *settings, struct ranking ranking,
			       void (*print)(const struct locks *, const struct lock_style *,
					     struct buffer *),
			       struct invocation *invocation)
{
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(locks_deinit) struct locks locks = { 0 };
	AUTO_BUFFER text = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	TRY(open_locks(&input, &locks, settings, invocation));

	struct error *error = count_waits(&input, &locks);

	locks_keep_acquired(&locks);
	locks_sort(&locks, ranking);
	if (settings->is_json) {
		struct json json = kernel_json_begin(&text);

		locks_add_json(&locks, &settings->style.columns, settings->style.most_rows, &json);
		kernel_json_end(&json);
	} else {
		print(&locks, &settings->style, &text);
	}
	return error_first(error, write_text(settings, &text, invocation));
}

static struct error *run_report(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	struct ranking ranking = { 0 };

	if (settings->by_thread && settings->by_name)
		return error_usage("-c merges locks, and -t shows threads; choose one");
	settings->locks.takes_lockdep = true;
	settings->locks.grouping = settings->by_thread ? LOCKS_BY_THREAD :
				   settings->by_name   ? LOCKS_BY_NAME :
							 LOCKS_BY_ADDRESS;
	TRY(choose_columns(settings, "acquired,contended,avg_wait,wait_total,wait_max,wait_min", "acquired",
			   &ranking));
	return run_table(settings, ranking, lock_report_print, invocation);
}

static const struct option table_options[] = {
	OPTION_STRING('k', "key", SETTINGS, sort_key, "FIELDS",
		      "sort by these (default: acquired in a report, otherwise wait_total)"),
	OPTION_STRING('F', "field", SETTINGS, fields, "FIELDS",
		      "show these: acquired, contended, avg_wait, wait_total, wait_max, wait_min"),
	OPTION_UNSIGNED('E', "entries", SETTINGS, entries, "N", "show only the first N rows"),
	OPTION_FLAG('t', "threads", SETTINGS, by_thread, "one row for each thread"),
	OPTION_INTEGER(0, "max-stack", SETTINGS, locks.sites.most_frames, "N",
		       "look at the N innermost frames (default: 8)"),
	OPTION_INTEGER(0, "stack-skip", SETTINGS, locks.sites.skipped_frames, "N",
		       "look for the caller only beyond N frames (default: 0)"),
	OPTION_END,
};

static const struct option report_options[] = {
	OPTION_FLAG('c', "combine-locks", SETTINGS, by_name, "merge the locks that have the same name"),
	OPTION_END,
};

static const struct command report_command = {
	.name = "report",
	.summary = "show how often each lock was acquired, and the waits for it",
	.groups = (const struct option_group[]){ { "Table", table_options },
						 { "Report", report_options },
						 COMMON_GROUPS },
	.run = run_report,
};

static struct error *run_contention(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	const char *separator = settings->style.separator;
	struct ranking ranking = { 0 };

	if (settings->by_thread && settings->by_address)
		return error_usage("-t shows threads, and -l locks; choose one");
	if (separator && settings->is_json)
		return error_usage("-x and --json are two formats; choose one");
	if (separator && (!*separator || strpbrk(separator, ":+.")))
		return error_usage(
			"-x needs a separator without ':', '+' and '.', which types and callers have");
	settings->locks.grouping = settings->by_thread	? LOCKS_BY_THREAD :
				   settings->by_address ? LOCKS_BY_ADDRESS :
							  LOCKS_BY_SITE;
	settings->style.shows_stacks = settings->reader.is_verbose;
	TRY(choose_columns(settings, "contended,wait_total,wait_max,avg_wait", "wait_total", &ranking));
	return run_table(settings, ranking, lock_contention_print, invocation);
}

static struct error *parse_types(void *field, const char *value)
{
	AUTO_STRING_LIST names = { 0 };

	string_list_split(&names, value, ", ");
	VECTOR_FOR_EACH (name, &names)
		TRY(lock_types_add(field, *name));
	return names.count ? NULL : error_usage("the list is empty");
}

static const struct option contention_options[] = {
	OPTION_FLAG('l', "lock-addr", SETTINGS, by_address, "one row for each lock"),
	OPTION_STRING('x', "field-separator", SETTINGS, style.separator, "TEXT",
		      "print plain numbers, with this between the columns"),
	OPTION_CALLBACK('Y', "type-filter", SETTINGS, locks.types, "TYPES",
			"only locks of these types, such as spinlock, mutex or rwsem:W", parse_types),
	OPTION_LIST('L', "lock-filter", SETTINGS, locks.locks, "LOCKS",
		    "only locks with these names or addresses"),
	OPTION_LIST('S', "callstack-filter", SETTINGS, locks.sites.functions, "TEXTS",
		    "only waits under a function whose name holds one of these"),
	OPTION_CALLBACK('C', "cpu", SETTINGS, locks.cpus, "CPUS", "only waits that began on these CPUs",
			reader_parse_numbers),
	OPTION_CALLBACK('p', "pid", SETTINGS, reader.filter.pids, "PIDS", "only these processes",
			reader_parse_numbers),
	OPTION_CALLBACK(0, "tid", SETTINGS, reader.filter.tids, "TIDS", "only these threads",
			reader_parse_numbers),
	OPTION_REFUSED('b', "use-bpf", "run 'brisk lock record' first, which needs no BPF"),
	OPTION_REFUSED('a', "all-cpus", NEEDS_BPF "give -a to 'brisk lock record'"),
	OPTION_REFUSED('o', "lock-owner",
		       NEEDS_BPF "'brisk waits' shows who held the locks that a program waited for"),
	OPTION_REFUSED(0, "lock-cgroup", NEEDS_BPF "record one cgroup with 'brisk lock record -a -G NAME'"),
	OPTION_REFUSED('G', "cgroup-filter", NEEDS_BPF "give -a and -G to 'brisk lock record'"),
	OPTION_REFUSED('M', "map-nr-entries",
		       "it sizes a BPF map; leave it out, as brisk's tables grow by themselves"),
	OPTION_REFUSED('J', "inject-delay", NEEDS_BPF "use perf for it, as brisk only watches"),
	OPTION_END,
};

static const struct command contention_command = {
	.name = "contention",
	.summary = "show which code, threads or locks have the longest waits",
	.groups = (const struct option_group[]){ { "Table", table_options },
						 { "Contention", contention_options },
						 COMMON_GROUPS },
	.run = run_contention,
};

static struct error *run_info(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(locks_deinit) struct locks locks = { 0 };
	AUTO_BUFFER text = { 0 };
	bool wants_both = settings->by_thread == settings->by_address;

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	settings->locks.takes_lockdep = settings->locks.lists_threads = true;
	settings->locks.grouping = LOCKS_BY_ADDRESS;
	TRY(open_locks(&input, &locks, settings, invocation));

	struct error *error = trace_input_read_hits(&input, &locks.reader);
	struct lock_list list = { wants_both || settings->by_thread, wants_both || settings->by_address };

	locks_sort_by_name(&locks);
	if (settings->is_json) {
		struct json json = kernel_json_begin(&text);

		lock_list_add_json(&locks, list, &json);
		kernel_json_end(&json);
	} else {
		lock_list_print(&locks, list, &text);
	}
	return error_first(error, write_text(settings, &text, invocation));
}

static const struct option info_options[] = {
	OPTION_FLAG('t', "threads", SETTINGS, by_thread, "only the threads"),
	OPTION_FLAG('m', "map", SETTINGS, by_address, "only the locks"),
	OPTION_END,
};

static const struct command info_command = {
	.name = "info",
	.summary = "list the threads and the locks",
	.groups = (const struct option_group[]){ { "Lists", info_options }, COMMON_GROUPS },
	.run = run_info,
};

static struct error *run_record(void *context, struct invocation *invocation)
{
	static const struct wanted_tracepoint contention[] = {
		{ "lock:contention_begin" },
		{ "lock:contention_end" },
		{ NULL },
	};
	static const struct wanted_tracepoint lockdep[] = {
		{ "lock:lock_acquire", .required_option = "Linux 5.19, or CONFIG_LOCKDEP" },
		{ "lock:lock_acquired", .required_option = "CONFIG_LOCK_STAT" },
		{ "lock:lock_contended" },
		{ "lock:lock_release" },
		{ NULL },
	};
	SETTINGS *settings = context;
	AUTO_STRING_LIST words = { 0 };

	TRY(words_add_tracepoints(&words, contention));

	bool has_contention = words.count;

	if (!has_contention)
		TRY(words_add_tracepoints(&words, lockdep));
	words_add_option(&words, "--output", settings->output);
	if (settings->style.is_quiet)
		string_list_add(&words, "--quiet");
	return record_tracepoints(has_contention ? "--call-graph fp,8" : "", &words,
				  settings->reader.is_verbose, invocation);
}

static struct error *run_script(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;

	if (settings->output || settings->is_json)
		return error_usage("--output and --json are for the tables, and do not go with 'script'");
	return show_tracepoints(&settings->reader, settings->dumps_records, invocation);
}

static const struct subcommand subcommands[] = {
	{ "record", .run = run_record },       { "report", &report_command },
	{ "script", .run = run_script },       { "info", &info_command },
	{ "contention", &contention_command }, { NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static void set_defaults(void *context, UNUSED const struct config *config)
{
	SETTINGS *settings = context;

	reader_settings_init(&settings->reader);
	settings->locks.sites.most_frames = DEFAULT_FRAMES;
}

static void deinit(void *context)
{
	SETTINGS *settings = context;

	number_ranges_deinit(&settings->locks.cpus);
	reader_settings_deinit(&settings->reader);
}

static const struct command lock_command = {
	.name = "lock",
	.summary = "record and analyse waits for the kernel's locks",
	.usage = "record [RECORD OPTIONS] [COMMAND...]\n[-i FILE] contention|report|info|script [OPTIONS]",
	.description = "  record       record the waits of a command, or with -a of all CPUs\n"
		       "  contention   which code, threads or locks have the longest waits\n"
		       "  report       how often each lock was acquired, and the waits for it\n"
		       "  info         the threads and the locks\n"
		       "  script       the events themselves",
	.groups = (const struct option_group[]){ COMMON_GROUPS },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};

REGISTER_COMMAND(lock_command);
