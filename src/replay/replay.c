#include "replay/replay.h"

#include <inttypes.h>

#include "replay/pipeline.h"
#include "replay/worker.h"

struct replay {
	struct recording *recording;
	struct replay_options options;
	struct notes *notes;
	struct binary_store *binaries;
	struct sequencer *sequencer; /* kept after the run for the threads' names */
	struct replay_totals totals;
	struct unwind_tables *tables;
	struct quality quality;
};

struct recorded_system recorded_system_of(const struct recording *recording)
{
	const struct event *first_event = recording->events.items[0];

	return (struct recorded_system){
		.hostname = recording->features.hostname,
		.os_release = recording->features.os_release,
		.machine = recording_machine(recording),
		.end_seconds = recording->modified_seconds,
		.nanoseconds = recording->features.last_sample_time - recording->features.first_sample_time,
		.first_sample_time = recording->features.first_sample_time,
		.first_event_id = first_event->ids.count ? first_event->ids.items[0] : 0,
	};
}

struct replay *replay_create(struct recording *recording, const struct replay_options *options,
			     struct notes *notes)
{
	struct replay *replay = NEW(struct replay);
	struct recorded_system system = recorded_system_of(recording);

	replay->recording = recording;
	replay->options = *options;
	replay->notes = notes;
	replay->options.symbols.jobs = options->jobs;
	replay->binaries = binary_store_create(&replay->options.symbols, &system, notes);
	replay->tables = unwind_tables_create();
	quality_init(&replay->quality, recording, replay->tables);
	return replay;
}

void replay_destroy(struct replay *replay)
{
	if (!replay)
		return;
	quality_deinit(&replay->quality);
	unwind_tables_destroy(replay->tables);
	sequencer_destroy(replay->sequencer);
	binary_store_destroy(replay->binaries);
	free(replay);
}

struct error *replay_run(struct replay *replay, const struct consumer *consumer)
{
	struct consumer demand = consumers_demand(consumer);

	replay->sequencer = sequencer_create(replay->recording, replay->binaries, &demand, &replay->totals);
	struct error *error = pipeline_run(replay->sequencer, consumer, &replay->options, &replay->quality);

	quality_finish(&replay->quality);
	if (replay->totals.unknown_id_samples)
		notes_add(replay->notes,
			  "%s: %" PRIu64
			  " samples were left out because they belong to no event that it describes",
			  replay->recording->name, replay->totals.unknown_id_samples);
	return error;
}

const struct replay_totals *replay_totals(const struct replay *replay)
{
	return &replay->totals;
}

struct binary_store *replay_binaries(const struct replay *replay)
{
	return replay->binaries;
}

const struct quality *replay_quality(const struct replay *replay)
{
	return &replay->quality;
}
