#include "rewriting/repair.h"

#include <inttypes.h>

#include "cmd/support/reader.h"

struct settings {
	struct reader_settings reader;
	const char *output;
};

static const struct option options[] = {
	OPTION_STRING('i', "input", struct settings, reader.input, "FILE",
		      "the recording to repair (default: perf.data)"),
	OPTION_STRING('o', "output", struct settings, output, "FILE",
		      "where to write the result (default: the input's name and .repaired)"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

static struct error *run(void *untyped, struct invocation *invocation)
{
	struct settings *settings = untyped;
	const struct arguments *arguments = &invocation->arguments;
	struct recording *recording;
	uint64_t samples;

	if (arguments->count > (settings->reader.input ? 0 : 1))
		return error_usage("give one recording to repair");

	const char *input = arguments->count ? arguments->words[0] : reader_input_path(&settings->reader);
	AUTO_FREE char *output =
		settings->output ? copy_string(settings->output) :
				   format_string("%s.repaired", text_equal(input, "-") ? "perf.data" : input);
	TRY(recording_open(input, invocation->notes, &recording));

	struct error *error = repair_recording(recording, output, invocation->notes, &samples);
	recording_destroy(recording);
	if (!error)
		notes_add(invocation->notes, "wrote %s (%" PRIu64 " samples)", output, samples);
	return error;
}

static const struct command repair = {
	.name = "repair",
	.summary = "make a recording that was cut short or damaged into one that perf reads",
	.usage = "[[-i] FILE] [-o FILE]",
	.description = "brisk's own commands read such a recording as it is.",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct settings),
	.run = run,
};
REGISTER_COMMAND(repair);
