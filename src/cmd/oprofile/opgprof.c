#include "cmd/oprofile/input.h"
#include "output/gmon.h"

struct settings {
	struct profile_settings profile;
	const char *output;
};

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	const struct profile_spec *spec = settings->profile.specs.items;
	const char *output = settings->output ?: "gmon.out";
	AUTO_OPEN_PROFILE profile = { 0 };
	AUTO_STRING_LIST words = { 0 };
	AUTO_SINK sink = { 0 };

	TRY(profile_settings_finish(&settings->profile, invocation, false));
	if (settings->profile.explains) {
		settings->profile.selection.excludes_dependent = true;
		words_add_reading(&words, "export --format gmon", &settings->profile, invocation);
		words_add_option(&words, "-o", output);
		explain_omitted(invocation, "threshold");
		return explain_command(invocation, &words);
	}
	gmon_choose_merging(&settings->profile.selection);
	TRY(open_profile_read(&profile, &settings->profile, spec, true, invocation));
	TRY(sink_open(&sink, output, 0666));
	TRY(gmon_write(&sink, &profile.selection,
		       spec->libraries.count ? &spec->libraries :
		       spec->images.count    ? &spec->images :
					       &spec->either_images,
		       settings->profile.order.threshold, invocation->notes));
	TRY(sink_finish(&sink));
	return TAKE(profile.damage);
}

static const struct option options[] = {
	OPTION_STRING('o', "output-filename", struct settings, output, "FILE",
		      "write this file (default: gmon.out)"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", options },
	{ .options = threshold_options },
	{ "Input", session_options },
	{ 0 },
};

static const struct command opgprof = {
	.name = "opgprof",
	.summary = "write one binary's samples and calls as a gmon.out, for gprof",
	.usage = "[OPTIONS] [SPECIFICATION...] BINARY",
	.groups = groups,
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.set_defaults = profile_settings_init,
	.run = run,
	.deinit = profile_settings_deinit,
};
REGISTER_COMMAND(opgprof);
