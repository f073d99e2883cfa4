#include "capture/record/collector.h"

#include "base/clock.h"
#include "capture/record/running_state.h"
#include "perfdata/side_band.h"

enum { PASSED_ON_BYTES = 128 * 1024 };

/* One stall can fill the rings for two drains. */
enum { DRAINS_THAT_SHOW_OVERLOAD = 3 };

static batch_store store_batch;

void collector_init(struct collector *collector, const struct plan *plan, struct python_sampler *python,
		    const char *cache_folder)
{
	*collector = (struct collector){ .plan = plan, .python = python };
	collector->waits = waits_create(plan, &collector->records);
	if (!plan->options->no_build_ids)
		collector->keeper = keeper_create(plan, cache_folder);
	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->call_graph.mode == CALL_GRAPH_UNWIND && !collector->stacks)
			collector->stacks = live_stacks_create(
				plan, cache_folder,
				collector->keeper ? keeper_held_files(collector->keeper) : NULL);
	collector->conveyor = conveyor_create(plan, collector->stacks, python, store_batch, collector);
}

void collector_deinit(struct collector *collector)
{
	conveyor_destroy(collector->conveyor);
	keeper_destroy(collector->keeper);
	live_stacks_destroy(collector->stacks);
	waits_destroy(collector->waits);
	hash_table_deinit(&collector->processes);
	buffer_deinit(&collector->records);
}

struct error *collector_pass_on(struct collector *collector)
{
	return writer_add_buffer(collector->writer, &collector->records);
}

static void count_sample(struct collector *collector, const struct event *event, const struct record *record)
{
	uint64_t time = record_time(event, record);

	collector->samples++;
	if (time == NO_TIME)
		return;
	if (!collector->first_sample_time || time < collector->first_sample_time)
		collector->first_sample_time = time;
	collector->last_sample_time = MAXIMUM(collector->last_sample_time, time);
}

static void follow_processes(struct collector *collector, const struct record *record)
{
	struct task_record task;

	if (!output_switching_is_on(&collector->plan->options->switching) ||
	    error_discard(task_record_decode(record, &task)) || task.pid != task.tid)
		return;
	if (record->type == PERF_RECORD_FORK)
		hash_table_put(&collector->processes, (uint32_t)task.pid, collector);
	else
		hash_table_remove(&collector->processes, (uint32_t)task.pid);
}

static const struct record *record_at(const struct buffer *records, size_t offset)
{
	return (const struct record *)(records->data + offset);
}

static const struct event *layout_of(const struct collector *collector, const struct record *record)
{
	return (plan_event_of(collector->plan, record) ?: collector->plan->events.items[0])->written;
}

static void count_samples_from(struct collector *collector, size_t start)
{
	const struct buffer *records = &collector->records;

	for (size_t offset = start; offset < records->size; offset += record_at(records, offset)->size)
		if (record_at(records, offset)->type == PERF_RECORD_SAMPLE)
			count_sample(collector,
				     plan_event_of(collector->plan, record_at(records, offset))->stored,
				     record_at(records, offset));
}

static void follow_waits(struct collector *collector, const struct record *record)
{
	size_t start = collector->records.size;

	waits_follow(collector->waits, layout_of(collector, record), record);
	count_samples_from(collector, start);
}

static bool take_note_of_sample(struct collector *collector, const struct record *record)
{
	const struct planned_event *event = plan_event_of(collector->plan, record);
	size_t start = collector->records.size;
	bool is_kept = event->role != ROLE_HEAP && waits_take_sample(collector->waits, event, record);

	if (event->role == ROLE_HEAP)
		heap_tracker_take_stack(collector->heap, record);
	if (collector->keeper && event->stored)
		keeper_note_sample(collector->keeper, event->stored, record);
	count_samples_from(collector, start);
	if (is_kept)
		count_sample(collector, event->stored, record);
	return is_kept;
}

/* Returns whether the record itself belongs in the file. */
static bool take_note_of(struct collector *collector, const struct record *record)
{
	const struct record_options *options = collector->plan->options;

	if (LIKELY(record->type == PERF_RECORD_SAMPLE))
		return take_note_of_sample(collector, record);
	if (collector->meter)
		meter_take(collector->meter, record);
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		collector->new_tasks_and_mappings++;
		return true;
	case PERF_RECORD_READ:
		return options->thread_counts;
	case PERF_RECORD_LOST:
		collector->lost += lost_record_count(record);
		follow_waits(collector, record);
		return true;
	case PERF_RECORD_COMM:
		follow_waits(collector, record);
		return true;
	case PERF_RECORD_THROTTLE:
		collector->throttles++;
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		collector->new_tasks_and_mappings += record->type == PERF_RECORD_FORK;
		follow_processes(collector, record);
		if (collector->keeper)
			keeper_note_task(collector->keeper, record);
		follow_waits(collector, record);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		follow_waits(collector, record);
		return options->switch_events;
	default:
		return true;
	}
}

static struct error *store_batch(void *context, const struct buffer *records)
{
	struct collector *collector = context;

	for (size_t offset = 0; offset < records->size; offset += record_at(records, offset)->size)
		if (take_note_of(collector, record_at(records, offset)))
			buffer_add(&collector->records, record_at(records, offset),
				   record_at(records, offset)->size);
	return collector->records.size >= PASSED_ON_BYTES ? collector_pass_on(collector) : NULL;
}

static void take_side_band(struct collector *collector, const struct record *record)
{
	struct buffer *out = conveyor_side_band(collector->conveyor);
	size_t offset = out->size;

	if (record->type == PERF_RECORD_MMAP2 && collector->keeper)
		keeper_take_mapping(collector->keeper, layout_of(collector, record), record, out);
	else
		buffer_add(out, record, record->size);
	python_sampler_follow(collector->python, layout_of(collector, record), record);
	/* The unwinder must see a mapping as the file's readers will. */
	for (; collector->stacks && offset < out->size; offset += record_at(out, offset)->size) {
		live_stacks_follow(collector->stacks, record_at(out, offset));
		heap_tracker_follow(collector->heap, layout_of(collector, record), record_at(out, offset));
	}
}

static void take_sample(struct collector *collector, const struct record *record)
{
	const struct planned_event *event = plan_event_of(collector->plan, record);

	if (UNLIKELY(!event))
		return;
	conveyor_add_sample(collector->conveyor, event, record);
}

/* See gap_record_end. */
static void mark_gaps(const struct collector *collector, struct ring *ring, struct buffer *out)
{
	uint64_t end_time = ring_take_gaps(ring);

	if (!end_time)
		return;
	struct trailer trailer = running_state_trailer(collector->plan);
	size_t start = record_begin(out, PERF_RECORD_LOST, 0);

	trailer.id = trailer.event->ids.items[0];
	trailer.time = ring->last_time;
	trailer.cpu = ring->cpu;
	put_u64(out, trailer.id);
	put_u64(out, 0);
	put_u64(out, end_time);
	record_put_trailer(out, &trailer);
	record_end(out, start);
}

/* The record is the ring's next, unless `ring` is NULL. */
static struct error *take(struct collector *collector, const struct record *record, struct ring *ring)
{
	if (LIKELY(record->type == PERF_RECORD_SAMPLE))
		take_sample(collector, record);
	else
		take_side_band(collector, record);
	if (ring)
		ring_advance(ring, record);
	if (ring && UNLIKELY(ring->notes_gaps)) {
		ring->last_time = record_time(layout_of(collector, record), record);
		mark_gaps(collector, ring, conveyor_side_band(collector->conveyor));
	}
	return conveyor_end_record(collector->conveyor, ring);
}

static struct error *take_agent_samples(struct collector *collector, uint64_t until)
{
	TRY(heap_tracker_advance(collector->heap, collector->conveyor, until));
	for (const struct record *record; (record = python_sampler_next(collector->python, until));)
		TRY(take(collector, record, NULL));
	return NULL;
}

struct error *collector_take_made(struct collector *collector, struct buffer *records)
{
	struct error *error = NULL;

	for (size_t offset = 0; offset < records->size && !error; offset += record_at(records, offset)->size)
		error = take(collector, record_at(records, offset), NULL);
	error = error_first(error, conveyor_finish(collector->conveyor));
	records->size = 0;
	return error;
}

void collector_cut_waits(struct collector *collector)
{
	size_t start = collector->records.size;

	waits_cut(collector->waits);
	count_samples_from(collector, start);
}

static void add_heap_samples(struct collector *collector, void (*add)(struct heap_tracker *, struct buffer *))
{
	size_t start = collector->records.size;

	add(collector->heap, &collector->records);
	count_samples_from(collector, start);
}

void collector_finish_heap(struct collector *collector)
{
	add_heap_samples(collector, heap_tracker_finish);
}

static struct error *drain_each(struct collector *collector, const struct channels *channels)
{
	VECTOR_FOR_EACH (channel, channels) {
		struct ring *ring = &(*channel)->ring;

		if ((*channel)->kind != CHANNEL_DATA)
			continue;
		ring_refresh(ring);
		for (const struct record *record; (record = ring_peek(ring));)
			TRY(take(collector, record, ring));
	}
	return NULL;
}

static void drain_unstored(struct collector *collector, struct channel *channel)
{
	struct ring *ring = &channel->ring;

	ring_refresh(ring);
	for (const struct record *record; (record = ring_peek(ring)); ring_advance(ring, record))
		if (channel->kind == CHANNEL_COUNTS)
			meter_take(collector->meter, record);
	ring_give_back(ring, ring->tail);
}

struct merged_ring {
	struct ring *ring;
	uint64_t first_head;
	const struct record *next;
	uint64_t time;
};

static bool look_ahead(const struct collector *collector, struct merged_ring *merged)
{
	merged->next = ring_peek(merged->ring);
	if (merged->next)
		merged->time = record_time(layout_of(collector, merged->next), merged->next);
	return merged->next;
}

/* Restores a heap with the earliest record on top. */
static void sift_down(struct merged_ring *heap, size_t count, size_t parent)
{
	for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
		child += child + 1 < count && heap[child + 1].time < heap[child].time;
		if (heap[parent].time <= heap[child].time)
			return;

		struct merged_ring moved = heap[parent];
		heap[parent] = heap[child];
		heap[child] = moved;
	}
}

/*
 * A sample on one CPU may need a mapping that another CPU wrote just after we looked at its ring. So
 * we look at all rings twice, and take records in order until those of the first look are taken:
 * whatever came before them has been seen by the second.
 */
static struct error *drain_in_order(struct collector *collector, const struct channels *channels)
{
	AUTO_FREE struct merged_ring *heap = NEW_ARRAY(struct merged_ring, channels->count);
	size_t ring_count = 0, count = 0, unfinished = 0;

	VECTOR_FOR_EACH (channel, channels) {
		if ((*channel)->kind != CHANNEL_DATA)
			continue;
		ring_refresh(&(*channel)->ring);
		heap[ring_count++] = (struct merged_ring){ &(*channel)->ring, (*channel)->ring.head };
	}
	for (size_t i = 0; i < ring_count; i++) {
		ring_refresh(heap[i].ring);
		unfinished += heap[i].ring->tail != heap[i].first_head;
		if (look_ahead(collector, &heap[i]))
			heap[count++] = heap[i];
	}
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	while (unfinished && count) {
		TRY(take_agent_samples(collector, heap->time));
		TRY(take(collector, heap->next, heap->ring));
		unfinished -= heap->ring->tail == heap->first_head;
		if (!look_ahead(collector, heap))
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	return take_agent_samples(collector, UINT64_MAX);
}

static void judge_pace(struct collector *collector, uint64_t start, uint64_t newly_lost)
{
	uint64_t end = clock_nanoseconds(CLOCK_MONOTONIC);
	bool had_no_rest = start - collector->last_drain_end < (end - start) / 4;

	collector->last_drain_end = end;
	collector->busy_drains_with_losses =
		newly_lost && had_no_rest ? collector->busy_drains_with_losses + 1 : 0;
	if (collector->busy_drains_with_losses >= DRAINS_THAT_SHOW_OVERLOAD)
		collector->lost_while_busy += newly_lost;
}

struct error *collector_drain(struct collector *collector, const struct channels *channels)
{
	uint64_t start = clock_nanoseconds(CLOCK_MONOTONIC), lost_before = collector->lost;
	AUTO_BUFFER looked_at = { 0 };

	python_sampler_begin_drain(collector->python);
	heap_tracker_begin_drain(collector->heap);
	/* Mappings first: their files may be gone in a moment. */
	struct error *error =
		(collector->plan->needs_order ? drain_in_order : drain_each)(collector, channels);

	error = error_first(error, conveyor_finish(collector->conveyor));
	VECTOR_FOR_EACH (channel, channels)
		mark_gaps(collector, &(*channel)->ring, &looked_at);
	waits_look(collector->waits, &looked_at);
	error = error ?: collector_take_made(collector, &looked_at);
	python_sampler_end_drain(collector->python);
	add_heap_samples(collector, heap_tracker_end_drain);
	TRY(error);
	VECTOR_FOR_EACH (channel, channels)
		if ((*channel)->kind == CHANNEL_WATCH || (*channel)->kind == CHANNEL_COUNTS)
			drain_unstored(collector, *channel);
	if (collector->keeper)
		keeper_settle(collector->keeper);
	judge_pace(collector, start, collector->lost - lost_before);
	return NULL;
}

struct error *collector_drain_backward(struct collector *collector, const struct channels *channels)
{
	AUTO_BUFFER records = { 0 };

	VECTOR_FOR_EACH (channel, channels) {
		if ((*channel)->kind != CHANNEL_BACKWARD)
			continue;
		ring_copy_backward(&(*channel)->ring, &records);
		TRY(collector_take_made(collector, &records));
	}
	return NULL;
}
