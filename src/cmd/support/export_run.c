#include "cmd/support/export_run.h"

#include "base/file.h"
#include "cmd/support/reader.h"
#include "perfdata/event_lookup.h"

struct sample_run {
	struct reader *reader;
	bool *unwanted_events;
	struct error *damage;
};

/* Damage waits until the format has closed its output. Any other error leaves no output. */
static struct error *run_pipeline(void *context, const struct consumer *consumer)
{
	struct sample_run *run = context;
	struct consumer narrowed = *consumer;

	narrowed.unwanted_events = run->unwanted_events;
	struct error *error = reader_run(run->reader, &narrowed);

	if (!error || error->kind != ERROR_DAMAGE)
		return error;
	run->damage = error;
	return NULL;
}

/* The recording's events with their families, before any sample is counted. */
static struct profile *list_events(const struct recording *recording)
{
	AUTO_LEDGER *ledger = ledger_create(&(struct ledger_options){ GRAIN_FUNCTION });
	AUTO_SAMPLE_COLLECTOR collector;

	sample_collector_init(&collector, ledger, recording);
	return ledger_profile(ledger);
}

static struct error *choose_event(const struct export_format *format, const char *name,
				  struct sample_run *run, struct notes *notes)
{
	const struct recording *recording = run->reader->recording;
	AUTO_PROFILE *listed = list_events(recording);
	const struct profile_event *events = listed->events.items;
	uint32_t chosen = name ? profile_event_named(listed, name) : NO_EVENT;
	const struct event *found;

	if (name && chosen == NO_EVENT) {
		TRY(recording_find_event(recording, name, &found));
		chosen = found->index;
	}
	for (uint32_t i = 0; !name && format->holds_one_event && i < recording->events.count; i++) {
		if (event_is_dummy(recording->events.items[i]))
			continue;
		if (chosen == NO_EVENT)
			chosen = events[i].family;
		else if (chosen != events[i].family)
			notes_add(notes,
				  "this format holds one event, here %s; --event-filter chooses another",
				  events[chosen].name);
	}
	run->unwanted_events = NEW_ARRAY(bool, recording->events.count);
	for (uint32_t i = 0; chosen != NO_EVENT && i < recording->events.count; i++)
		run->unwanted_events[i] = i != chosen && events[i].family != chosen;
	return NULL;
}

static struct error *write_samples(const struct export_format *format, struct export_job *job,
				   const char *event, struct reader *reader)
{
	struct sample_run run = { reader };
	AUTO_FREE char *what = format_string("the format %s", format->name);
	struct error *error = reader_needs_recording(reader, what);

	job->recording = reader->recording;
	job->run = run_pipeline;
	job->context = &run;
	error = error ?: choose_event(format, event, &run, job->notes);
	error = error ?: format->write_samples(job);
	error = error ?: sink_finish(job->sink);
	free(run.unwanted_events);
	return error_first(error, run.damage);
}

static struct error *write_profile(const struct export_format *format, const struct export_job *job,
				   const char *name, struct reader *reader,
				   const struct ledger_options *options)
{
	AUTO_PROFILE *profile = NULL;
	uint32_t event = NO_EVENT;

	TRY(reader_refuse_counts(reader));
	reader_prepare(reader, options);
	struct error *error = NULL, *damage = reader_profile(reader, NULL, &profile);

	if (profile_event_named(profile, NULL) == NO_EVENT)
		return damage ?:
				error_create(
					"there are no samples to export; record for longer, or loosen the filters");
	if (name || format->holds_one_event)
		error = reader_choose_event(reader, &profile, name, &event);
	error = error ?: format->write_profile(job, profile, event);
	return error_first(error ?: sink_finish(job->sink), damage);
}

static struct error *write_output(const struct export_format *format, struct export_job *job,
				  const char *event, struct reader_settings *settings,
				  struct invocation *invocation)
{
	const struct ledger_options options = { .finds_functions = true,
						.keeps_source_paths = job->has_lines };
	AUTO_READER reader = { 0 };
	struct rank rank = { NO_RANK };

	TRY(reader_open_profile(&reader, settings, &options, invocation));
	if (reader.recording)
		TRY(error_prefix(rank_read(&reader.recording->features, &rank), "%s", reader.name));
	else if (reader.stored.sources.count == 1)
		rank = reader.stored.sources.items[0].rank;
	job->rank = rank.number;
	return format->write_profile && !(reader.recording && format->write_samples) ?
		       write_profile(format, job, event, &reader, &options) :
		       write_samples(format, job, event, &reader);
}

struct error *export_run(const struct export_format *format, const char *output, const char *event,
			 struct reader_settings *settings, struct invocation *invocation)
{
	const char *input = settings->input =
		format->write_profile ? profile_input_path(settings) : reader_input_path(settings);
	AUTO_SINK sink = { 0 };
	struct export_job job = { &sink, invocation->notes, path_base_name(input),
				  .has_lines = settings->stacks.places_calls };

	if (file_is_same(input, output))
		return error_usage("%s is the input, and would be overwritten", output);
	TRY(sink_open(&sink, output, 0666));
	if (sink.is_terminal && format->is_binary)
		return error_usage("%s is no text for a terminal; name a file with -o", format->name);
	TRY(write_output(format, &job, event, settings, invocation));
	if (!text_equal(output, "-"))
		notes_add(invocation->notes, "wrote %s", output);
	return NULL;
}
