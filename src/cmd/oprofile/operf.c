#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/subprocess.h"
#include "capture/proc.h"
#include "cmd/oprofile/event_words.h"
#include "cmd/oprofile/explain.h"
#include "cmd/oprofile/session.h"
#include "cmd/support/recording_run.h"

struct settings {
	struct string_list events;
	const char *pid, *folder, *vmlinux;
	bool is_system_wide, has_call_graph, separates_threads, separates_cpus, appends, converts_lazily,
		explains;
};

struct session_paths {
	char *samples, *current, *previous, *unfinished;
};

static void session_paths_deinit(struct session_paths *paths)
{
	free(paths->samples);
	free(paths->current);
	free(paths->previous);
	free(paths->unfinished);
}

static struct error *add_event_words(struct string_list *words, const struct settings *settings)
{
	AUTO_EVENT_SPECS specs = { 0 };
	bool counts_differ = false;

	TRY(event_specs_from(&specs, &settings->events, true));
	VECTOR_FOR_EACH (spec, &specs)
		counts_differ |= spec->count != specs.items->count;
	VECTOR_FOR_EACH (spec, &specs) {
		string_list_add(words, "-e");
		VECTOR_PUSH(words, event_spec_native(spec, counts_differ));
	}
	if (!counts_differ) {
		string_list_add(words, "-c");
		VECTOR_PUSH(words, format_string("%" PRIu64,
						 specs.count ? specs.items->count : OPROFILE_DEFAULT_COUNT));
	}
	return NULL;
}

/* OProfile's agent writes files that only OProfile reads. */
static void use_our_agent(struct string_list *words, struct notes *notes)
{
	VECTOR_FOR_EACH (word, words) {
		if (!text_equal(*word, "-agentlib:jvmti_oprofile") &&
		    !(text_starts_with(*word, "-agentpath:") &&
		      text_ends_with(*word, "libjvmti_oprofile.so")))
			continue;
		AUTO_FREE char *agent = companion_path("libbrisk-jvmti.so");

		notes_add(notes, agent ? "brisk's Java agent takes the place of OProfile's" :
					 "this brisk has no Java agent, so Java methods will have no names");
		if (agent) {
			free(*word);
			*word = format_string("-agentpath:%s", agent);
		}
	}
}

/* The options of `record`, and the command. */
static struct error *add_record_words(struct string_list *words, const struct settings *settings,
				      struct invocation *invocation)
{
	TRY(add_event_words(words, settings));
	if (settings->has_call_graph)
		string_list_add(words, "-g");
	if (settings->is_system_wide)
		string_list_add(words, "-a");
	words_add_option(words, "-p", settings->pid);
	/* Always, so that runs with any events can share a file. */
	string_list_split(words, "--sample-cpu --sample-identifier", " ");
	words_add_workload(words, invocation);
	use_our_agent(words, invocation->notes);
	return NULL;
}

static void announce_start(bool has_command)
{
	fputs(has_command ? "" : "operf: Press Ctrl-C to stop profiling\n", stderr);
	fputs("operf: Profiler started\n", stderr);
}

static struct error *record_with(const struct string_list *words, const char *path,
				 struct invocation *invocation)
{
	static const struct option_group groups[] = {
		{ .options = record_event_options },
		{ .options = record_target_options },
		{ .options = record_stack_options },
		{ .options = record_field_options },
		{ 0 },
	};
	AUTO_FREE char **copy = NEW_ARRAY(char *, words->count + 1);
	struct arguments arguments = { memcpy(copy, words->items, words->count * sizeof(*copy)),
				       (int)words->count };
	struct record_settings record = { 0 };

	record_settings_init(&record, invocation->config);
	record.options.lacks_buffer_option = true;
	record.options.rate_option = "a larger COUNT in --events";
	struct error *error = options_parse(groups, OPTIONS_FIRST, &record, &arguments, &invocation->given) ?:
				      record_into(path, &record, invocation, arguments.words, announce_start);

	record_settings_deinit(&record);
	options_deinit(groups, &record);
	return error;
}

static uint64_t machine_megahertz(void)
{
	char facts[2048];
	const char *line = proc_read(facts, sizeof(facts), "/proc/cpuinfo") ? strstr(facts, "cpu MHz") : NULL;
	const char *colon = line ? strchr(line, ':') : NULL;

	return colon ? strtoull(colon + 1, NULL, 10) : 0;
}

static struct error *write_settings(const struct settings *settings, const char *folder)
{
	CLEANUP(session_settings_deinit)
	struct session_settings stored = { settings->separates_threads, settings->separates_cpus,
					   machine_megahertz() };

	TRY(session_settings_read(&stored, folder));
	if (settings->vmlinux) {
		free(stored.vmlinux);
		stored.vmlinux = realpath(settings->vmlinux, NULL);
	}
	return session_settings_write(&stored, folder);
}

/* Only what operf writes is removed. Returns whether the folder is gone. */
static bool remove_session(const char *folder)
{
	static const char *const names[] = { SESSION_RECORDING, SESSION_RECORDING ".old", SESSION_SETTINGS };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *path = format_string("%s/%s", folder, names[i]);

		unlink(path);
	}
	return !rmdir(folder) || errno == ENOENT;
}

static struct error *move(const char *from, const char *to)
{
	return rename(from, to) ? error_system(errno, "cannot rename %s to %s", from, to) : NULL;
}

static struct error *keep_run(const struct settings *settings, const struct session_paths *paths,
			      struct notes *notes)
{
	AUTO_FREE char *new = format_string("%s/" SESSION_RECORDING, paths->unfinished);
	AUTO_FREE char *old = format_string("%s/" SESSION_RECORDING, paths->current);

	if (settings->appends && !access(old, F_OK)) {
		TRY(session_add_run(new, old, notes));
		remove_session(paths->unfinished);
		return write_settings(settings, paths->current);
	}
	if (!access(paths->current, F_OK)) {
		remove_session(paths->previous);
		TRY(move(paths->current, paths->previous));
	}
	return move(paths->unfinished, paths->current);
}

static struct error *write_log(const struct session_paths *paths, struct invocation *invocation)
{
	AUTO_FREE char *path = format_string("%s/operf.log", paths->samples),
		       *typed = typed_command_line(invocation);
	AUTO_BUFFER text = { 0 };
	AUTO_SINK sink = { 0 };

	buffer_printf(&text, "%s\nexit status %d\n", typed, invocation->exit_status);
	VECTOR_FOR_EACH (line, &invocation->notes->lines)
		buffer_printf(&text, "%s\n", *line);
	TRY(sink_open(&sink, path, 0600));
	TRY(sink_flush(&sink, &text));
	return sink_finish(&sink);
}

static struct error *lock_folder(const struct session_paths *paths, int *lock)
{
	const char *const sessions[] = { paths->current, paths->previous };

	TRY(folder_create(paths->samples, 0777));
	*lock = open(paths->samples, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*lock < 0)
		return error_system(errno, "cannot open %s", paths->samples);
	if (flock(*lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_create(
			"another operf is writing to %s; wait for it, or choose another --session-dir",
			paths->samples);
	for (size_t i = 0; i < COUNT_OF(sessions); i++) {
		AUTO_FREE char *found = NULL;

		TRY(error_append(session_folder_find(sessions[i], &found),
				 " in another --session-dir, or after moving them away"));
	}
	return NULL;
}

/* What a killed operf recorded can still be read, so it becomes a session of its own. */
static struct error *keep_interrupted_run(const struct session_paths *paths, struct notes *notes)
{
	for (unsigned number = 1;; number++) {
		AUTO_FREE char *folder = format_string("%s/interrupted-%u", paths->samples, number);

		if (!access(folder, F_OK))
			continue;
		notes_add(notes, "an earlier run that did not finish is kept as %s", folder);
		return move(paths->unfinished, folder);
	}
}

/* The earlier sessions are touched only once the new one is whole. */
static struct error *record_session(const struct settings *settings, const struct string_list *words,
				    const struct session_paths *paths, struct invocation *invocation)
{
	AUTO_FREE char *path = format_string("%s/" SESSION_RECORDING, paths->unfinished);
	AUTO_CLOSE int lock = -1;

	TRY(lock_folder(paths, &lock));
	if (!access(path, F_OK))
		TRY(keep_interrupted_run(paths, invocation->notes));
	remove_session(paths->unfinished);
	TRY(folder_create(paths->unfinished, 0777));
	TRY(write_settings(settings, paths->unfinished));
	struct error *error =
		record_with(words, path, invocation) ?: keep_run(settings, paths, invocation->notes);

	if (error && !access(path, F_OK))
		return error_append(error, "; this run is in %s", paths->unfinished);
	if (error) {
		remove_session(paths->unfinished);
		return error;
	}
	invocation_print_notes(invocation);
	fputs("\nProfiling done.\n", stderr);
	return write_log(paths, invocation);
}

static struct error *run(void *context, struct invocation *invocation)
{
	const struct settings *settings = context;
	const char *folder = settings->folder ?: SESSION_FOLDER;
	CLEANUP(session_paths_deinit)
	struct session_paths paths = {
		format_string("%s/samples", folder),
		format_string("%s/samples/" SESSION_CURRENT, folder),
		format_string("%s/samples/previous", folder),
		format_string("%s/samples/unfinished", folder),
	};
	AUTO_STRING_LIST words = { 0 };
	AUTO_CLOSE int vmlinux = -1;

	if ((settings->pid && settings->is_system_wide) || !*folder ||
	    !(settings->pid || settings->is_system_wide || invocation->arguments.count))
		return error_usage(
			*folder ? "name what to profile: a command, or one of --pid and --system-wide" :
				  "--session-dir is empty");
	if (settings->explains) {
		string_list_add(&words, "record");
		explain_omitted(invocation, "append vmlinux session-dir");
	}
	TRY(add_record_words(&words, settings, invocation));
	if (settings->explains)
		return explain_command(invocation, &words);
	if (settings->vmlinux)
		TRY(error_prefix(file_open_regular(settings->vmlinux, &vmlinux), "--vmlinux"));
	return record_session(settings, &words, &paths, invocation);
}

#define SETTINGS struct settings
static const struct option options[] = {
	OPTION_LIST('e', "events", SETTINGS, events, "SPECS",
		    "NAME:COUNT[:UNITMASK[:KERNEL[:USER]]], between commas (default: cycles, every 100000)"),
	OPTION_STRING('p', "pid", SETTINGS, pid, "PID", "profile a running process"),
	OPTION_FLAG('s', "system-wide", SETTINGS, is_system_wide, "profile the whole machine"),
	OPTION_FLAG('g', "callgraph", SETTINGS, has_call_graph, "record call stacks"),
	OPTION_STRING('k', "vmlinux", SETTINGS, vmlinux, "FILE", "let the reports use this kernel image"),
	OPTION_STRING('d', "session-dir", SETTINGS, folder, "DIR",
		      "keep the sessions here, not in ./" SESSION_FOLDER),
	OPTION_FLAG('t', "separate-thread", SETTINGS, separates_threads,
		    "give each thread a column in the reports"),
	OPTION_FLAG('c', "separate-cpu", SETTINGS, separates_cpus, "give each CPU a column in the reports"),
	OPTION_FLAG('a', "append", SETTINGS, appends, "add to the current session"),
	OPTION_FLAG('l', "lazy-conversion", SETTINGS, converts_lazily,
		    "convert nothing while the command runs (always so)"),
	OPTION_EXPLAIN(SETTINGS, explains),
	OPTION_REFUSED('V', "verbose", "use 'brisk record -v'"),
	OPTION_VERSION,
	OPTION_END,
};

static const struct command operf = {
	.name = "operf",
	.summary = "OProfile's recorder: sample into ./oprofile_data",
	.usage = "[OPTIONS] COMMAND [ARGUMENTS]\n[OPTIONS] --pid PID | --system-wide [COMMAND]",
	.groups = (const struct option_group[]){ { "Options", options }, { 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.run = run,
};
REGISTER_COMMAND(operf);
