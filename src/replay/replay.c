#include "replay/replay.h"

#include <inttypes.h>

#include "base/clock.h"
#include "replay/pipeline.h"
#include "replay/worker.h"
#include "symbols/kernel/copied_code.h"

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

static uint64_t clock_zero_of(const struct recording *recording)
{
	const struct clock_reference *clock = &recording->features.clock;

	return clock->known && clock->wall_nanoseconds >= clock->clock_nanoseconds ?
		       clock->wall_nanoseconds - clock->clock_nanoseconds :
		       0;
}

/* A recorder makes its file before the run starts. A copy was made in less time than the run took. */
static uint64_t start_time_of(const struct recording *recording)
{
	const uint64_t least_run = 50 * NANOSECONDS_PER_MILLISECOND, drift = 3600 * NANOSECONDS_PER_SECOND;
	const struct features *features = &recording->features;
	uint64_t run = MAXIMUM(features->last_sample_time - features->first_sample_time, least_run);
	uint64_t boot = clock_nanoseconds(CLOCK_REALTIME) - clock_nanoseconds(CLOCK_BOOTTIME);

	if (features->clock.known)
		return features->clock.wall_nanoseconds;
	if (recording->created_time && recording->created_time + run <= recording->modified_time)
		return recording->created_time;
	/* The kernel's own clock counts from the boot, but is not corrected. */
	return MAXIMUM(MINIMUM(boot + features->first_sample_time, recording->modified_time), drift) - drift;
}

/* A file server's clock may be behind ours. */
static uint64_t end_time_of(const struct recording *recording)
{
	uint64_t zero = clock_zero_of(recording), last = recording->features.last_sample_time;

	return MAXIMUM(recording->modified_time, zero && last ? zero + last : 0);
}

/* brisk's recorder reads the clock as it starts to write a stream. */
static bool is_in_progress(const struct recording *recording)
{
	const struct clock_reference *clock = &recording->features.clock;

	return !recording->modified_seconds && clock->known &&
	       clock_nanoseconds(CLOCK_REALTIME) - clock->wall_nanoseconds < 10 * NANOSECONDS_PER_SECOND;
}

struct recorded_system recorded_system_of(const struct recording *recording)
{
	const struct event *first_event = recording->events.items[0];

	return (struct recorded_system){
		.hostname = recording->features.hostname,
		.os_release = recording->features.os_release,
		.machine = recording_machine(recording),
		.start_time = start_time_of(recording),
		.end_time = end_time_of(recording),
		.clock_zero = clock_zero_of(recording),
		.owner = recording->owner,
		.is_in_progress = is_in_progress(recording),
		.held = recording->held,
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
	binary_store_find_kernel_copy(replay->binaries, recording->name);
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

	demand.needs |= replay->options.keeps_file_order ? NEED_FILE_ORDER : 0;
	replay->sequencer = sequencer_create(replay->recording, replay->binaries, &demand, &replay->totals);
	sequencer_set_gate(replay->sequencer, replay->options.gate);
	if (replay->options.stitches_branches)
		TRY(sequencer_stitch_branches(replay->sequencer));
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
