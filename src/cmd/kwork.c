#include "analysis/sched/stacks.h"
#include "cmd/support/trace_input.h"
#include "output/kernel/kernel_json.h"
#include "output/kernel/work_text.h"

enum { DEFAULT_FRAMES = 5, DISPATCHING_FRAMES = 2, ALL_FAMILIES = (1 << WORK_FAMILY_COUNT) - 1 };

struct kwork_settings {
	struct reader_settings reader;
	struct work_options work;
	const char *sort_keys;
	uint64_t frames;
	bool dumps_records, is_json, with_summary;
};

#define SETTINGS struct kwork_settings

static struct error *parse_families(void *field, const char *value)
{
	struct figure_name names[WORK_FAMILY_COUNT + 1] = { 0 };
	struct ranking named = { 0 };

	for (size_t i = 0; i < WORK_FAMILY_COUNT; i++)
		names[i] = (struct figure_name){ work_families[i].name, (uint8_t)i };
	TRY(ranking_parse(&named, names, value));
	*(unsigned *)field = 0;
	for (size_t i = 0; i < named.count; i++)
		*(unsigned *)field |= 1U << named.keys[i];
	return NULL;
}

static const struct option common_options[] = {
	OPTION_CALLBACK('k', "kwork", SETTINGS, work.families, "KINDS",
			"only these kinds of work: irq, softirq, workqueue, sched (default: all)",
			parse_families),
	OPTION_FLAG('v', "verbose", SETTINGS, reader.is_verbose, "say what was read"),
	OPTION_FLAG('D', "dump-raw-trace", SETTINGS, dumps_records,
		    "show every record instead, as report -D does"),
	OPTION_END,
};

static const struct option table_options[] = {
	OPTION_CALLBACK('C', "cpu", SETTINGS, work.cpus, "CPUS", "only work that began on these CPUs",
			reader_parse_numbers),
	OPTION_STRING('n', "name", SETTINGS, work.name, "NAME",
		      "only what has this name, such as RCU or eth0"),
	OPTION_STRING(0, "time", SETTINGS, reader.times, "START,STOP", "only this time, in seconds"),
	OPTION_FLAG(0, "json", SETTINGS, is_json, "write JSON"),
	OPTION_REFUSED('b', "use-bpf", "run 'brisk kwork record' first, which needs no BPF"),
	OPTION_END,
};

#define COMMON_GROUPS                                                                         \
	{ "Common", common_options }, READER_GROUP("Input", input_options, SETTINGS, reader), \
	{                                                                                     \
		0                                                                             \
	}
#define SYMBOL_GROUP READER_GROUP("Symbols", symbol_lookup_options, SETTINGS, reader)

/* The common -k comes before that of the symbols, except in timehist, where perf means --vmlinux by it. */
#define TABLE_GROUPS                                                                  \
	{ "Table", table_options }, { "Common", common_options },                     \
		READER_GROUP("Input", input_options, SETTINGS, reader), SYMBOL_GROUP, \
	{                                                                             \
		0                                                                     \
	}

static struct error *read_ranking(const SETTINGS *settings, const struct figure_name *names,
				  struct ranking *ranking)
{
	return settings->sort_keys ?
		       error_prefix(ranking_parse(ranking, names, settings->sort_keys), "--sort") :
		       NULL;
}

static uint64_t count_records(const struct trace_input *input)
{
	uint64_t count = 0;

	for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
		count += replay_totals(input->reader.replay)->records[type];
	return count;
}

static struct error *run_report(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(works_deinit) struct works works = { 0 };
	struct ranking ranking = { 0 };
	AUTO_BUFFER text = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	TRY(read_ranking(settings, settings->work.measures_delays ? work_delay_names : work_runtime_names,
			 &ranking));
	TRY(trace_input_open(&input, &settings->reader, invocation));
	TRY(works_init(&works, &settings->work, input.reader.recording, &input.catalog, invocation->notes));

	struct error *error = trace_input_read_hits(&input, &works.reader);

	works_finish(&works, ranking);
	if (settings->is_json) {
		struct json json = kernel_json_begin(&text);

		works_add_json(&works, &json);
		kernel_json_end(&json);
	} else if (input.reader.replay) {
		works_print(&works, settings->with_summary, count_records(&input), &text);
	}
	return error_first(error, sink_flush(invocation_output(invocation), &text));
}

static const struct option report_options[] = {
	OPTION_STRING('s', "sort", SETTINGS, sort_keys, "KEYS",
		      "sort by runtime, max or count, largest first (default: that order)"),
	OPTION_FLAG('S', "with-summary", SETTINGS, with_summary, "print the totals too"),
	OPTION_END,
};

static const struct command report_command = {
	.name = "report",
	.summary = "show how long each piece of work ran",
	.groups = (const struct option_group[]){ { "Report", report_options }, TABLE_GROUPS },
	.run = run_report,
};

static struct error *run_latency(void *context, struct invocation *invocation)
{
	((SETTINGS *)context)->work.measures_delays = true;
	return run_report(context, invocation);
}

static const struct option latency_options[] = {
	OPTION_STRING('s', "sort", SETTINGS, sort_keys, "KEYS",
		      "sort by avg, max or count, largest first (default: that order)"),
	OPTION_END,
};

static const struct command latency_command = {
	.name = "latency",
	.summary = "show how long each piece of work waited to run",
	.groups = (const struct option_group[]){ { "Latency", latency_options }, TABLE_GROUPS },
	.run = run_latency,
};

struct run_list {
	struct works works;
	struct sink *sink;
	struct buffer text;
	struct json json;
};

static void run_list_deinit(struct run_list *list)
{
	works_deinit(&list->works);
	buffer_deinit(&list->text);
}

static void list_run(void *context, const struct work_run *run)
{
	struct run_list *list = context;

	if (list->json.out)
		work_run_add_json(run, &list->json);
	else
		work_run_print(run, &list->text);
}

static struct error *write_runs(void *context)
{
	struct run_list *list = CONTAINER_OF(context, struct run_list, works);

	return sink_flush_if_full(list->sink, &list->text);
}

static struct error *run_timehist(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(run_list_deinit) struct run_list list = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	settings->work.lists_runs = true;
	settings->reader.stacks.most_frames =
		(uint32_t)MINIMUM(settings->frames, UINT16_MAX) + DISPATCHING_FRAMES;
	TRY(trace_input_open(&input, &settings->reader, invocation));
	if (settings->work.wants_stacks && !sched_has_stacks(input.reader.recording))
		notes_add(invocation->notes, "%s has no call stacks; record with -g", input.reader.name);
	TRY(works_init(&list.works, &settings->work, input.reader.recording, &input.catalog,
		       invocation->notes));
	list.works.listener = list_run;
	list.works.listener_context = &list;
	list.works.reader.end_batch = write_runs;
	list.sink = invocation_output(invocation);
	if (settings->is_json) {
		list.json = kernel_json_begin(&list.text);
		json_open(&list.json, "runs", '[');
	} else {
		work_runs_begin(&list.text);
	}

	struct error *error = trace_input_read_hits(&input, &list.works.reader);

	if (settings->is_json) {
		json_close(&list.json, ']');
		kernel_json_end(&list.json);
	}
	return error_first(error, sink_flush(list.sink, &list.text));
}

static const struct option timehist_options[] = {
	OPTION_FLAG('g', "call-graph", SETTINGS, work.wants_stacks, "show the call stack at each entry"),
	OPTION_UNSIGNED(0, "max-stack", SETTINGS, frames, "N", "show about N frames (default: 5)"),
	OPTION_END,
};

static const struct command timehist_command = {
	.name = "timehist",
	.summary = "show each run of each piece of work, with the delay before it",
	.groups = (const struct option_group[]){ { "History", timehist_options },
						 { "Table", table_options },
						 SYMBOL_GROUP,
						 COMMON_GROUPS },
	.run = run_timehist,
};

static struct error *run_top(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(usage_deinit) struct usage usage = { 0 };
	struct ranking ranking = { 0 };
	AUTO_BUFFER text = { 0 };

	if (settings->dumps_records)
		return dump_records(&settings->reader, invocation);
	TRY(read_ranking(settings, usage_figure_names, &ranking));
	TRY(trace_input_open(&input, &settings->reader, invocation));
	TRY(usage_init(&usage, &settings->work, input.reader.recording, &input.catalog));

	struct error *error = trace_input_read_hits(&input, &usage.reader);

	usage_finish(&usage, ranking);
	if (settings->is_json) {
		struct json json = kernel_json_begin(&text);

		usage_add_json(&usage, &json);
		kernel_json_end(&json);
	} else {
		usage_print(&usage, &text);
	}
	return error_first(error, sink_flush(invocation_output(invocation), &text));
}

static const struct option top_options[] = {
	OPTION_STRING('s', "sort", SETTINGS, sort_keys, "KEYS",
		      "sort by rate, runtime or tid (default: rate)"),
	OPTION_END,
};

static const struct command top_command = {
	.name = "top",
	.summary = "show how tasks and interrupts shared the CPUs",
	.groups = (const struct option_group[]){ { "Top", top_options },
						 { "Table", table_options },
						 COMMON_GROUPS },
	.run = run_top,
};

static struct error *run_record(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_STRING_LIST words = { 0 };

	for (size_t i = 0; i < WORK_FAMILY_COUNT; i++) {
		for (const struct hit_rule *rule = work_families[i].rules;
		     rule->name && settings->work.families >> i & 1; rule++) {
			AUTO_FREE char *name = format_string("%s:%s", rule->system, rule->name);
			struct wanted_tracepoint wanted[2] = { { name, .required_option =
									       "CONFIG_EVENT_TRACING" } };

			TRY(words_add_tracepoints(&words, wanted));
		}
	}
	return record_tracepoints("-a", &words, settings->reader.is_verbose, invocation);
}

static const struct subcommand subcommands[] = {
	{ "record", .run = run_record },   { "report", &report_command }, { "latency", &latency_command },
	{ "timehist", &timehist_command }, { "top", &top_command },	  { NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static void set_defaults(void *context, UNUSED const struct config *config)
{
	SETTINGS *settings = context;

	reader_settings_init(&settings->reader);
	settings->work.families = ALL_FAMILIES;
	settings->frames = DEFAULT_FRAMES;
}

static void deinit(void *context)
{
	SETTINGS *settings = context;

	number_ranges_deinit(&settings->work.cpus);
	reader_settings_deinit(&settings->reader);
}

static const struct command kwork_command = {
	.name = "kwork",
	.summary = "record and analyse interrupts and the kernel's work queues",
	.usage =
		"[-k KINDS] record [RECORD OPTIONS] [COMMAND...]\n[-k KINDS] report|latency|timehist|top [OPTIONS]",
	.description = "  record     record the kernel's work on all CPUs\n"
		       "  report     how long each piece of work ran\n"
		       "  latency    how long each waited to run\n"
		       "  timehist   each run, with the delay before it\n"
		       "  top        how tasks and interrupts shared the CPUs",
	.groups = (const struct option_group[]){ COMMON_GROUPS },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};

REGISTER_COMMAND(kwork_command);
