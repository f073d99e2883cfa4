#include "cmd/support/memory_recording.h"
#include "cmd/support/subcommand.h"
#include "output/report/memory_samples.h"

struct mem_settings {
	struct reader_settings reader;
	struct record_settings record;
	struct memory_sample_list list;
	struct memory_event_settings events;
	const char *cpus;
	bool lists_samples;
};

#define SETTINGS struct mem_settings

static struct error *parse_type(void *field, const char *value)
{
	AUTO_STRING_LIST types = { 0 };

	string_list_split(&types, value, ",");
	VECTOR_FOR_EACH (type, &types) {
		if (!text_equal(*type, "load") && !text_equal(*type, "store"))
			return error_usage("'%s' is neither load nor store", *type);
		*(unsigned *)field |= text_equal(*type, "load") ? ACCESS_LOAD : ACCESS_STORE;
	}
	return types.count ? NULL : error_usage("name load, store or both");
}

static const struct option own_options[] = {
	OPTION_CALLBACK('t', "type", SETTINGS, events.accesses, "TYPES", "load, store or both (default)",
			parse_type),
	OPTION_FLAG('p', "phys-data", SETTINGS, list.shows_physical_address,
		    "record or show physical addresses"),
	OPTION_FLAG(0, "data-page-size", SETTINGS, list.shows_page_size,
		    "record or show the size of the data's page"),
	OPTION_FLAG('v', "verbose", SETTINGS, reader.is_verbose, "pass -v on to record or report"),
	OPTION_END,
};

static const struct option listing_options[] = {
	OPTION_FLAG('D', "dump-raw-samples", SETTINGS, lists_samples, "report: one line for each sample"),
	OPTION_STRING('x', "field-separator", SETTINGS, list.separator, "TEXT",
		      "report: put this between the fields"),
	OPTION_FLAG('U', "hide-unresolved", SETTINGS, list.drops_unnamed,
		    "report: ignore samples without a symbol"),
	OPTION_STRING('C', "cpu", SETTINGS, cpus, "CPUS", "only these CPUs, such as 0,2-5"),
	OPTION_REFUSED('T', "type-profile", NEEDS_DATA_TYPES),
	OPTION_END,
};

/* Recording */

static struct error *run_record(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	struct record_options *options = &settings->record.options;

	if (settings->reader.input || settings->lists_samples || settings->list.separator)
		return error_usage("-i, -D and -x are for `brisk mem report`");
	options->with_physical_address |= settings->list.shows_physical_address;
	options->with_data_page_size |= settings->list.shows_page_size;
	options->all_user |= settings->list.drops_unnamed; /* -U before "record" */
	options->target.cpus = options->target.cpus ?: settings->cpus;
	return record_accesses(&settings->events, &settings->record, invocation);
}

static const struct option record_options[] = {
	MEMORY_EVENT_OPTIONS(SETTINGS, events, 0),
	OPTION_FLAG('K', "all-kernel", SETTINGS, record.options.all_kernel, "measure the kernel only"),
	OPTION_FLAG('U', "all-user", SETTINGS, record.options.all_user, "measure user space only"),
	OPTION_END,
};

static const struct command record_command = {
	.name = "record",
	.summary = "sample loads and stores with their addresses, latencies and sources",
	.usage = "[OPTIONS] [--] COMMAND [ARGUMENTS]",
	.groups = (const struct option_group[]){ { "Memory", own_options },
						 { "Memory events", record_options },
						 RECORD_GROUPS(SETTINGS, record),
						 { 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_record,
};

/* Reporting */

static struct error *list_samples(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	struct consumer consumer = memory_sample_list_consumer(&settings->list);
	AUTO_READER reader = { 0 };

	if (settings->cpus)
		TRY(error_prefix(reader_parse_numbers(&settings->reader.filter.cpus, settings->cpus), "-C"));
	TRY(reader_open(&reader, &settings->reader, invocation));
	settings->list.separator = settings->list.separator ?: " ";
	settings->list.sink = invocation_output(invocation);
	TRY(memory_sample_list_begin(&settings->list));
	return reader_run(&reader, &consumer);
}

static const struct command list_command = {
	.name = "report",
	.summary = "list the sampled memory accesses",
	.groups = (const struct option_group[]){ READER_GROUP("Input", input_options, SETTINGS, reader),
						 READER_GROUP("Filters", filter_options, SETTINGS, reader),
						 READER_GROUP("Symbols", symbol_lookup_options, SETTINGS,
							      reader),
						 { 0 } },
	.run = list_samples,
};

static const struct option_group report_groups[] = { { "Memory", own_options },
						     { "Lists", listing_options },
						     { 0 } };

/* How many words the option at `word` has, if it is one of ours and spelt out; otherwise 0. */
static int own_word_count(const char *word)
{
	bool is_long = text_starts_with(word, "--");
	AUTO_FREE char *name = is_long ? copy_string_part(word + 2, strcspn(word + 2, "=")) : NULL;
	const struct option *option = is_long ? options_find_name(report_groups, name) :
				      word[0] == '-' && word[1] ?
						options_find_letter(report_groups, word[1]) :
						NULL;
	bool is_joined = is_long ? strchr(word, '=') != NULL : option && word[2];

	if (!option || (is_joined && !is_long && !option->value_name))
		return 0;
	return option->value_name && !is_joined ? 2 : 1;
}

/* As in perf, our options may also stand among those of `report`. Leaves the others. */
static struct error *take_own_options(SETTINGS *settings, struct arguments *arguments,
				      struct given_options *given)
{
	int kept = 0;

	for (int i = 0; i < arguments->count;) {
		int count = MINIMUM(own_word_count(arguments->words[i]), arguments->count - i);
		char *words[] = { arguments->words[i], count == 2 ? arguments->words[i + 1] : NULL, NULL };

		if (count)
			TRY(options_parse(report_groups, OPTIONS_ANYWHERE, settings,
					  &(struct arguments){ words, count }, given));
		else
			arguments->words[kept++] = arguments->words[i];
		i += MAXIMUM(count, 1);
	}
	arguments->words[kept] = NULL;
	arguments->count = kept;
	return NULL;
}

/* Stores have no latency, so a report of only those leaves out the columns about it. */
static char *sort_option(const SETTINGS *settings)
{
	const char *physical = settings->list.shows_physical_address ? ",phys_daddr" : "";
	const char *page_size = settings->list.shows_page_size ? ",data_page_size" : "";

	if (settings->events.accesses == ACCESS_STORE)
		return format_string("--sort=mem,sym,dso,symbol_daddr,dso_daddr,tlb,locked%s%s", physical,
				     page_size);
	if (*physical || *page_size)
		return format_string(
			"--sort=local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked%s%s",
			physical, page_size);
	return NULL;
}

static struct error *run_report(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_STRING_LIST words = { 0 };

	TRY(take_own_options(settings, &invocation->arguments, &invocation->given));
	if (settings->lists_samples)
		return command_run_with(&list_command, settings, invocation, invocation->arguments);
	AUTO_FREE char *sort = sort_option(settings);

	string_list_split(&words, "--mem-mode --show-nr-samples", " ");
	if (sort)
		string_list_add(&words, sort);
	if (settings->list.drops_unnamed)
		string_list_add(&words, "--hide-unresolved");
	words_add_option(&words, "--field-separator", settings->list.separator);
	words_add_option(&words, "--cpu", settings->cpus);
	words_add_input_options(&words, &settings->reader);
	return command_hand_over("report", &words, invocation);
}

static const struct subcommand subcommands[] = {
	{ "record", &record_command },
	{ "report", .run = run_report },
	{ NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	((SETTINGS *)settings)->record.verbosity = ((SETTINGS *)settings)->reader.is_verbose;
	return subcommand_run(subcommands, settings, invocation);
}

static void set_defaults(void *context, const struct config *config)
{
	SETTINGS *settings = context;

	reader_settings_init(&settings->reader);
	record_settings_init(&settings->record, config);
	settings->events = MEMORY_EVENT_DEFAULTS;
}

static void deinit(void *context)
{
	SETTINGS *settings = context;

	reader_settings_deinit(&settings->reader);
	record_settings_deinit(&settings->record);
}

static const struct command mem_command = {
	.name = "mem",
	.summary = "record and report memory accesses",
	.usage = "[OPTIONS] record [RECORD OPTIONS] COMMAND [ARGUMENTS]\n[OPTIONS] report [REPORT OPTIONS]",
	.groups = (const struct option_group[]){ { "Memory", own_options },
						 { "Lists", listing_options },
						 READER_GROUP("Input", input_options, SETTINGS, reader),
						 { 0 } },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(mem_command);
