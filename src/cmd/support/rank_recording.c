#include "cmd/support/rank_recording.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/leftovers.h"
#include "capture/launcher.h"
#include "cmd/support/reader.h"
#include "cmd/support/recording_run.h"
#include "profile/summary/encoding.h"

#define DEFAULT_FOLDER "perf.ranks"

const struct option rank_recording_options[] = {
	OPTION_FLAG(
		0, "per-rank", struct rank_recording_settings, is_per_rank,
		"under mpirun or srun: write rank-N.data in the folder that -o names (default: " DEFAULT_FOLDER
		")"),
	OPTION_FLAG(0, "reduce", struct rank_recording_settings, reduces,
		    "keep only a summary, as `reduce` makes it (default: " DEFAULT_SUMMARY
		    ", or rank-N.brisk)"),
	OPTION_END,
};

static struct error *check_options(const struct record_options *options)
{
	if (output_switching_is_on(&options->switching) || options->timestamp_filename)
		return error_usage("--per-rank and --reduce write one file; leave out --switch-output and "
				   "--timestamp-filename");
	if (options->output && (text_equal(options->output, "-") || !*options->output))
		return error_usage("--per-rank and --reduce need a name for -o");
	return record_options_check(options);
}

static struct error *record_to_path(const char *path, struct record_settings *settings,
				    struct invocation *invocation)
{
	settings->options.output = path;
	struct error *error = record_to_output(settings, invocation, invocation->arguments.words);

	settings->options.output = NULL;
	return error;
}

static struct error *record_whole(const char *path, struct record_settings *settings,
				  struct invocation *invocation)
{
	AUTO_FREE char *unfinished = format_string("%s" UNFINISHED_SUFFIX, path);

	settings->shown_output = path;
	TRY(record_to_path(unfinished, settings, invocation));
	return rename(unfinished, path) ? error_system(errno, "cannot rename %s to %s", unfinished, path) :
					  NULL;
}

static struct error *reduce_file(const char *input, const char *output, bool is_quiet,
				 struct invocation *invocation)
{
	CLEANUP(reader_settings_deinit) struct reader_settings settings = { .input = input };
	AUTO_READER reader = { 0 };
	AUTO_REDUCTION reduction = { 0 };
	struct rank rank;
	size_t size;

	reader_settings_init(&settings);
	TRY(reader_open(&reader, &settings, invocation));
	TRY(rank_read(&reader.recording->features, &rank));
	/* One rank speaks for a job, or its log would have the same notes thousands of times. */
	reader.hide_progress = reader.hide_findings = is_quiet || (rank.number && rank.number != NO_RANK);
	TRY(reduce_whole_recording(&reader, &rank, &reduction));
	TRY(reduction_write(&reduction, output, &size));
	if (!is_quiet)
		notes_add(invocation->notes, "reduced it to %s (%zu bytes)", output, size);
	return NULL;
}

/* The recording stays on this machine, and is kept only if it cannot be reduced. */
static struct error *record_and_reduce(const char *path, struct record_settings *settings,
				       struct invocation *invocation)
{
	AUTO_FREE char *folder = NULL;

	TRY(reduction_check_output(path));
	TRY(folder_create_temporary(&folder));
	AUTO_FREE char *recording = format_string("%s/perf.data", folder);

	leftovers_add(folder);
	leftovers_add(recording);
	settings->shown_output = "to a temporary file";
	struct error *error = record_to_path(recording, settings, invocation) ?:
				      reduce_file(recording, path, settings->quiet, invocation);

	leftovers_forget(recording);
	leftovers_forget(folder);
	if (error && !access(recording, F_OK))
		return error_append(error, "; the recording is kept as %s", recording);
	unlink(recording);
	rmdir(folder);
	return error;
}

struct error *record_for_cluster(const struct rank_recording_settings *cluster,
				 struct record_settings *settings, struct invocation *invocation)
{
	struct record_options *options = &settings->options;
	const char *output = options->output ?: cluster->is_per_rank ? DEFAULT_FOLDER : DEFAULT_SUMMARY;
	AUTO_FREE char *rank_path = NULL;

	TRY(check_options(options));
	options->has_rank = cluster->is_per_rank;
	if (cluster->is_per_rank)
		TRY(error_prefix(launcher_rank(&options->rank), "--per-rank"));
	if (settings->dry_run)
		return NULL;
	if (cluster->is_per_rank) {
		TRY(folder_create(output, 0777));
		output = rank_path = format_string("%s/rank-%" PRIu32 "%s", output, options->rank.number,
						   cluster->reduces ? REDUCTION_SUFFIX : ".data");
	}
	/* If this run fails, a merge must not take an earlier run's file for its result. */
	TRY(file_set_aside(output));
	return cluster->reduces ? record_and_reduce(output, settings, invocation) :
				  record_whole(output, settings, invocation);
}
