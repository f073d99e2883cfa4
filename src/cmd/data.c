#include <unistd.h>

#include "cmd/support/export_run.h"
#include "cmd/support/subcommand.h"

struct data_settings {
	struct reader_settings reader;
	const char *json;
};

#define SETTINGS struct data_settings
static const struct option convert_options[] = {
	OPTION_STRING(0, "to-json", SETTINGS, json, "FILE",
		      "write perf's JSON document; -f replaces a file that exists"),
	OPTION_REFUSED(0, "to-ctf", "'brisk export --format trace-event' writes a timeline"),
	OPTION_REFUSED(0, "all", "the JSON document holds samples only"),
	OPTION_REFUSED(0, "tod", "the document's header ties its clock to the time of day"),
	OPTION_VERBOSE(SETTINGS, reader),
	OPTION_END,
};

static const struct option_group convert_groups[] = { { "Output", convert_options },
						      READER_GROUPS(SETTINGS, reader),
						      { 0 } };

static struct error *convert(void *state, struct invocation *invocation)
{
	static const struct export_format json = { "JSON", .write_samples = export_perf_json };
	struct data_settings *settings = state;

	if (!settings->json)
		return error_usage("name the output with --to-json FILE");
	if (!settings->reader.symbols.force && !access(settings->json, F_OK) &&
	    !text_starts_with(settings->json, "/dev/"))
		return error_create("%s exists; add -f to replace it", settings->json);
	return export_run(&json, settings->json, NULL, &settings->reader, invocation);
}

static const struct command convert_command = {
	.name = "convert",
	.summary = "write a recording's header and samples as JSON",
	.usage = "--to-json FILE [OPTIONS]",
	.groups = convert_groups,
	.run = convert,
};

static const struct subcommand subcommands[] = { { "convert", &convert_command }, { 0 } };

static void set_defaults(void *settings, UNUSED const struct config *config)
{
	reader_settings_init(&((SETTINGS *)settings)->reader);
}

static void deinit(void *settings)
{
	reader_settings_deinit(&((SETTINGS *)settings)->reader);
}

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static const struct command data = {
	.name = "data",
	.summary = "convert a recording to perf's JSON; see also export",
	.usage = "convert --to-json FILE [OPTIONS]",
	.groups = convert_groups,
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(data);
