#include "cmd/support/scripting.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/subprocess.h"
#include "cmd/support/subcommand.h"
#include "scripting/dlfilter.h"
#include "scripting/library.h"
#include "scripting/session.h"
#include "scripting/starter.h"

#define SETTINGS struct scripting_settings
const struct option scripting_options[] = {
	OPTION_STRING('s', "script", SETTINGS, script, "FILE",
		      "give the samples to this Python or Perl script; further words are its arguments"),
	OPTION_STRING('g', "gen-script", SETTINGS, starter_language, "LANGUAGE",
		      "write perf-script.py or perf-script.pl, with a handler for each recorded event"),
	OPTION_FLAG('l', "list", SETTINGS, lists_scripts, "list the scripts that come with brisk"),
	OPTION_STRING(0, "dlfilter", SETTINGS, filter, "FILE", "let this shared object choose the samples"),
	OPTION_REPEATED(0, "dlarg", SETTINGS, filter_arguments, "WORD", "pass an argument to it"),
	OPTION_FLAG(0, "list-dlfilters", SETTINGS, lists_filters,
		    "list the filters in this folder, and those installed"),
	OPTION_FLAG(
		'v', "verbose", SETTINGS, is_verbose,
		"say what was read, and from which files the names came; with --list-dlfilters, add long descriptions"),
	OPTION_END,
};

/* What the three forms that run a script have in common. */
struct job {
	const struct scripting_settings *settings;
	struct reader_settings *input;
	struct invocation *invocation;
};

bool scripting_is_wanted(const struct scripting_settings *settings, const struct invocation *invocation)
{
	return settings->script || settings->starter_language || settings->lists_scripts ||
	       settings->lists_filters || invocation->arguments.count;
}

static struct error *run_filtered(const struct scripting_settings *settings, struct reader *reader,
				  const struct consumer *consumer, bool makes_text)
{
	struct dlfilter *filter = NULL;

	if (!settings->filter)
		return settings->filter_arguments.count ? error_usage("--dlarg needs --dlfilter") :
							  reader_run(reader, consumer);
	struct error *error = dlfilter_open(settings->filter, &settings->filter_arguments, &filter);

	if (!error)
		error = reader_run(reader, dlfilter_wrap(filter, consumer, makes_text, &reader->options));
	return error_first(error, dlfilter_close(filter));
}

struct error *scripting_filter_text(const struct scripting_settings *settings, struct reader *reader,
				    const struct consumer *consumer)
{
	return run_filtered(settings, reader, consumer, true);
}

/* ERROR_STOP would hide the notes, and any error that follows it. */
static struct error *unless_stop(struct error *error)
{
	return error && error->kind == ERROR_STOP && error_discard(error) ? NULL : error;
}

/* Reads from `descriptor`, which it takes over, unless that is negative. */
static struct error *run_script(const struct job *job, const char *script, struct arguments arguments,
				int descriptor)
{
	struct invocation *invocation = job->invocation;
	struct script_request request = {
		.arguments = arguments.words,
		.argument_count = (size_t)arguments.count,
		.wants_source_lines = job->input->stacks.inlines != INLINE_NEVER,
		.hides_stacks = job->settings->hides_stacks,
		.exit_status = &invocation->exit_status,
	};
	struct script_session *session;
	struct recording *recording;
	AUTO_CLOSE int input = descriptor;
	AUTO_READER reader = { 0 };
	AUTO_FREE char *path = NULL;

	TRY(script_locate(script, &request.language, &path));
	request.path = path;
	interrupt_catch();
	input = -1;
	if (descriptor < 0)
		TRY(recording_open(reader_input_path(job->input), invocation->notes, &recording));
	else
		TRY(recording_open_descriptor(descriptor, "the live recording", (struct span){ 0 },
					      invocation->notes, &recording));
	TRY(reader_adopt(&reader, recording, job->input, invocation));
	reader.hide_progress = isatty(STDOUT_FILENO);
	struct error *error = script_session_start(&request, recording, invocation->notes, &session);

	if (!error)
		error = run_filtered(job->settings, &reader, script_session_consumer(session), false);
	return error_first(unless_stop(error), unless_stop(script_session_finish(session)));
}

static struct error *write_starter(const struct job *job)
{
	const struct language *language;
	AUTO_READER reader = { 0 };
	AUTO_TRACE_CATALOG catalog = { 0 };
	AUTO_BUFFER text = { 0 };
	AUTO_BUFFER old_text = { 0 };
	AUTO_SINK file = { 0 };

	const char *word = job->settings->starter_language, *dot = strrchr(word, '.');

	TRY(language_find(dot ? dot + 1 : word, &language));
	TRY(reader_open(&reader, job->input, job->invocation));
	TRY(trace_catalog_read(&catalog, reader.recording, job->invocation->notes));
	starter_write(&text, language, reader.recording, &catalog);
	AUTO_FREE char *name = dot ? copy_string(word) : format_string("perf-script.%s", language->extension);
	/* A starter is there to be edited, and the edits must not be lost. */
	bool was_edited = !error_discard(file_read(name, SIZE_MAX, &old_text)) &&
			  !text_equal(buffer_string(&old_text), buffer_string(&text));

	TRY(sink_open(&file, name, 0666 | (was_edited ? SINK_KEEPS_OLD : 0)));
	TRY(sink_flush(&file, &text));
	TRY(sink_finish(&file));
	if (was_edited)
		notes_add(job->invocation->notes, "the former %s is now %s.old", name, name);
	fprintf(stderr, "generated %s script: %s\n", language->title, name);
	return NULL;
}

static struct arguments skip(struct arguments arguments, size_t count)
{
	return (struct arguments){ arguments.words + count, arguments.count - (int)count };
}

static struct error *record_for(const struct job *job, const struct listed_script *script,
				struct arguments arguments)
{
	job->invocation->arguments = arguments;
	return command_hand_over("record", &script->record_options, job->invocation);
}

static struct error *check_argument_count(const struct listed_script *script, struct arguments arguments)
{
	if ((size_t)arguments.count < listed_script_required_arguments(script))
		return error_usage("%s needs the arguments %s", script->name, script->arguments);
	return NULL;
}

/* As in perf, -i may come among the script's arguments. After "--" all are the script's. */
static struct error *report_with(const struct job *job, const struct listed_script *script,
				 struct arguments arguments)
{
	static const char joined[] = "--input=";
	struct arguments kept = { arguments.words, 0 };
	bool are_options = true;

	for (int i = 0; i < arguments.count; i++) {
		char *word = arguments.words[i];

		if (are_options && text_equal(word, "--"))
			are_options = false;
		else if (are_options && text_starts_with(word, joined))
			job->input->input = word + strlen(joined);
		else if (are_options && (text_equal(word, "-i") || text_equal(word, "--input")) &&
			 i + 1 < arguments.count)
			job->input->input = arguments.words[++i];
		else
			kept.words[kept.count++] = word;
	}
	TRY(check_argument_count(script, kept));
	return run_script(job, script->path, kept, -1);
}

static struct error *start_recorder(const struct listed_script *script, struct arguments arguments,
				    int *output, pid_t *pid)
{
	static const char *const first[] = { "/proc/self/exe", "record", "-q", "-o", "-" };
	VECTOR(const char *) words = { 0 };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot start the recorder");
	for (size_t i = 0; i < COUNT_OF(first); i++)
		VECTOR_PUSH(&words, first[i]);
	VECTOR_FOR_EACH (option, &script->record_options)
		VECTOR_PUSH(&words, *option);
	for (int i = 0; i <= arguments.count; i++)
		VECTOR_PUSH(&words, arguments.words[i]);
	struct error *error = subprocess_start(
		words.items, (struct subprocess_streams){ SUBPROCESS_INHERIT, ends[1], SUBPROCESS_INHERIT },
		pid);

	VECTOR_DEINIT(&words);
	close(ends[1]);
	*output = ends[0];
	if (error)
		descriptor_close(output);
	return error;
}

static struct error *run_live(const struct job *job, const struct listed_script *script,
			      struct arguments arguments)
{
	size_t own_count = text_ends_with(script->name, "top") ? (size_t)arguments.count :
								 listed_script_required_arguments(script);
	int output = -1;
	pid_t recorder = 0;

	if (job->input->input)
		return error_usage("a script's name alone records afresh; to read %s, write `report %s`",
				   job->input->input, script->name);
	TRY(check_argument_count(script, arguments));
	TRY(start_recorder(script, skip(arguments, own_count), &output, &recorder));
	struct error *error =
		run_script(job, script->path, (struct arguments){ arguments.words, (int)own_count }, output);

	/* A script that fails leaves the recorder running. */
	if (error || job->invocation->exit_status)
		kill(recorder, SIGINT);
	subprocess_wait(recorder);
	return error;
}

static void add_all_cpus(struct script_library *library)
{
	VECTOR_FOR_EACH (script, library)
		string_list_add(&script->record_options, "--all-cpus");
}

static struct error *run_by_name(const struct job *job, struct arguments arguments)
{
	const char *first = arguments.words[0];
	bool is_abbreviation = strlen(first) > 2;
	bool records = is_abbreviation && text_starts_with("record", first),
	     reports = is_abbreviation && text_starts_with("report", first);
	AUTO_SCRIPT_LIBRARY library = { 0 };
	const struct listed_script *script;

	if (records || reports)
		arguments = skip(arguments, 1);
	if (!arguments.count)
		return error_usage("%s needs a script's name; `brisk script -l` lists them", first);
	TRY(script_library_read(&library));
	script_library_add_perfs(&library);
	if (job->settings->records_all_cpus)
		add_all_cpus(&library);
	TRY(script_library_find(&library, arguments.words[0], &script));
	return (records ? record_for : reports ? report_with : run_live)(job, script, skip(arguments, 1));
}

static struct error *print_list(const struct job *job)
{
	AUTO_SCRIPT_LIBRARY library = { 0 };
	AUTO_BUFFER text = { 0 };

	if (job->settings->lists_scripts) {
		TRY(script_library_read(&library));
		script_library_describe(&library, &text);
	} else if (job->settings->lists_filters) {
		TRY(dlfilters_describe(&text, job->settings->is_verbose));
	} else {
		languages_describe(&text);
	}
	return sink_flush(invocation_output(job->invocation), &text);
}

struct error *scripting_run(const struct scripting_settings *settings, struct reader_settings *input,
			    struct invocation *invocation)
{
	const struct job job = { settings, input, invocation };

	if (!!settings->script + !!settings->starter_language + settings->lists_scripts +
		    settings->lists_filters >
	    1)
		return error_usage("choose one of -s, -g, -l and --list-dlfilters");
	if (settings->lists_scripts || settings->lists_filters ||
	    (settings->script && text_equal(settings->script, "lang")))
		return print_list(&job);
	if (settings->starter_language)
		return invocation->arguments.count ?
			       error_usage("unexpected argument '%s'; name a recording with -i",
					   invocation->arguments.words[0]) :
			       write_starter(&job);
	if (settings->script)
		return run_script(&job, settings->script, invocation->arguments, -1);
	return run_by_name(&job, invocation->arguments);
}
