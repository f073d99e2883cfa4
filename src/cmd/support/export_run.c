#include "cmd/support/export_run.h"

#include "base/file.h"
#include "cmd/support/profile_input.h"
#include "perfdata/event_lookup.h"

struct sample_run {
	struct reader reader;
	bool *unwanted_events;
	struct error *damage;
};

/* Damage waits until the format has closed its output. Any other error leaves no output. */
static struct error *run_pipeline(void *context, const struct consumer *consumer)
{
	struct sample_run *run = context;
	struct consumer narrowed = *consumer;

	narrowed.unwanted_events = run->unwanted_events;
	struct error *error = reader_run(&run->reader, &narrowed);

	if (!error || error->kind != ERROR_DAMAGE)
		return error;
	run->damage = error;
	return NULL;
}

static struct error *choose_event(const struct export_format *format, const char *name,
				  struct sample_run *run, struct notes *notes)
{
	const struct recording *recording = run->reader.recording;
	const struct event *chosen = NULL;

	if (name)
		TRY(recording_find_event(recording, name, &chosen));
	VECTOR_FOR_EACH (event, &recording->events) {
		if (name || !format->holds_one_event || event_is_dummy(*event))
			continue;
		if (chosen)
			notes_add(notes,
				  "this format holds one event, here %s; --event-filter chooses another",
				  chosen->name);
		chosen = chosen ?: *event;
	}
	run->unwanted_events = NEW_ARRAY(bool, recording->events.count);
	VECTOR_FOR_EACH (event, &recording->events)
		run->unwanted_events[(*event)->index] = chosen && *event != chosen;
	return NULL;
}

static struct error *write_samples(const struct export_format *format, struct export_job *job,
				   const char *event, struct reader_settings *settings,
				   struct invocation *invocation)
{
	struct sample_run run = { 0 };
	struct error *error = reader_open(&run.reader, settings, invocation);

	job->recording = run.reader.recording;
	job->run = run_pipeline;
	job->context = &run;
	error = error ?: choose_event(format, event, &run, job->notes);
	error = error ?: format->write_samples(job);
	error = error ?: sink_finish(job->sink);
	reader_deinit(&run.reader);
	free(run.unwanted_events);
	return error_first(error, run.damage);
}

static struct error *write_profile(const struct export_format *format, const struct export_job *job,
				   const char *name, struct reader_settings *settings,
				   struct invocation *invocation)
{
	AUTO_PROFILE profile = { .finds_functions = true };
	struct error *damage = profile_input_load(&profile, settings, invocation), *error = NULL;
	const struct profile_event *event = NULL;

	if (!profile.entries.count)
		return damage ?:
				error_create(
					"there are no samples to export; record for longer, or loosen the filters");
	if (name || format->holds_one_event)
		error = profile_input_choose_event(&profile, name, job->notes, &event);
	error = error ?: format->write_profile(job, &profile, event);
	return error_first(error ?: sink_finish(job->sink), damage);
}

struct error *export_run(const struct export_format *format, const char *output, const char *event,
			 struct reader_settings *settings, struct invocation *invocation)
{
	const char *input =
		format->write_profile ? profile_input_path(settings) : reader_input_path(settings);
	AUTO_SINK sink = { 0 };
	struct export_job job = { &sink, invocation->notes, path_base_name(input) };

	if (file_is_same(input, output))
		return error_usage("%s is the input, and would be overwritten", output);
	TRY(sink_open(&sink, output, 0666));
	if (sink.is_terminal && format->is_binary)
		return error_usage("%s is no text for a terminal; name a file with -o", format->name);
	TRY((format->write_profile ? write_profile(format, &job, event, settings, invocation) :
				     write_samples(format, &job, event, settings, invocation)));
	if (!text_equal(output, "-"))
		notes_add(invocation->notes, "wrote %s", output);
	return NULL;
}
