#include "replay/sequencer.h"

#include "perfdata/off_cpu.h"
#include "replay/deferred.h"
#include "replay/machine_records.h"
#include "replay/stitcher.h"

enum {
	RECORDS_AT_ONCE = 128,
	/* Bounds what a batch keeps in memory, and shares out samples that are slow to unwind. */
	BATCH_MOST_BYTES = 512 * 1024,
	MOST_DEFERRED_SAMPLES = 8192,
};

/* What a sample needs. */
enum treatment { TREAT_WITH_CARE, TREAT_PLAINLY, TREAT_PLAINLY_IF_WHOLE, ONLY_COUNT };

struct sequencer {
	struct recording *recording;
	const bool *wanted, *unwanted_events;
	struct replay_totals *totals;
	struct graveyard graveyard;
	struct order *order;
	struct machine machine;
	struct jit_timeline jit;
	struct sample_gate gate;
	struct stitcher *stitcher; /* or NULL */
	bool defers_callchains;
	struct deferred_samples deferred;
	struct hash_table counter_values; /* the last value read of each counter */
	struct hash_table running; /* tids as keys */
	int32_t last_exited;
	bool has_switches;
	uint8_t *treatments; /* an enum treatment for each event, from the first batch on */
	struct entries *batch;
	struct error *damage;
};

struct sequencer *sequencer_create(struct recording *recording, struct binary_store *binaries,
				   const struct consumer *consumer, struct replay_totals *totals)
{
	struct sequencer *sequencer = NEW(struct sequencer);

	sequencer->recording = recording;
	sequencer->wanted = consumer->record_types;
	sequencer->unwanted_events = consumer->unwanted_events;
	sequencer->totals = totals;
	sequencer->order =
		order_create(recording, &sequencer->graveyard, !(consumer->needs & NEED_FILE_ORDER));
	machine_init(&sequencer->machine, binaries, &sequencer->graveyard);
	jit_timeline_init_for(&sequencer->jit, recording, binaries);
	VECTOR_FOR_EACH (entry, &recording->features.build_ids)
		machine_expect_build_id(&sequencer->machine, entry);
	VECTOR_FOR_EACH (event, &recording->events)
		sequencer->defers_callchains |= event_defers_callchains(*event);
	sequencer->has_switches = recording_has_switches(recording);
	return sequencer;
}

void sequencer_set_gate(struct sequencer *sequencer, struct sample_gate gate)
{
	sequencer->gate = gate;
}

struct error *sequencer_stitch_branches(struct sequencer *sequencer)
{
	return stitcher_create(sequencer->recording, &sequencer->stitcher);
}

void sequencer_destroy(struct sequencer *sequencer)
{
	if (!sequencer)
		return;
	machine_deinit(&sequencer->machine);
	jit_timeline_deinit(&sequencer->jit);
	order_destroy(sequencer->order);
	graveyard_deinit(&sequencer->graveyard);
	deferred_samples_deinit(&sequencer->deferred);
	stitcher_destroy(sequencer->stitcher);
	hash_table_deinit_freeing(&sequencer->counter_values);
	hash_table_deinit(&sequencer->running);
	free(sequencer->treatments);
	error_discard(sequencer->damage);
	free(sequencer);
}

/* The framing around such a record is sound, so it alone is left out. */
static void note_damage(struct sequencer *sequencer, const struct ordered_record *record, struct error *cause)
{
	if (cause)
		sequencer->damage =
			error_first(sequencer->damage,
				    damage_error(record_stream_name(record->stream),
						 block_offset_of(record->block, record->record),
						 error_prefix(cause, "a record of type %s was left out",
							      record_type_name(record->record->type))));
}

static uint64_t increase_of(struct sequencer *sequencer, uint64_t key, uint64_t value)
{
	uint64_t *last = hash_table_get(&sequencer->counter_values, key);

	if (!last)
		hash_table_add(&sequencer->counter_values, key, last = NEW(uint64_t));
	/* A reused tid starts a new counter. */
	uint64_t increase = value >= *last ? value - *last : value;

	*last = value;
	return increase;
}

static void add_group_members(struct sequencer *sequencer, struct entry entry, const struct sample *sample)
{
	entry.layout = entry.event;
	for (size_t i = 0; i < sample->counters.count; i++) {
		struct counter_value counter = counter_values_at(&sample->counters, i);
		/* Inherited counters share their id, but each thread reads its own. */
		uint64_t key = entry.layout->attribute.inherit ?
				       hash_combine(hash_combine(1, counter.id), (uint32_t)sample->tid) :
				       counter.id;

		entry.event = recording_event_by_id(sequencer->recording, counter.id);
		entry.id = counter.id;
		entry.period = entry.event ? increase_of(sequencer, key, counter.value) : 0;
		sequencer->totals->unknown_id_samples += !entry.event;
		sequencer->totals->samples += entry.period != 0;
		if (entry.period)
			VECTOR_PUSH(sequencer->batch, entry);
	}
}

/* A thread that was on its CPU from the start has no record of that but its samples. */
static void follow_running(struct sequencer *sequencer, int32_t tid, bool is_running)
{
	if (tid > 0 && is_running)
		hash_table_put(&sequencer->running, (uint32_t)tid, sequencer);
	else
		hash_table_remove(&sequencer->running, (uint32_t)tid);
}

static void follow_switch(struct sequencer *sequencer, const struct event *event, const struct record *record)
{
	struct sample ids;

	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE &&
	    record->type != PERF_RECORD_EXIT)
		return;
	sample_decode_trailer(event, record, &ids);
	follow_running(sequencer, ids.tid,
		       record->type != PERF_RECORD_EXIT && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT));
	/* Once a task is reaped it has no id, and a sample since its EXIT may have brought it back. */
	if (record->type == PERF_RECORD_EXIT)
		sequencer->last_exited = ids.tid;
}

static inline void add_sample(struct sequencer *sequencer, uint64_t file_offset, const struct record *record,
			      const struct event *event)
{
	struct replay_totals *totals = sequencer->totals;
	uint8_t at = event->offsets.thread;
	int32_t pid = at == NO_FIELD ? -1 : (int32_t)load_u32(record->body + at);
	int32_t tid = at == NO_FIELD ? -1 : (int32_t)load_u32(record->body + at + 4);
	uint64_t time = record_time(event, record);
	struct sample sample;

	machine_advance_jit(&sequencer->machine, &sequencer->jit, time);
	const struct thread_view *thread = machine_view(&sequencer->machine, pid, tid);

	if (UNLIKELY(sequencer->has_switches) && tid != sequencer->last_exited && !event_is_stretch(event))
		follow_running(sequencer, tid, true);
	uint32_t parallelism = (uint32_t)sequencer->running.count ?: 1;

	if (UNLIKELY(event_has(event, PERF_SAMPLE_READ)) && event->attribute.read_format & PERF_FORMAT_ID &&
	    !error_discard(sample_decode(event, record, &sample))) {
		add_group_members(
			sequencer,
			(struct entry){ record, event, thread, file_offset, .parallelism = parallelism },
			&sample);
		return;
	}
	totals->samples++;
	/* Written in place: a copy would have to wait for the stores of its members. */
	VECTOR_RESERVE(sequencer->batch, sequencer->batch->count + 1);
	sequencer->batch->items[sequencer->batch->count++] =
		(struct entry){ record, event, thread, file_offset, .parallelism = parallelism };
}

static void add_deferred_sample(void *context, struct record *record, const struct event *event)
{
	struct sequencer *sequencer = context;

	graveyard_add(&sequencer->graveyard, free, record);
	add_sample(sequencer, 0, record, event);
}

/* Workers decode samples, but only here is it known where one lay. The plain ones were checked in scanning. */
static inline bool is_whole(struct sequencer *sequencer, const struct ordered_record *record)
{
	struct sample sample;

	if (LIKELY(sample_check_is_complete(record->event)) ||
	    sample_is_whole_stack_and_raw(record->event, record->record))
		return true;
	struct error *error = sample_decode(record->event, record->record, &sample);

	note_damage(sequencer, record, error);
	return !error;
}

static void add_stitched_sample(struct sequencer *sequencer, const struct ordered_record *record)
{
	struct record *longer = stitcher_extend(sequencer->stitcher, record->event, record->record);

	if (longer)
		graveyard_add(&sequencer->graveyard, free, longer);
	add_sample(sequencer, block_offset_of(record->block, record->record), longer ?: record->record,
		   record->event);
}

static inline void take_sample(struct sequencer *sequencer, const struct ordered_record *record)
{
	if (!record->event)
		sequencer->totals->unknown_id_samples++;
	else if (!sample_gate_passes(&sequencer->gate, record->event) ||
		 (sequencer->unwanted_events && sequencer->unwanted_events[record->event->index]))
		sequencer->totals->samples++;
	else if (!is_whole(sequencer, record))
		return;
	else if (UNLIKELY(sequencer->defers_callchains) &&
		 deferred_samples_hold(&sequencer->deferred, record))
		deferred_samples_limit(&sequencer->deferred, MOST_DEFERRED_SAMPLES, add_deferred_sample,
				       sequencer);
	else if (UNLIKELY(sequencer->stitcher))
		add_stitched_sample(sequencer, record);
	else
		add_sample(sequencer, block_offset_of(record->block, record->record), record->record,
			   record->event);
}

/* Records that the recorder made up have no ids at their end, but name their thread at their start. */
static const struct thread_view *thread_of(struct machine *machine, const struct record *record,
					   const struct event *event)
{
	bool is_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
	struct sample ids;

	sample_decode_trailer(event, record, &ids);
	if (is_task || record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_MMAP ||
	    record->type == PERF_RECORD_MMAP2 ||
	    (record->type == PERF_RECORD_NAMESPACES && record_body_size(record) >= 8))
		return machine_view(machine, (int32_t)load_u32(record->body),
				    (int32_t)load_u32(record->body + (is_task ? 8 : 4)));
	return machine_view(machine, ids.pid, ids.tid);
}

static void take_other(struct sequencer *sequencer, const struct ordered_record *ordered)
{
	const struct record *record = ordered->record;
	struct entry entry = { record, ordered->event, NULL, block_offset_of(ordered->block, record) };
	uint64_t time = entry.event && record->type < RECORD_FIRST_TOOL_TYPE ?
				record_time(entry.event, record) :
				NO_TIME;

	if (time != NO_TIME)
		machine_advance_jit(&sequencer->machine, &sequencer->jit, time);
	if (sequencer->has_switches && entry.event)
		follow_switch(sequencer, entry.event, record);
	jit_timeline_observe(&sequencer->jit, record, time);
	struct error *error = machine_apply(&sequencer->machine, record);

	if (record->type == RECORD_CALLCHAIN_DEFERRED && entry.event)
		error = deferred_samples_complete(&sequencer->deferred, ordered, add_deferred_sample,
						  sequencer);
	else if (record->type == PERF_RECORD_LOST)
		sequencer->totals->lost_records += lost_record_count(record);
	else if (record->type == PERF_RECORD_LOST_SAMPLES)
		sequencer->totals->lost_samples += lost_record_count(record);
	note_damage(sequencer, ordered, error);
	if (error || !sequencer->wanted[record->type])
		return;
	if (record->type < RECORD_FIRST_TOOL_TYPE) {
		entry.event = entry.event ? entry.event : sequencer->recording->events.items[0];
		entry.thread = thread_of(&sequencer->machine, record, entry.event);
	}
	VECTOR_PUSH(sequencer->batch, entry);
}

static enum treatment treatment_of(const struct sequencer *sequencer, const struct event *event)
{
	if (sample_gate_is_used(&sequencer->gate))
		return TREAT_WITH_CARE;
	if (sequencer->unwanted_events && sequencer->unwanted_events[event->index])
		return ONLY_COUNT;
	if (event->offsets.thread == NO_FIELD || event->offsets.time == NO_FIELD ||
	    sequencer->defers_callchains || sequencer->stitcher || sequencer->has_switches)
		return TREAT_WITH_CARE;
	return sample_check_is_complete(event) ? TREAT_PLAINLY : TREAT_PLAINLY_IF_WHOLE;
}

static void choose_treatments(struct sequencer *sequencer)
{
	sequencer->treatments = NEW_ARRAY(uint8_t, sequencer->recording->events.count);
	VECTOR_FOR_EACH (event, &sequencer->recording->events)
		sequencer->treatments[(*event)->index] = treatment_of(sequencer, *event);
}

/* What take_sample does, for as long as it is simple. Returns the first record for which it is not. */
static const struct ordered_record *take_plain_samples(struct sequencer *sequencer,
						       const struct ordered_record *first,
						       const struct ordered_record *end, size_t *bytes)
{
	struct replay_totals *totals = sequencer->totals;
	const struct ordered_record *ordered = first;
	uint64_t size = 0;

	VECTOR_RESERVE(sequencer->batch, sequencer->batch->count + (size_t)(end - first));
	struct entry *entry = sequencer->batch->items + sequencer->batch->count;

	for (; ordered < end && ordered->record->type == PERF_RECORD_SAMPLE && ordered->event; ordered++) {
		const struct record *record = ordered->record;
		const struct event *event = ordered->event;
		enum treatment treatment = sequencer->treatments[event->index];

		if (treatment == ONLY_COUNT)
			continue;
		if (treatment != TREAT_PLAINLY &&
		    (treatment == TREAT_WITH_CARE || !sample_is_whole_stack_and_raw(event, record)))
			break;
		if (load_u64(record->body + event->offsets.time) >= sequencer->jit.next_time)
			break;
		const uint8_t *ids = record->body + event->offsets.thread;
		const struct thread_view *thread =
			machine_view(&sequencer->machine, (int32_t)load_u32(ids), (int32_t)load_u32(ids + 4));

		*entry++ = (struct entry){ record, event, thread, block_offset_of(ordered->block, record),
					   .parallelism = 1 };
		size += record->size;
	}
	sequencer->batch->count = (size_t)(entry - sequencer->batch->items);
	totals->samples += (uint64_t)(ordered - first);
	totals->records[PERF_RECORD_SAMPLE] += (uint64_t)(ordered - first);
	*bytes += size;
	return ordered;
}

/* Returns the size of the records that were kept. */
static size_t take_records(struct sequencer *sequencer, const struct ordered_record *records, size_t count)
{
	const struct ordered_record *end = records + count;
	size_t bytes = 0;

	for (const struct ordered_record *record = records; record < end; record++) {
		if ((record = take_plain_samples(sequencer, record, end, &bytes)) == end)
			break;
		uint32_t type = record->record->type;

		bytes += record->record->size;
		if (type >= RECORD_TYPE_LIMIT)
			continue;
		sequencer->totals->records[type]++;
		if (LIKELY(type == PERF_RECORD_SAMPLE))
			take_sample(sequencer, record);
		else
			take_other(sequencer, record);
	}
	return bytes;
}

bool sequencer_fill(struct sequencer *sequencer, struct entries *batch, size_t size, uint64_t number,
		    uint64_t oldest_in_flight)
{
	struct ordered_record records[RECORDS_AT_ONCE];
	size_t taken = 0, bytes = 0;

	if (!sequencer->treatments)
		choose_treatments(sequencer);
	graveyard_release_before(&sequencer->graveyard, oldest_in_flight);
	sequencer->graveyard.current_batch = number;
	sequencer->batch = batch;
	batch->count = 0;
	while (taken < size && bytes < BATCH_MOST_BYTES) {
		size_t count = order_take(sequencer->order, records,
					  MINIMUM(size - taken, (size_t)RECORDS_AT_ONCE), !taken);

		if (!count)
			break;
		bytes += take_records(sequencer, records, count);
		taken += count;
	}
	if (!order_has_ended(sequencer->order))
		return true;
	deferred_samples_limit(&sequencer->deferred, 0, add_deferred_sample, sequencer);
	sequencer->totals->late_records = order_late_records(sequencer->order);
	return false;
}

void sequencer_prepare(struct sequencer *sequencer)
{
	order_prepare(sequencer->order);
}

struct error *sequencer_take_error(struct sequencer *sequencer)
{
	return error_first(TAKE(sequencer->damage), order_take_error(sequencer->order));
}

void sequencer_progress(const struct sequencer *sequencer, uint64_t *done, uint64_t *total)
{
	order_progress(sequencer->order, done, total);
}

bool sequencer_may_wait(const struct sequencer *sequencer)
{
	return sequencer->recording->is_pipe_mode;
}
