#include "cmd/support/export_run.h"

struct export_settings {
	struct reader_settings reader;
	const char *format, *output, *event;
	bool no_lines;
};

#define SETTINGS struct export_settings
static const struct option options[] = {
	OPTION_STRING(0, "format", SETTINGS, format, "FORMAT", "one of those above"),
	OPTION_STRING('o', "output", SETTINGS, output, "FILE",
		      "where to write; - is standard output (default: a name that suits the format)"),
	OPTION_STRING(0, "event-filter", SETTINGS, event, "EVENT", "export this event only"),
	OPTION_FLAG(0, "no-srcline", SETTINGS, no_lines,
		    "leave out source lines, and so read no debug data for them"),
	OPTION_END,
};

static const struct option_group groups[] = { { "Output", options }, READER_GROUPS(SETTINGS, reader), { 0 } };

static void set_defaults(void *settings, UNUSED const struct config *config)
{
	reader_settings_init(&((SETTINGS *)settings)->reader);
}

static void deinit(void *settings)
{
	reader_settings_deinit(&((SETTINGS *)settings)->reader);
}

static struct error *run(void *state, struct invocation *invocation)
{
	struct export_settings *settings = state;
	const struct export_format *format;

	TRY(export_format_find(settings->format, &format));
	settings->reader.stacks.places_calls = format->holds_lines && !settings->no_lines;
	return export_run(format, settings->output ?: format->usual_file, settings->event, &settings->reader,
			  invocation);
}

static const struct command export = {
	.name = "export",
	.summary = "write a recording for another viewer, a database or a spreadsheet",
	.usage = "--format FORMAT [-i FILE] [-o FILE] [OPTIONS]",
	.description =
		"Formats: pprof, speedscope, firefox, trace-event (for Perfetto), jsonl, csv, sqlite, gmon (for gprof).",
	.groups = groups,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(export);
