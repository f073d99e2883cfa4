/* From any input to a profile, and from a recording to a reduction. */
#include "analysis/cluster/reducer.h"
#include "profile/events.h"
#include "session/reader.h"

struct error *check_switches(const struct recording *recording, const char *name)
{
	if (recording && recording_has_switches(recording))
		return NULL;
	return error_create(
		"%s does not tell how many threads ran at a time; that takes a recording made with --latency",
		name);
}

bool reader_adds_wall_time(const struct reader *reader)
{
	return reader->recording && recording_has_stretches(reader->recording, STRETCH_UNSAMPLED);
}

void reader_prepare(struct reader *reader, const struct ledger_options *options)
{
	const struct filter *filter = reader->options.filter;
	struct ledger_options filtering = *options;

	/* The pipeline drops samples for less, but cannot mark them. */
	filtering.filter = filter && (options->marks_filtered || !reader->recording) ? filter : NULL;
	if (filtering.filter) {
		reader->early_filter =
			(struct filter){ .cpus = filter->cpus, .times = filter->times, .side = filter->side };
		reader->options.filter = &reader->early_filter;
	}
	filtering.jobs = reader->options.jobs;
	reader->ledger = ledger_create(&filtering);
	if (reader->recording)
		sample_collector_init(&reader->collector, reader->ledger, reader->recording);
	else
		ledger_add_profile(reader->ledger, reader->stored.profile);
	if (options->adds_wall_time && reader_adds_wall_time(reader))
		ledger_wall_time_event(reader->ledger);
}

struct error *reader_count(struct reader *reader, const struct consumer *others)
{
	AUTO_FINDINGS findings = { 0 };

	if (reader->recording) {
		struct consumer collector = sample_collector_consumer(&reader->collector);

		collector.next = others;
		struct error *error = reader_run(reader, &collector);

		if (ledger_options(reader->ledger)->adds_wall_time && reader_adds_wall_time(reader)) {
			AUTO_PROFILE *parts = ledger_profile(reader->ledger);

			ledger_add_wall_time(reader->ledger, parts, &reader->wall_rows);
		}
		return error;
	}
	findings_of_reduction(&findings, &reader->stored);
	if (!reader->hide_findings)
		findings_add_notes(&findings, reader->host.notes);
	return TAKE(reader->damage);
}

struct error *reader_profile(struct reader *reader, const struct consumer *others, struct profile **out)
{
	struct error *error =
		(ledger_options(reader->ledger)->weighs_latency ? check_switches(reader->recording, reader->name) : NULL) ?:
			reader_count(reader, others);

	ledger_seal(reader->ledger);
	*out = ledger_profile(reader->ledger);
	VECTOR_FOR_EACH (event, &(*out)->events)
		if (!error && event->total.weight == UINT64_MAX)
			error = error_create(
				"%s: the weights add up to more than 64 bits hold, so the result is wrong",
				reader->name);
	return error;
}

struct error *reader_choose_event(struct reader *reader, struct profile **profile, const char *name,
				  uint32_t *out)
{
	if ((!name || text_equal(name, WALL_TIME_EVENT_NAME)) &&
	    ledger_add_wall_time(reader->ledger, *profile, NULL)) {
		profile_destroy(*profile);
		*profile = ledger_profile(reader->ledger);
	}
	TRY(profile_find_event(*profile, name, out));
	if (!name)
		profile_note_event(*profile, *out, reader->host.notes);
	return NULL;
}

struct error *reduce_recording(struct reader *reader, const struct rank *rank, struct reduction *out)
{
	const struct recording *recording = reader->recording;
	struct rank recorded_rank;

	TRY(reader_refuse_counts(reader));
	if (!rank)
		TRY(error_prefix(rank_read(&recording->features, &recorded_rank), "%s", recording->name));
	CLEANUP(reducer_deinit) struct reducer reducer;

	reducer_init(&reducer, recording, !filter_is_empty(reader->options.filter));
	reader_prepare(reader, &(struct ledger_options){ SUMMARY_LEDGER_OPTIONS, .adds_wall_time = true });
	TRY(reader_count(reader, &reducer.consumer));
	out->profile = ledger_profile(reader->ledger);
	reducer_conclude(&reducer, reader->replay, rank ? *rank : recorded_rank, out);
	return NULL;
}

struct error *reduce_whole_recording(struct reader *reader, const struct rank *rank, struct reduction *out)
{
	const struct recording *recording = reader->recording;

	/* A recording in pipe mode shows only at its end that it was cut. */
	if (!recording->is_cut_short)
		TRY(reduce_recording(reader, rank, out));
	if (!recording->is_cut_short)
		return NULL;
	reduction_deinit(out);
	return error_create(
		"%s is damaged: it is truncated or unfinished; `brisk reduce` saves what it holds",
		recording->name);
}
