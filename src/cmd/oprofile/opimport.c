#include <sys/stat.h>

#include "base/file.h"
#include "cmd/oprofile/explain.h"
#include "cmd/oprofile/session.h"

struct settings {
	struct reader_settings reader;
	const char *abi, *output;
	bool forces, explains;
};

static struct error *explain(const struct settings *settings, struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	string_list_add(&words, "report");
	words_add_option(&words, "-i", settings->reader.input);
	notes_add(invocation->notes,
		  "every command reads a foreign recording as it is, so there is no step to import it");
	return explain_command(invocation, &words);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	const char *output = settings->output;
	AUTO_READER reader = { 0 };
	struct stat status;

	if (invocation->arguments.count != 1 || !output || text_equal(invocation->arguments.words[0], "-"))
		return error_usage("name one recording, and the output with --output");
	reader_settings_init(&settings->reader);
	settings->reader.input = invocation->arguments.words[0];
	if (settings->explains)
		return explain(settings, invocation);
	TRY(reader_open(&reader, &settings->reader, invocation));
	const char *input = reader.recording->name;
	bool adds = !stat(output, &status) && S_ISREG(status.st_mode) && status.st_size;

	if (reader.recording->features.present[FEATURE_DIR_FORMAT])
		return error_create("%s is one of several files; copy the folder, which needs no conversion",
				    input);
	if (file_is_same(input, output))
		return error_create("%s is both the input and the output; it needs no conversion", output);
	reader.hide_findings = true;
	struct error *damage = reader_run(&reader, &(struct consumer){ 0 });

	if (!settings->forces)
		TRY(error_append(damage, "; --force imports it as it is"));
	notes_add_error(invocation->notes, damage);
	TRY(adds ? session_add_run(input, output, invocation->notes) : session_copy_file(input, output));
	notes_add(invocation->notes,
		  "nothing to convert, as recordings of any machine are read as they are%s; %s %s %s",
		  settings->abi ? " and --abi is not needed" : "", input,
		  adds ? "was checked and added to" : "was checked and copied to", output);
	return NULL;
}

static const struct option options[] = {
	OPTION_STRING('o', "output", struct settings, output, "FILE", "write this recording, or add to it"),
	OPTION_STRING('a', "abi", struct settings, abi, "FILE",
		      "not needed: a recording describes its own machine"),
	OPTION_FLAG('f', "force", struct settings, forces, "also take a damaged recording"),
	OPTION_EXPLAIN(struct settings, explains),
	OPTION_REFUSED('V', "verbose", "'brisk report --header-only' describes a recording"),
	OPTION_VERSION,
	OPTION_END,
};

static const struct command opimport = {
	.name = "opimport",
	.summary = "check and copy a recording of another machine, which needs no conversion",
	.usage = "[OPTIONS] -o OUTPUT RECORDING",
	.groups = (const struct option_group[]){ { "Options", options }, { 0 } },
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.run = run,
};
REGISTER_COMMAND(opimport);
