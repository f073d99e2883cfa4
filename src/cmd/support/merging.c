#include "cmd/support/merging.h"

#include "analysis/cluster/merge/merger.h"
#include "cmd/support/progress.h"
#include "cmd/support/reader.h"
#include "profile/summary/encoding.h"

#define SETTINGS struct merge_settings
static const struct option options[] = {
	OPTION_STRING('o', "output", SETTINGS, output, "FILE",
		      "write the summary here, or - for standard output (default: " DEFAULT_SUMMARY ")"),
	OPTION_FLAG(0, "skip-bad", SETTINGS, skips_bad,
		    "leave out damaged, duplicate and incompatible inputs, and list them"),
	OPTION_REFUSED('i', "input", "name the inputs without it"),
	OPTION_END,
};

const struct option_group merge_groups[] = {
	{ "Merging", options },
	READER_GROUP("Input", input_options, SETTINGS, reader),
	READER_GROUP("Symbols of recordings", symbol_lookup_options, SETTINGS, reader),
	{ 0 },
};

void merge_set_defaults(void *context, UNUSED const struct config *config)
{
	struct merge_settings *settings = context;

	reader_settings_init(&settings->reader);
	settings->output = DEFAULT_SUMMARY;
}

void merge_settings_deinit(void *settings)
{
	reader_settings_deinit(&((struct merge_settings *)settings)->reader);
}

struct reading {
	const struct reader_settings *settings;
	const char *cache_folder;
};

static struct error *reduce_path(void *context, const char *path, unsigned jobs, struct notes *notes,
				 struct reduction *out)
{
	const struct reading *reading = context;
	struct reader_settings settings = { path, (int)jobs, reading->settings->symbols,
					    reading->settings->stacks };
	struct invocation invocation = { .cache_folder = reading->cache_folder, .notes = notes };
	AUTO_READER reader = { 0 };

	TRY(reader_open(&reader, &settings, &invocation));
	reader.hide_progress = true;
	return reduce_whole_recording(&reader, NULL, out);
}

static void end_progress(void *progress)
{
	progress_clear(progress);
}

static void name_bad_input(const char *problem, bool is_left_out)
{
	print_message("%s%s", is_left_out ? "left out: " : "", problem);
}

static struct error *merge_words(struct team *team, const struct merge_settings *settings,
				 const struct string_list *words, struct invocation *invocation,
				 struct reduction *out)
{
	struct progress progress;
	struct merge_request request = {
		.words = words,
		.output = settings->output,
		.jobs = reader_jobs(&settings->reader),
		.skips_bad = settings->skips_bad,
		.reduce = reduce_path,
		.context = &(struct reading){ &settings->reader, invocation->cache_folder },
		.name_bad_input = name_bad_input,
		.progress = progress_init(&progress) && !team->member ? progress_update : NULL,
		.end_progress = end_progress,
		.progress_context = &progress,
	};

	return merge_inputs(team, &request, invocation->notes, out);
}

struct error *merge_in_memory(const char *path, const struct reader_settings *settings,
			      struct invocation *invocation, struct reduction *out)
{
	struct team team = team_of_one();
	AUTO_STRING_LIST words = { 0 };

	string_list_add(&words, path);
	return merge_words(&team, &(struct merge_settings){ *settings }, &words, invocation, out);
}

static struct error *check_request(const struct team *team, const struct merge_settings *settings,
				   const struct string_list *words)
{
	if (!words->count)
		return error_usage("name the summaries, recordings or folders to merge");
	if (string_list_contains(words, "-"))
		return error_usage("merge reads files only; save standard input with `brisk reduce -i -`");
	return team->member ? NULL : reduction_check_output(settings->output);
}

static struct error *write_result(const struct reduction *reduction, const char *path, struct notes *notes)
{
	TRY(reduction_write(reduction, path, NULL));
	reduction_note_missing_ranks(reduction, path, notes);
	reduction_note_losses(reduction, path, notes);
	return NULL;
}

struct error *merge_run(struct team *team, const struct merge_settings *settings,
			struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };
	AUTO_REDUCTION reduction = { 0 };

	for (int i = 0; i < invocation->arguments.count; i++)
		string_list_add(&words, invocation->arguments.words[i]);
	TRY(team_agree(team, check_request(team, settings, &words)));
	TRY(merge_words(team, settings, &words, invocation, &reduction));
	return team_agree(team, team->member ? NULL :
					       write_result(&reduction, settings->output, invocation->notes));
}
