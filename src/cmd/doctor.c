#include "capture/machine_checks.h"
#include "cmd/support/reader.h"
#include "output/diagnosis.h"

struct settings {
	struct reader_settings reader;
};

static const struct option_group groups[] = {
	READER_GROUP("Input", input_options, struct settings, reader),
	READER_GROUP("Filters", filter_options, struct settings, reader),
	READER_GROUP("Symbols", symbol_lookup_options, struct settings, reader),
	{ 0 },
};

static void set_defaults(void *settings, UNUSED const struct config *config)
{
	reader_settings_init(&((struct settings *)settings)->reader);
}

static void deinit(void *settings)
{
	reader_settings_deinit(&((struct settings *)settings)->reader);
}

static struct error *examine_recording(struct reader_settings *settings, struct invocation *invocation)
{
	AUTO_READER reader = { 0 };
	AUTO_BUFFER text = { 0 };

	settings->stacks.inlines = INLINE_NEVER;
	TRY(reader_open(&reader, settings, invocation));
	reader.hide_findings = true;
	struct error *damage = reader_run(&reader, &(struct consumer){ .needs = NEED_STACK | NEED_SYMBOLS });

	diagnosis_print(&text, reader.recording, reader.replay);
	return error_first(damage, sink_flush(invocation_output(invocation), &text));
}

static struct error *examine_machine(struct invocation *invocation)
{
	AUTO_BUFFER text = { 0 };

	buffer_add_string(&text, "What you can do on this machine:\n\n");
	invocation->exit_status = machine_checks_print(&text, invocation->cache_folder) ? 0 : 1;
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *run(void *untyped, struct invocation *invocation)
{
	struct settings *settings = untyped;
	const struct reader_settings *reader = &settings->reader;

	if (!reader->input && (!filter_is_empty(&reader->filter) || reader->times || reader->symbols.symfs ||
			       reader->symbols.vmlinux || reader->symbols.kallsyms))
		return error_usage("filters and symbol options are for a recording; name one with -i");
	return settings->reader.input ? examine_recording(&settings->reader, invocation) :
					examine_machine(invocation);
}

static const struct command doctor = {
	.name = "doctor",
	.summary = "say what this machine or a recording lacks, and how to get it",
	.usage = "[-i FILE]",
	.groups = groups,
	.settings_size = sizeof(struct settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(doctor);
