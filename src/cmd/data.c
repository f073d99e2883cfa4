#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/folder.h"
#include "cmd/support/export_run.h"
#include "cmd/support/subcommand.h"
#include "output/export/ctf.h"

struct data_settings {
	struct reader_settings reader;
	const char *json;
	struct ctf_options ctf;
};

#define SETTINGS struct data_settings
static const struct option convert_options[] = {
	OPTION_STRING(0, "to-json", SETTINGS, json, "FILE",
		      "write perf's JSON document; -f replaces a file that exists"),
	OPTION_STRING(0, "to-ctf", SETTINGS, ctf.folder, "FOLDER",
		      "write the Common Trace Format; -f replaces an earlier trace"),
	OPTION_FLAG(0, "all", SETTINGS, ctf.has_tasks,
		    "with --to-ctf, also write names, forks, exits and mappings"),
	OPTION_FLAG(0, "tod", SETTINGS, ctf.has_time_of_day, "with --to-ctf, give times of day"),
	OPTION_VERBOSE(SETTINGS, reader),
	OPTION_END,
};

static const struct option_group convert_groups[] = { { "Output", convert_options },
						      READER_GROUPS(SETTINGS, reader),
						      { 0 } };

static struct error *check_earlier_trace(const char *folder, bool replaces)
{
	AUTO_STRING_LIST names = { 0 };
	int code = folder_list(folder, &names);

	if (code && code != ENOENT)
		return error_system(code, "cannot write the folder %s", folder);
	VECTOR_FOR_EACH (name, &names)
		if (!text_equal(*name, "metadata") && !text_starts_with(*name, "perf_stream_"))
			return error_create("%s holds %s, which is no part of a trace; choose another folder",
					    folder, *name);
	return names.count && !replaces ? error_create("%s exists; add -f to replace it", folder) : NULL;
}

static struct error *replace_trace(const char *staged, const char *folder)
{
	AUTO_STRING_LIST names = { 0 };

	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *path = format_string("%s/%s", folder, *name);

		unlink(path);
	}
	return rename(staged, folder) ? error_system(errno, "cannot rename %s to %s", staged, folder) : NULL;
}

static struct error *write_trace(struct reader *reader, const struct ctf_options *options, const char *folder,
				 struct notes *notes)
{
	CLEANUP(ctf_writer_deinit) struct ctf_writer writer = { 0 };

	TRY(ctf_writer_init(&writer, reader->recording, options, notes));
	struct consumer consumer = ctf_writer_consumer(&writer);
	struct error *error = reader_run(reader, &consumer);

	if (writer.late_records)
		notes_add(notes,
			  "%" PRIu64 " samples were stored out of order, and have a later time in the trace",
			  writer.late_records);
	/* What preceded the damage is kept. */
	if (error && error->kind != ERROR_DAMAGE)
		return error;
	return error_first(ctf_writer_finish(&writer) ?: replace_trace(options->folder, folder), error);
}

static struct error *convert_to_ctf(struct data_settings *settings, struct invocation *invocation)
{
	struct ctf_options options = settings->ctf;
	size_t length = strlen(options.folder);
	AUTO_READER reader = { 0 };

	while (length > 1 && options.folder[length - 1] == '/')
		length--;
	AUTO_FREE char *staged = format_string("%.*s.XXXXXX", (int)length, options.folder);

	TRY(check_earlier_trace(options.folder, settings->reader.symbols.force));
	TRY(reader_open(&reader, &settings->reader, invocation));
	reader.hide_findings = true;
	if (!(options.folder = mkdtemp(staged)))
		return error_system(errno, "cannot write the folder %s", settings->ctf.folder);
	struct error *error = write_trace(&reader, &options, settings->ctf.folder, invocation->notes);

	if (error)
		folder_remove(staged);
	else
		notes_add(invocation->notes, "wrote %s", settings->ctf.folder);
	return error;
}

static struct error *convert(void *state, struct invocation *invocation)
{
	static const struct export_format json = { "JSON", .write_samples = export_perf_json };
	struct data_settings *settings = state;

	if (!settings->json == !settings->ctf.folder)
		return error_usage("name the output with --to-json FILE or with --to-ctf FOLDER");
	if (settings->ctf.folder)
		return convert_to_ctf(settings, invocation);
	if (settings->ctf.has_tasks || settings->ctf.has_time_of_day)
		return error_usage("--all and --tod go with --to-ctf");
	if (!settings->reader.symbols.force && !access(settings->json, F_OK) &&
	    !text_starts_with(settings->json, "/dev/"))
		return error_create("%s exists; add -f to replace it", settings->json);
	return export_run(&json, settings->json, NULL, &settings->reader, invocation);
}

static const struct command convert_command = {
	.name = "convert",
	.summary = "write a recording's header and samples as JSON or CTF",
	.usage = "--to-json FILE [OPTIONS]\n--to-ctf FOLDER [OPTIONS]",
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
