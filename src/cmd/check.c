#include <strings.h>

#include "cmd/support/build_features.h"
#include "cmd/support/subcommand.h"

struct check_settings {
	bool is_quiet;
};

static const struct option options[] = {
	OPTION_FLAG('q', "quiet", struct check_settings, is_quiet, "print nothing; the exit status answers"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

static const struct build_feature *find_feature(const struct build_features *features, const char *name)
{
	VECTOR_FOR_EACH (feature, features)
		if (!strcasecmp(feature->name, name))
			return feature;
	return NULL;
}

static struct error *check_features(void *context, struct invocation *invocation)
{
	const struct check_settings *settings = context;
	struct build_features features = { 0 };
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER text = { 0 };

	for (int i = 0; i < invocation->arguments.count; i++)
		string_list_split(&names, invocation->arguments.words[i], ",");
	if (!names.count)
		return error_usage("name a feature; 'brisk version --build-options' lists them");
	build_features_list(&features);
	VECTOR_FOR_EACH (name, &names) {
		const struct build_feature *feature = find_feature(&features, *name);

		invocation->exit_status |= !feature || !feature->is_present;
		if (feature)
			build_feature_describe(feature, &text);
		else if (!settings->is_quiet)
			notes_add(invocation->notes,
				  "there is no feature '%s'; 'brisk version --build-options' lists them",
				  *name);
	}
	VECTOR_DEINIT(&features);
	return settings->is_quiet ? NULL : sink_flush(invocation_output(invocation), &text);
}

static const struct command feature_command = {
	.name = "feature",
	.summary = "exit with 0 if this brisk has all of the features, and otherwise with 1",
	.usage = "[-q] NAME[,NAME...]",
	.groups = groups,
	.takes_arguments = true,
	.run = check_features,
};

static const struct subcommand subcommands[] = { { "feature", &feature_command }, { 0 } };

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static const struct command check = {
	.name = "check",
	.summary = "tell a script whether an optional feature is there",
	.usage = "feature [-q] NAME[,NAME...]",
	.groups = groups,
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(struct check_settings),
	.run = run,
};
REGISTER_COMMAND(check);
