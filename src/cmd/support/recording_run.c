#include "cmd/support/recording_run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/leftovers.h"
#include "perfdata/held_files.h"

#define MEBIBYTE (1024.0 * 1024.0)

enum { LIVE_PIPE_BYTES = 1 << 20 };

static struct record_context context_of(struct invocation *invocation, char *const *command)
{
	return (struct record_context){
		.command = command,
		.command_line = invocation->command_line,
		.cache_folder = invocation->cache_folder,
		.notes = invocation->notes,
	};
}

static void announce(const char *line)
{
	AUTO_SINK errors = { 0 };
	AUTO_BUFFER text = { 0 };

	sink_init(&errors, STDERR_FILENO, "standard error");
	buffer_printf(&text, "[ %s record: %s ]\n", stands_in_for_perf() ? "perf" : "brisk", line);
	error_discard(sink_flush(&errors, &text));
}

static void describe_events(const struct recorder *recorder)
{
	struct record_result result = recorder_result(recorder);
	AUTO_BUFFER text = { 0 };
	AUTO_STRING_LIST lines = { 0 };

	recorder_describe_events(recorder, &text);
	buffer_printf(&text, "buffers of %zu KiB", result.buffer_bytes / 1024);
	if (result.other_buffer_bytes != result.buffer_bytes)
		buffer_printf(&text, ", and of %zu KiB on the CPUs that the target is not bound to",
			      result.other_buffer_bytes / 1024);
	string_list_split(&lines, buffer_string(&text), "\n");
	VECTOR_FOR_EACH (line, &lines)
		announce(*line);
}

static void describe_result(struct record_result result, const struct record_settings *settings)
{
	AUTO_BUFFER line = { 0 };

	if (settings->verbosity) {
		buffer_printf(&line, "%u thread%s emptied the buffers", result.threads,
			      result.threads == 1 ? "" : "s");
		announce(buffer_string(&line));
		line.size = 0;
	}
	if (stands_in_for_perf()) {
		buffer_printf(&line, "Woken up %" PRIu64 " times to write data", result.wakeups);
		announce(buffer_string(&line));
		line.size = 0;
	}
	buffer_printf(&line, "Captured and wrote %.3f MB %s (%" PRIu64 " samples)",
		      (double)result.bytes / MEBIBYTE,
		      settings->shown_output ?:
			      result.path    ?:
					       "-",
		      result.samples);
	if (settings->options.compression_level && result.bytes)
		buffer_printf(&line, ", compressed (original %.3f MB, ratio is %.3f)",
			      (double)result.uncompressed_bytes / MEBIBYTE,
			      (double)result.uncompressed_bytes / (double)result.bytes);
	announce(buffer_string(&line));
}

/* The command may run on for hours after the output has failed, so the error cannot wait for it. */
static struct error *wait_for_command(struct recorder *recorder, struct invocation *invocation,
				      struct error *error)
{
	if (error && error->kind != ERROR_STOP && recorder_command_is_running(recorder))
		print_message("%s; the command goes on unrecorded", error->message);
	invocation->exit_status = recorder_wait(recorder);
	return error;
}

struct error *record_to_output(struct record_settings *settings, struct invocation *invocation,
			       char *const *command)
{
	struct record_context context = context_of(invocation, command);
	AUTO_RECORDER *recorder = NULL;

	if (settings->dry_run)
		return record_options_check(&settings->options);
	if (settings->quiet)
		context.notes = NULL;
	else
		context.announce = announce;
	TRY(recorder_create(&settings->options, &context, &recorder));
	invocation_print_notes(invocation);
	if (settings->verbosity)
		describe_events(recorder);
	TRY(wait_for_command(recorder, invocation, recorder_run(recorder)));
	invocation_print_notes(invocation);
	if (!settings->quiet)
		describe_result(recorder_result(recorder), settings);
	return NULL;
}

struct error *record_into(const char *path, struct record_settings *settings, struct invocation *invocation,
			  char *const *command, void (*on_start)(bool has_command))
{
	struct record_context context = context_of(invocation, command);
	AUTO_RECORDER *recorder = NULL;

	settings->options.output = path;
	context.on_start = on_start;
	TRY(recorder_create(&settings->options, &context, &recorder));
	invocation_print_notes(invocation);
	return wait_for_command(recorder, invocation, recorder_run(recorder));
}

/* The recorder catches signals until we wait for the command, and by then the folder is gone. */
static struct error *record_in_folder(const char *folder, struct record_options *options,
				      struct invocation *invocation, char *const *command,
				      struct recording **out)
{
	AUTO_FREE char *path = format_string("%s/perf.data", folder);
	struct record_context context = context_of(invocation, command);
	AUTO_RECORDER *recorder = NULL;

	options->output = path;
	leftovers_add(folder);
	leftovers_add(path);
	struct error *error = recorder_create(options, &context, &recorder);

	invocation_print_notes(invocation);
	error = error ?: recorder_run(recorder) ?: recording_open(path, invocation->notes, out);
	options->output = NULL;
	folder_remove(folder);
	leftovers_forget(path);
	leftovers_forget(folder);
	return recorder ? wait_for_command(recorder, invocation, error) : error;
}

struct error *record_and_open(struct record_settings *settings, struct invocation *invocation,
			      bool adds_jit_flags, struct recording **out)
{
	struct record_options *options = &settings->options;
	AUTO_FREE char *folder = NULL;

	TRY(folder_create_temporary(&folder));
	options->adds_jit_flags = adds_jit_flags && !options->target.pids.count;
	options->held = held_files_create();
	struct error *error = record_in_folder(folder, options, invocation, invocation->arguments.words, out);

	if (!error)
		(*out)->held = TAKE(options->held);
	held_files_destroy(TAKE(options->held));
	return error;
}

static void *run_live(void *context)
{
	struct live_recording *live = context;

	live->error = recorder_run(live->recorder);
	descriptor_close(&live->descriptor);
	return NULL;
}

static struct error *start_thread(struct live_recording *live, struct record_settings *settings,
				  const struct record_context *context)
{
	settings->options.no_totals = !settings->options.counted_events.count;
	settings->options.no_cache = true;
	TRY(recorder_create(&settings->options, context, &live->recorder));

	int code = pthread_create(&live->thread, NULL, run_live, live);
	if (!code)
		return NULL;
	recorder_destroy(TAKE(live->recorder));
	return error_system(code, "cannot start a thread");
}

struct error *live_recording_start(struct live_recording *live, struct record_settings *settings,
				   struct invocation *invocation, char *const *command,
				   unsigned round_milliseconds, struct recording **out)
{
	struct record_context context = context_of(invocation, command);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	fcntl(ends[1], F_SETPIPE_SZ, LIVE_PIPE_BYTES);
	*live = (struct live_recording){ .descriptor = ends[1] };
	context.descriptor = ends[1];
	context.round_milliseconds = round_milliseconds;

	struct error *error = start_thread(live, settings, &context);
	if (error) {
		close(ends[0]);
		close(ends[1]);
		return error;
	}
	invocation_print_notes(invocation);
	error = recording_open_descriptor(ends[0], "the live recording", (struct span){ 0 },
					  invocation->notes, out);
	/* If the recorder failed, that is why. */
	return error ? error_first(live_recording_finish(live, invocation), error) : NULL;
}

struct error *live_recording_finish(struct live_recording *live, struct invocation *invocation)
{
	if (!live->recorder)
		return NULL;
	recorder_stop(live->recorder);
	pthread_join(live->thread, NULL);
	invocation->exit_status = recorder_wait(live->recorder);
	recorder_destroy(TAKE(live->recorder));
	if (live->error && live->error->kind == ERROR_STOP)
		error_discard(TAKE(live->error));
	return TAKE(live->error);
}
