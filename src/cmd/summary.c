#include "analysis/summary/gatherer.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "cmd/support/reader.h"
#include "output/summary/summary_json.h"
#include "output/summary/summary_text.h"

struct settings {
	struct reader_settings reader;
	struct summary_options summary;
	bool is_json;
};

static struct error *parse_interval(void *field, const char *value)
{
	if (!duration_parse(value, field) || *(uint64_t *)field < NANOSECONDS_PER_MILLISECOND)
		return error_usage("'%s' is not a time of 1ms or more, such as 1s or 200ms", value);
	return NULL;
}

static const struct option options[] = {
	OPTION_CALLBACK('I', "interval", struct settings, summary.interval, "TIME",
			"also give the figures for each stretch of this length, such as 1s", parse_interval),
	OPTION_CALLBACK('p', "process", struct settings, summary.processes, "NAMES_OR_PIDS",
			"only these processes, with all their threads", reader_parse_names),
	OPTION_FLAG(0, "json", struct settings, is_json, "print JSON"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Summary", options },
	READER_GROUP("Input", input_options, struct settings, reader),
	{ 0 },
};

static void set_defaults(void *settings, UNUSED const struct config *config)
{
	reader_settings_init(&((struct settings *)settings)->reader);
}

static void deinit(void *untyped)
{
	struct settings *settings = untyped;

	reader_settings_deinit(&settings->reader);
	string_list_deinit(&settings->summary.processes);
}

static struct error *print_summary(struct gatherer *gatherer, const struct settings *settings,
				   struct invocation *invocation)
{
	CLEANUP(summary_deinit) struct summary summary = { 0 };
	AUTO_BUFFER text = { 0 };

	TRY(gatherer_conclude(gatherer, &summary));
	if (settings->is_json)
		summary_json_write(&summary, settings->summary.interval, &text);
	else
		summary_text_write(&summary, &text);
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *run(void *untyped, struct invocation *invocation)
{
	struct settings *settings = untyped;
	AUTO_READER reader = { 0 };
	CLEANUP(gatherer_deinit) struct gatherer gatherer = { 0 };

	TRY(reader_open(&reader, &settings->reader, invocation));
	TRY(reader_refuse_counts(&reader));
	gatherer_init(&gatherer, reader.recording, &settings->summary);

	struct consumer consumer = gatherer_consumer(&gatherer);
	struct error *damage = reader_run(&reader, &consumer);
	if (gatherer.has_failed)
		return damage;
	return error_first(damage, print_summary(&gatherer, settings, invocation));
}

static const struct command summary = {
	.name = "summary",
	.summary = "print a recording's exact counts and times, by process, thread and interval",
	.usage = "[-i FILE] [--interval TIME] [-p NAME_OR_PID] [--json]",
	.groups = groups,
	.settings_size = sizeof(struct settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(summary);
