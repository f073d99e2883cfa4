#include "output/waits.h"

#include "cmd/support/reader.h"

struct waits_settings {
	struct reader_settings reader;
	struct waits_style style;
	bool is_json;
};

static const struct option waits_options[] = {
	OPTION_UNSIGNED('n', "top", struct waits_settings, style.most_causes, "N",
			"rows in each table (default: 10)"),
	OPTION_UNSIGNED(0, "stacks", struct waits_settings, style.most_stacks, "N",
			"stacks of each row's waiters, and of its holders (default: 3)"),
	OPTION_FLAG(0, "json", struct waits_settings, is_json, "write JSON"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", waits_options, 0 },
	READER_GROUPS(struct waits_settings, reader),
	{ 0 },
};

static void set_defaults(void *state, UNUSED const struct config *config)
{
	struct waits_settings *settings = state;

	reader_settings_init(&settings->reader);
	settings->style = WAITS_USUAL_STYLE;
}

static void deinit(void *state)
{
	reader_settings_deinit(&((struct waits_settings *)state)->reader);
}

static struct error *run(void *state, struct invocation *invocation)
{
	struct waits_settings *settings = state;
	const struct ledger_options options = { .finds_functions = true };
	AUTO_READER reader = { 0 };
	CLEANUP(wait_log_deinit) struct wait_log log = { 0 };
	AUTO_PROFILE *profile = NULL;
	AUTO_BUFFER out = { 0 };

	TRY(reader_open_profile(&reader, &settings->reader, &options, invocation));
	TRY(reader_needs_recording(&reader, "brisk waits"));
	if (!recording_has_stretches(reader.recording, STRETCH_BLOCKED))
		return error_create("%s has no waits; record with --off-cpu", reader.name);
	reader_prepare(&reader, &options);
	reader.collector.receive = wait_log_add_sample;
	reader.collector.context = &log;
	struct error *damage = reader_profile(&reader, NULL, &profile);
	AUTO_WAIT_CAUSES causes;

	wait_causes_init(&causes, &log, profile);
	if (settings->is_json) {
		waits_add_json(&causes, settings->style, NULL, &(struct json){ &out });
		buffer_add_char(&out, '\n');
	} else {
		waits_add_text(&causes, settings->style, &out);
	}
	return error_first(damage, sink_flush(invocation_output(invocation), &out));
}

static const struct command waits = {
	.name = "waits",
	.summary = "rank what threads waited for, and show who held the locks",
	.usage = "[OPTIONS]",
	.description = "It reads a recording that was made with --off-cpu.",
	.groups = groups,
	.settings_size = sizeof(struct waits_settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(waits);
