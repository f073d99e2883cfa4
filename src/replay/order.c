#include "replay/order.h"

#include "perfdata/sample.h"

/* Neighbouring records of one block whose times do not fall. */
struct run {
	uint64_t arrival;
	const struct record *next, *end;
	const struct event *event; /* of `next` */
	struct block *block;
	const struct record_stream *stream;
};

/* Small, because the runs of several CPUs change places at nearly every record. */
struct waiting_run {
	uint64_t time; /* of the run's next record */
	struct run *run;
};

struct order {
	struct recording *recording;
	struct graveyard *graveyard;
	const struct event *only_event; /* if there is just one */
	bool sorts;
	uint8_t sample_time_at; /* the offset, if all events have the same; otherwise NO_FIELD */

	size_t stream_index;
	struct block *block; /* being scanned */
	const struct record *scan_next;
	bool input_has_ended;
	struct error *error;

	VECTOR(struct waiting_run) heap; /* the earliest run first */
	uint64_t arrivals;
	uint64_t newest_time; /* of those that wait */
	uint64_t next_limit; /* what the next round releases */
	uint64_t limit; /* records up to this time are due; 0 if none is */
	uint64_t last_given_time;
	struct ordered_record after_flush; /* the mark of the round that is being released */
	uint64_t late_records, waiting_bytes;
	const bool *unwanted_events; /* or NULL */
	uint64_t dropped_samples;
};

struct order *order_create(struct recording *recording, struct graveyard *graveyard, bool sorts)
{
	struct order *order = NEW(struct order);
	const struct event *first = recording->events.items[0];

	order->recording = recording;
	order->graveyard = graveyard;
	order->only_event = recording->events.count == 1 ? first : NULL;
	order->sample_time_at = recording->is_pipe_mode ? NO_FIELD : first->offsets.time;
	VECTOR_FOR_EACH (event, &recording->events)
		if ((*event)->offsets.time != first->offsets.time)
			order->sample_time_at = NO_FIELD;
	/* Sorting samples without the MMAP and COMM records between them would misplace them. */
	order->sorts = sorts && (first->attribute.sample_id_all || recording->is_pipe_mode);
	return order;
}

void order_destroy(struct order *order)
{
	VECTOR_FOR_EACH (waiting, &order->heap) {
		block_release(waiting->run->block);
		free(waiting->run);
	}
	if (order->block)
		block_release(order->block);
	VECTOR_DEINIT(&order->heap);
	error_discard(order->error);
	free(order);
}

static void release_block(void *block)
{
	block_release(block);
}

static inline bool precedes(struct waiting_run a, struct waiting_run b)
{
	return UNLIKELY(a.time == b.time) ? a.run->arrival < b.run->arrival : a.time < b.time;
}

static void push_run(struct order *order, struct waiting_run run)
{
	size_t i = order->heap.count;

	VECTOR_PUSH(&order->heap, run);
	for (; i && precedes(run, order->heap.items[(i - 1) / 2]); i = (i - 1) / 2)
		order->heap.items[i] = order->heap.items[(i - 1) / 2];
	order->heap.items[i] = run;
}

static inline void sift_down(struct order *order, struct waiting_run run)
{
	struct waiting_run *runs = order->heap.items;
	size_t i = 0;

	for (size_t child; (child = 2 * i + 1) < order->heap.count; i = child) {
		child += child + 1 < order->heap.count && precedes(runs[child + 1], runs[child]);
		if (!precedes(runs[child], run))
			break;
		runs[i] = runs[child];
	}
	runs[i] = run;
}

static inline const struct event *event_of(const struct order *order, const struct record *record)
{
	if (UNLIKELY(record->type >= RECORD_FIRST_TOOL_TYPE))
		return NULL;
	return order->only_event ? order->only_event : recording_event_of_quickly(order->recording, record);
}

/* Which run comes next hangs on this, so it does not wait for the event to be found. */
static inline uint64_t time_of_next(const struct order *order, const struct run *run)
{
	return LIKELY(order->sample_time_at != NO_FIELD && run->next->type == PERF_RECORD_SAMPLE) ?
		       load_u64(run->next->body + order->sample_time_at) :
		       record_time(run->event, run->next);
}

/* Moves to the run's next record that is worth sorting. Returns false at its end. */
static inline bool advance(struct order *order, struct run *run)
{
	for (;; order->dropped_samples++) {
		order->waiting_bytes -= run->next->size;
		run->next = record_after(run->next);
		if (run->next == run->end)
			return false;
		/* Several runs advance in turn, which hides their pattern from the CPU. */
		__builtin_prefetch((const char *)run->next + 8 * run->next->size);
		__builtin_prefetch((const char *)run->next + 8 * run->next->size + 64);
		run->event = event_of(order, run->next);
		if (!order->unwanted_events || !order->unwanted_events[run->event->index] ||
		    run->next->type != PERF_RECORD_SAMPLE)
			return true;
	}
}

static size_t give_due(struct order *order, struct ordered_record *out, size_t most)
{
	size_t count = 0;

	while (count < most && order->heap.count && order->heap.items[0].time <= order->limit) {
		struct waiting_run first = order->heap.items[0];
		struct run *run = first.run;

		out[count++] = (struct ordered_record){ run->next, run->event, run->block, run->stream };
		order->last_given_time = first.time;
		if (advance(order, run)) {
			first.time = time_of_next(order, run);
		} else {
			graveyard_add(order->graveyard, release_block, run->block);
			free(run);
			if (!--order->heap.count)
				break;
			first = order->heap.items[order->heap.count];
		}
		sift_down(order, first);
	}
	return count;
}

/* The time by which a record waits, or 0 if it passes at once. */
static inline uint64_t waiting_time(const struct order *order, const struct event *event,
				    const struct record *record)
{
	if (!event || !order->sorts ||
	    (record->type == PERF_RECORD_SAMPLE && !sample_seems_whole(event, record)))
		return 0;
	uint64_t time = record_time(event, record);

	return time == NO_TIME ? 0 : time;
}

static const struct record *block_end(const struct block *block)
{
	return (const void *)(block->data + block->size);
}

static const struct record_stream *current_stream(const struct order *order)
{
	return order->recording->streams.items[order->stream_index];
}

/* Queues the run that begins at the scan position, if one does. */
static bool scan_run(struct order *order)
{
	const struct record *record = order->scan_next, *end = block_end(order->block);
	struct run run = { .next = record,
			   .event = event_of(order, record),
			   .stream = current_stream(order) };
	uint64_t earliest = waiting_time(order, run.event, record), latest = earliest;
	uint64_t late = earliest < order->last_given_time;

	if (!earliest)
		return false;
	for (uint64_t time; (record = record_after(record)) != end; latest = time) {
		time = waiting_time(order, event_of(order, record), record);
		if (time < latest)
			break;
		late += time < order->last_given_time;
	}
	order->late_records += late;
	order->newest_time = order->heap.count ? MAXIMUM(order->newest_time, latest) : latest;
	order->waiting_bytes += (uint64_t)((const char *)record - (const char *)run.next);
	run.end = order->scan_next = record;
	run.arrival = order->arrivals++;
	run.block = block_retain(order->block);
	push_run(order, (struct waiting_run){ earliest, copy_bytes(&run, sizeof(run)) });
	return true;
}

static void end_input(struct order *order, struct error *error)
{
	order->error = error_first(order->error, error);
	if (++order->stream_index < order->recording->streams.count)
		return;
	order->input_has_ended = true;
	order->limit = UINT64_MAX;
}

static void drop_block(struct order *order)
{
	if (order->block)
		graveyard_add(order->graveyard, release_block, TAKE(order->block));
}

static void next_block(struct order *order)
{
	drop_block(order);
	struct error *error =
		record_stream_next(order->recording->streams.items[order->stream_index], &order->block);

	if (order->block)
		order->scan_next = (const void *)order->block->data;
	else
		end_input(order, error);
}

/* Takes the record at the scan position, which does not wait. Returns how many it gave. */
static size_t pass_record(struct order *order, struct ordered_record *out)
{
	const struct record *record = order->scan_next;

	*out = (struct ordered_record){ record, event_of(order, record), order->block,
					current_stream(order) };
	order->scan_next = record_after(record);
	if (record->type == PERF_RECORD_SAMPLE && out->event && !sample_seems_whole(out->event, record)) {
		struct error *error =
			damage_error(record_stream_name(out->stream), block_offset_of(out->block, record),
				     error_create("a sample is shorter than its fields"));

		drop_block(order);
		end_input(order, error);
		return 0;
	}
	/* In a folder each file has its own rounds, which say nothing about the others. */
	if (record->type != RECORD_FINISHED_ROUND || !order->heap.count ||
	    order->recording->streams.count > 1)
		return 1;
	order->limit = order->next_limit;
	order->next_limit = order->newest_time;
	order->after_flush = *out;
	return 0;
}

static size_t finish_flush(struct order *order, struct ordered_record *out)
{
	order->limit = 0;
	*out = order->after_flush;
	order->after_flush.record = NULL;
	return 1;
}

size_t order_take(struct order *order, struct ordered_record *out, size_t most, bool may_wait)
{
	size_t count = 0;

	while ((count += give_due(order, out + count, most - count)) < most && !order->input_has_ended) {
		if (order->after_flush.record) {
			count += finish_flush(order, out + count);
		} else if (order->block && order->scan_next != block_end(order->block)) {
			count += scan_run(order) ? 0 : pass_record(order, out + count);
		} else if ((count || !may_wait) && record_stream_would_wait(current_stream(order))) {
			break;
		} else {
			next_block(order);
		}
	}
	return count;
}

bool order_has_ended(const struct order *order)
{
	return order->input_has_ended && !order->heap.count;
}

struct error *order_take_error(struct order *order)
{
	return TAKE(order->error);
}

uint64_t order_late_records(const struct order *order)
{
	return order->late_records;
}

void order_progress(const struct order *order, uint64_t *done, uint64_t *total)
{
	*done = *total = 0;
	VECTOR_FOR_EACH (stream, &order->recording->streams) {
		uint64_t stream_done, stream_total;

		record_stream_progress(*stream, &stream_done, &stream_total);
		*done += stream_done;
		*total += stream_total;
	}
	*done -= MINIMUM(*done, order->waiting_bytes);
}

void order_allow_dropping(struct order *order, const bool *unwanted_events)
{
	order->unwanted_events = unwanted_events;
}

uint64_t order_dropped_samples(const struct order *order)
{
	return order->dropped_samples;
}
