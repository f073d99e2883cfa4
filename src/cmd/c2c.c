#include "capture/refusal.h"
#include "cmd/support/memory_recording.h"
#include "cmd/support/subcommand.h"
#include "output/c2c/report.h"

struct c2c_settings {
	struct reader_settings reader;
	struct record_settings record;
	struct memory_event_settings events;
	struct sharing_options sharing;
	struct sharing_style style;
	struct listing_options listing;
	int node_detail;
	bool is_json, shows_instructions;
};

#define SETTINGS struct c2c_settings

/* Recording */

static const struct option_group plain_record_groups[] = { RECORD_GROUPS(SETTINGS, record), { 0 } };

static struct error *run_record(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	struct arguments *arguments = &invocation->arguments;

	/* After "--" come more options, whose letters mean what they do in `record`. */
	if (arguments->count && arguments->words[0][0] == '-')
		TRY(options_parse(plain_record_groups, OPTIONS_FIRST, settings, arguments,
				  &invocation->given));
	if (invocation->given.question)
		return error_usage("ask that before the --");
	settings->record.verbosity += settings->reader.is_verbose;
	return record_accesses(&settings->events, &settings->record, invocation);
}

static const struct option record_options[] = {
	MEMORY_EVENT_OPTIONS(SETTINGS, events, 'l'),
	OPTION_FLAG('k', "all-kernel", SETTINGS, record.options.all_kernel, "measure the kernel only"),
	OPTION_FLAG('u', "all-user", SETTINGS, record.options.all_user, "measure user space only"),
	OPTION_END,
};

static const struct command record_command = {
	.name = "record",
	.summary = "sample loads and stores with their addresses, CPUs and sources",
	.usage = "[OPTIONS] [--] COMMAND [ARGUMENTS]\n[OPTIONS] -- [RECORD OPTIONS] COMMAND [ARGUMENTS]",
	.groups = (const struct option_group[]){ { "Memory events", record_options },
						 RECORD_GROUPS(SETTINGS, record),
						 { 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_record,
};

/* Reporting */

struct named_bits {
	const char *name;
	uint32_t bits;
};

static uint32_t find_bits(const struct named_bits *table, const char *name)
{
	while (table->name && !text_equal(table->name, name))
		table++;
	return table->bits;
}

static struct error *parse_ranking(void *field, const char *value)
{
	static const struct named_bits rankings[] = { { "tot", TRAITS_HITM },
						      { "lcl", TRAIT(LOCAL_HITM) },
						      { "rmt", TRAIT(REMOTE_HITM) },
						      { "peer", TRAITS_PEER },
						      { NULL } };

	*(uint32_t *)field = find_bits(rankings, value);
	return *(uint32_t *)field ? NULL : error_usage("'%s' is none of tot, lcl, rmt and peer", value);
}

static struct error *parse_row_keys(void *field, const char *value)
{
	static const struct named_bits keys[] = { { "pid", ROWS_BY_PID },
						  { "tid", ROWS_BY_TID },
						  { "iaddr", ROWS_BY_CODE },
						  { "dso", ROWS_BY_BINARY },
						  { NULL } };
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, sharing.row_keys);
	AUTO_STRING_LIST names = { 0 };

	settings->style.grouping = value;
	settings->sharing.row_keys = 0;
	string_list_split(&names, value, ",");
	VECTOR_FOR_EACH (name, &names) {
		if (!find_bits(keys, *name))
			return error_usage("'%s' is none of pid, tid, iaddr and dso", *name);
		settings->sharing.row_keys |= find_bits(keys, *name);
	}
	return names.count ? NULL : error_usage("name some of pid, tid, iaddr and dso");
}

static struct error *parse_call_graph(void *field, const char *value)
{
	struct call_graph_options *options = field;

	if (value && text_equal(value, OPTION_NEGATED))
		value = "none";
	return value ? call_graph_options_parse(options, value) : NULL;
}

static bool is_no_option(const char *word)
{
	return word[0] != '-';
}

static const struct option report_options[] = {
	OPTION_CALLBACK('d', "display", SETTINGS, sharing.ranking, "KIND",
			"rank lines by tot, lcl or rmt HITMs, or by peer snoops (default: tot; on Arm, peer)",
			parse_ranking),
	OPTION_CALLBACK('c', "coalesce", SETTINGS, sharing.row_keys, "KEYS",
			"tell an offset's rows apart by pid, tid, iaddr or dso (default: iaddr)",
			parse_row_keys),
	OPTION_FLAG(0, "double-cl", SETTINGS, style.has_double_lines,
		    "take pairs of lines for one, as processors that fetch both do"),
	OPTION_FLAG(0, "show-all", SETTINGS, sharing.shows_all,
		    "also the lines with little or no contention"),
	OPTION_COUNTER('N', "node-info", SETTINGS, node_detail, "show each node's shares; twice, its CPUs"),
	OPTION_CALLBACK('g', "call-graph", SETTINGS, style.call_graph, "[SETTINGS]",
			"how to show each row's stacks, as in report", parse_call_graph,
			.takes_next = is_no_option, .negatable = true),
	OPTION_FLAG(0, "full-symbols", SETTINGS, style.shows_full_symbols, "do not cut long names"),
	OPTION_FLAG(0, "no-source", SETTINGS, style.hides_source, "leave out source lines"),
	OPTION_FLAG(0, "instructions", SETTINGS, shows_instructions,
		    "show the instructions in the verdict; the next two do so as well"),
	OPTION_STRING('M', "disassembler-style", SETTINGS, listing.style, "STYLE",
		      "pass this to objdump -M, such as intel"),
	OPTION_STRING(0, "objdump", SETTINGS, listing.objdump, "PATH", "run this objdump"),
	OPTION_FLAG(0, "stats", SETTINGS, style.is_only_statistics, "only the sums"),
	OPTION_FLAG(0, "json", SETTINGS, is_json, "write JSON"),
	OPTION_ALREADY_SO(0, "stdio", "print text, as brisk always does here"),
	OPTION_VERBOSE(SETTINGS, reader),
	OPTION_END,
};

static bool any_event_has(const struct recording *recording, uint64_t field)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (event_has(*event, field))
			return true;
	return false;
}

static struct error *fit_settings(SETTINGS *settings, const struct reader *reader,
				  const struct invocation *invocation)
{
	const struct recording *recording = reader->recording;
	const char *architecture = recording->features.architecture ?: "";
	struct sharing_options *sharing = &settings->sharing;
	struct sharing_style *style = &settings->style;
	bool wants_stacks = style->call_graph.style != CALL_GRAPH_NONE;

	if (!any_event_has(recording, PERF_SAMPLE_DATA_SRC) || !any_event_has(recording, PERF_SAMPLE_ADDR))
		return error_create("%s has no samples of memory accesses; record with `brisk c2c record`",
				    reader->name);
	sharing->keeps_stacks = wants_stacks && any_event_has(recording, PERF_SAMPLE_CALLCHAIN);
	if (wants_stacks && given_options_have(&invocation->given, "call-graph")) {
		if (settings->is_json)
			return error_usage("--json has no call graphs; leave out -g");
		if (!sharing->keeps_stacks)
			return error_create("%s has no call stacks; record with -g", reader->name);
	}
	sharing->keeps_stacks &= !settings->is_json && !style->is_only_statistics;
	if (!sharing->ranking)
		sharing->ranking = text_equal(architecture, "aarch64") || text_equal(architecture, "arm64") ?
					   TRAITS_PEER :
					   TRAITS_HITM;
	sharing->line_size = recorded_line_size(&recording->features) << style->has_double_lines;
	style->nodes = (enum node_detail)MINIMUM(settings->node_detail, NODE_DETAIL_LIMIT - 1);
	if (settings->shows_instructions || settings->listing.style || settings->listing.objdump)
		style->disassembly = &settings->listing;
	return NULL;
}

static struct error *run_report(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_READER reader = { 0 };
	AUTO_PROFILE *profile = NULL;

	TRY(reader_open(&reader, &settings->reader, invocation));
	TRY(fit_settings(settings, &reader, invocation));
	const struct ledger_options options = { GRAIN_INSTRUCTION,
						.drops_stacks = !settings->sharing.keeps_stacks,
						.adds_branches = settings->style.call_graph.has_branches };
	CLEANUP(sharing_deinit) struct sharing sharing;

	TRY(error_prefix(sharing_init(&sharing, &settings->sharing, &reader.recording->features),
			 "%s: the list of NUMA nodes is damaged", reader.name));
	reader_prepare(&reader, &options);
	reader.collector.receive = sharing_add_sample;
	reader.collector.context = &sharing;
	struct error *damage = reader_profile(&reader, NULL, &profile);

	if (damage && damage->kind != ERROR_DAMAGE)
		return damage;
	return error_first(damage,
			   sharing_finish(&sharing, profile) ?:
				   (settings->is_json ? sharing_write_json : sharing_write_text)(
					   &sharing, &settings->style, invocation_output(invocation)));
}

static const struct command report_command = {
	.name = "report",
	.summary = "show the cache lines that cores fight over, and whether that is false sharing",
	.usage = "[OPTIONS]",
	.groups = (const struct option_group[]){ { "Report", report_options },
						 READER_GROUPS(SETTINGS, reader),
						 { 0 } },
	.run = run_report,
};

static const struct subcommand subcommands[] = {
	{ "record", &record_command },
	{ "report", &report_command },
	{ NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static void set_defaults(void *context, const struct config *config)
{
	SETTINGS *settings = context;

	reader_settings_init(&settings->reader);
	record_settings_init(&settings->record, config);
	settings->record.options.with_cpu = true;
	/* They only tell on which node the memory lies, and the kernel hides them from most users. */
	settings->record.options.with_physical_address = rights_paranoid_level() <= 1;
	settings->events = MEMORY_EVENT_DEFAULTS;
	settings->sharing.row_keys = ROWS_BY_CODE;
	settings->style = (struct sharing_style){ "iaddr", .call_graph = CALL_GRAPH_DEFAULTS };
}

static void deinit(void *context)
{
	SETTINGS *settings = context;

	reader_settings_deinit(&settings->reader);
	record_settings_deinit(&settings->record);
}

static const struct option own_options[] = {
	OPTION_FLAG('v', "verbose", SETTINGS, reader.is_verbose, "pass -v on to record or report"),
	OPTION_END,
};

static const struct command c2c_command = {
	.name = "c2c",
	.summary = "find cache lines that cores fight over, and false sharing",
	.usage = "record [OPTIONS] COMMAND [ARGUMENTS]\nreport [OPTIONS]",
	.groups = (const struct option_group[]){ { "Options", own_options }, { 0 } },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(c2c_command);
