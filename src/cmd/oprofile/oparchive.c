#include "analysis/used_binaries.h"
#include "base/file.h"
#include "cmd/oprofile/input.h"
#include "output/annotate/style.h"
#include "symbols/elf/image.h"

struct settings {
	struct profile_settings profile;
	const char *output;
	bool lists_files;
};

static void add_binary(struct used_binaries *used, const struct selected_symbol *symbol)
{
	struct binary *binary = symbol->code->binary;
	struct source_frame frames[SOURCE_MOST_FRAMES];

	if (!binary)
		return;
	hash_table_put(&used->by_number, binary_number(binary), binary);
	/* This opens the split debug files that the function needs. */
	if (symbol->code->symbol)
		binary_find_inlines(binary, symbol->code->symbol->start, frames);
}

static void list_files(const struct open_profile *profile, struct manifest *manifest)
{
	CLEANUP(used_binaries_deinit) struct used_binaries used = { 0 };

	VECTOR_FOR_EACH (symbol, &profile->selection.symbols)
		add_binary(&used, *symbol);
	used_binaries_list_files(&used, replay_binaries(profile->sessions.items->reader.replay), manifest);
}

static struct error *print_files(const struct open_session *session, const struct manifest *manifest,
				 struct invocation *invocation)
{
	AUTO_BUFFER text = { 0 };

	annotation_add_name(&text, session->path);
	buffer_add_char(&text, '\n');
	VECTOR_FOR_EACH (item, &manifest->items) {
		annotation_add_name(&text, text_equal(item->file_name, "debug") && item->image ?
						   item->image->path :
						   item->name);
		buffer_add_char(&text, '\n');
	}
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *copy_files(const struct open_session *session, const struct manifest *manifest,
				const char *output)
{
	AUTO_FREE char *folder =
		format_string("%s/" SESSION_FOLDER "/samples/%s", output, session->name ?: SESSION_CURRENT);
	AUTO_FREE char *path = format_string("%s/" SESSION_RECORDING, folder);
	AUTO_FREE char *cache = format_string("%s/" ARCHIVE_CACHE, output);

	TRY(folder_create(folder, 0777));
	TRY(manifest_install(manifest, cache));
	TRY(session_settings_write(&session->stored, folder));
	return file_is_same(session->reader.recording->name, path) ?
		       NULL :
		       session_copy_file(session->reader.recording->name, path);
}

/* Each session has binaries of its own, so they are read one at a time. */
static struct error *archive_session(const struct settings *settings, char *folder,
				     struct invocation *invocation)
{
	struct profile_spec spec = settings->profile.specs.items[0];
	AUTO_FREE char *absolute = folder ? realpath(folder, NULL) : NULL;
	AUTO_OPEN_PROFILE profile = { 0 };
	CLEANUP(manifest_deinit) struct manifest manifest = { 0 };

	spec.sessions = (struct string_list){ &absolute, absolute != NULL };
	TRY(open_profile_read(&profile, &settings->profile, &spec, true, invocation));
	list_files(&profile, &manifest);
	TRY(settings->lists_files ? print_files(profile.sessions.items, &manifest, invocation) :
				    copy_files(profile.sessions.items, &manifest, settings->output));
	return TAKE(profile.damage);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	AUTO_OPEN_PROFILE located = { 0 };
	AUTO_STRING_LIST words = { 0 };

	TRY(profile_settings_finish(&settings->profile, invocation, false));
	if (!settings->lists_files && (!settings->output || !*settings->output))
		return error_usage("name the archive's folder with --output-directory");
	if (settings->profile.explains) {
		words_add_reading(&words, settings->lists_files ? "buildid-list" : "archive",
				  &settings->profile, invocation);
		if (!settings->lists_files)
			VECTOR_PUSH(&words, format_string("--output=%s.tar.bz2", settings->output));
		explain_omitted(invocation, "exclude-dependent");
		return explain_command(invocation, &words);
	}
	TRY(open_profile_locate(&located, &settings->profile, settings->profile.specs.items));
	VECTOR_FOR_EACH (session, &located.sessions)
		TRY(archive_session(settings, session->folder, invocation));
	return NULL;
}

static const struct option options[] = {
	OPTION_STRING('o', "output-directory", struct settings, output, "DIR",
		      "write the archive into this folder"),
	OPTION_FLAG('l', "list-files", struct settings, lists_files, "only list what it would hold"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", options },
	{ .options = dependent_options },
	{ "Input", session_options },
	{ 0 },
};

static const struct command oparchive = {
	.name = "oparchive",
	.summary = "copy sessions and their binaries into a folder, for 'opreport archive:DIR'",
	.usage = "-o DIR [OPTIONS] [SPECIFICATION...]",
	.groups = groups,
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.set_defaults = profile_settings_init,
	.run = run,
	.deinit = profile_settings_deinit,
};
REGISTER_COMMAND(oparchive);
