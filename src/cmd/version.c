#include "cmd/support/build_features.h"
#include "cmd/support/command.h"

/* The release whose options and output we follow. */
#define PERF_RELEASE "6.1.0"

struct version_settings {
	bool lists_features;
};

static const struct option options[] = {
	OPTION_FLAG(0, "build-options", struct version_settings, lists_features,
		    "also say which optional features this brisk has"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

static void add_features(struct buffer *out)
{
	struct build_features features = { 0 };

	build_features_list(&features);
	VECTOR_FOR_EACH (feature, &features)
		build_feature_describe(feature, out);
	VECTOR_DEINIT(&features);
}

static struct error *run(void *context, struct invocation *invocation)
{
	const struct version_settings *settings = context;
	AUTO_BUFFER text = { 0 };

	/* One word that begins with three numbers, like the versions of distributions' perfs. */
	buffer_add_string(&text, stands_in_for_perf() ? "perf version " PERF_RELEASE "-brisk-" BRISK_VERSION
							"\n" :
							"brisk version " BRISK_VERSION "\n");
	if (settings->lists_features)
		add_features(&text);
	return sink_flush(invocation_output(invocation), &text);
}

static const struct command version = {
	.name = "version",
	.summary = "print the version",
	.groups = groups,
	.settings_size = sizeof(struct version_settings),
	.run = run,
};
REGISTER_COMMAND(version);
