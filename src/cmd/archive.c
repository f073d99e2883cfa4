#include "analysis/used_binaries.h"
#include "cmd/support/reader.h"
#include "symbols/archive/bundle.h"
#include "symbols/cache/build_id_cache.h"

#define ARCHIVE_SUFFIX ".tar.bz2"

struct archive_settings {
	struct reader_settings reader;
	const char *output;
	bool unpack;
};

#define SETTINGS struct archive_settings
static const struct option options[] = {
	OPTION_STRING('o', "output", SETTINGS, output, "FILE",
		      "write this archive (default: RECORDING" ARCHIVE_SUFFIX ")"),
	OPTION_FLAG(0, "unpack", SETTINGS, unpack, "add the files of an archive to the cache instead"),
	OPTION_REFUSED(0, "all", "copy the recording beside the archive"),
	OPTION_REFUSED(0, "exclude-buildids", "the archive holds every binary that a stack passes through"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ .options = options },
	READER_GROUP("Input", input_options, SETTINGS, reader),
	READER_GROUP("Symbols", symbol_lookup_options, SETTINGS, reader),
	{ 0 },
};

static void set_defaults(void *settings, UNUSED const struct config *config)
{
	reader_settings_init(&((struct archive_settings *)settings)->reader);
}

static struct error *unpack(const char *path, struct invocation *invocation)
{
	AUTO_FREE char *folder = build_id_cache_folder(invocation->cache_folder);
	size_t count;
	struct error *error = bundle_unpack(path, folder, invocation->notes, &count);

	if (count || !error)
		notes_add(invocation->notes, "added %zu files to %s", count, folder);
	return error;
}

static struct error *pack(struct archive_settings *settings, struct invocation *invocation)
{
	const char *input = reader_input_path(&settings->reader);
	int length = (int)strlen(input) - text_ends_with(input, "/");
	AUTO_FREE char *usual = text_equal(input, "-") ? copy_string("perf.data" ARCHIVE_SUFFIX) :
							 format_string("%.*s" ARCHIVE_SUFFIX, length, input);
	const char *output = settings->output ?: usual;
	AUTO_READER reader = { 0 };
	CLEANUP(used_binaries_deinit) struct used_binaries used = { .with_stacks = true };
	CLEANUP(manifest_deinit) struct manifest manifest = { 0 };
	struct consumer consumer = used_binaries_consumer(&used);

	TRY(reader_open(&reader, &settings->reader, invocation));
	struct error *damage = reader_run(&reader, &consumer);

	used_binaries_list_files(&used, replay_binaries(reader.replay), &manifest);
	struct error *error = bundle_write(output, &manifest);

	if (!error)
		notes_add(
			invocation->notes,
			"wrote %s with %zu files; on the other machine, run 'brisk archive --unpack %s' or unpack it into ~/.debug",
			output, manifest.items.count, path_base_name(output));
	return error_first(error, damage);
}

static struct error *run(void *argument, struct invocation *invocation)
{
	struct archive_settings *settings = argument;

	if (invocation->arguments.count + !!settings->reader.input > 1)
		return error_usage("name one file at most");
	if (invocation->arguments.count)
		settings->reader.input = invocation->arguments.words[0];
	if (!settings->unpack)
		return pack(settings, invocation);
	if (settings->output)
		return error_usage(
			"--unpack writes to the cache; choose that with 'brisk --buildid-dir DIR archive'");
	return unpack(settings->reader.input ?: "perf.data" ARCHIVE_SUFFIX, invocation);
}

static const struct command archive = {
	.name = "archive",
	.summary = "pack the binaries of a recording, to read it on another machine",
	.usage = "[OPTION...] [RECORDING]\n--unpack [ARCHIVE]",
	.description =
		"The archive holds each binary that a sample or a stack falls in, with its debug files, the kernel's\n"
		"symbols, and the maps and dumps of JITs. The recording itself is not in it.",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct archive_settings),
	.set_defaults = set_defaults,
	.run = run,
};
REGISTER_COMMAND(archive);
