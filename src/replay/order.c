#include "replay/order.h"

#include "perfdata/sample.h"
#include "replay/scanner.h"

enum { SPARE_LEAD = 1 << 20 };

struct queued_run {
	struct run run;
	uint64_t arrival;
};

/* Small, because the runs of several CPUs change places at nearly every record. */
struct waiting_run {
	uint64_t time; /* of the run's next record */
	struct queued_run *queued;
};

struct order {
	struct scanner scanner;
	struct graveyard *graveyard;
	struct run passing; /* what is left of a run that does not wait; or it has no block */
	bool input_has_ended;

	VECTOR(struct waiting_run) heap; /* the earliest run first */
	uint64_t arrivals;
	uint64_t newest_time; /* of those that wait */
	uint64_t next_limit; /* what the next round releases */
	uint64_t limit; /* records up to this time are due; 0 if none is */
	uint64_t last_given_time;
	struct ordered_record after_flush; /* the mark of the round that is being released */
	uint64_t late_records, given_bytes;
	uint64_t taken_bytes,
		lead; /* from the scanner; and the most that this has been beyond the given ones */
	_Atomic uint64_t wanted_bytes; /* for order_prepare */
};

struct order *order_create(struct recording *recording, struct graveyard *graveyard, bool sorts)
{
	struct order *order = NEW(struct order);

	scanner_init(&order->scanner, recording, sorts);
	order->graveyard = graveyard;
	return order;
}

void order_destroy(struct order *order)
{
	VECTOR_FOR_EACH (waiting, &order->heap) {
		block_release(waiting->queued->run.block);
		free(waiting->queued);
	}
	if (order->passing.block)
		block_release(order->passing.block);
	VECTOR_DEINIT(&order->heap);
	scanner_deinit(&order->scanner);
	free(order);
}

static void release_block(void *block)
{
	block_release(block);
}

static inline bool precedes(struct waiting_run a, struct waiting_run b)
{
	return UNLIKELY(a.time == b.time) ? a.queued->arrival < b.queued->arrival : a.time < b.time;
}

static void push_run(struct order *order, struct waiting_run run)
{
	size_t i = order->heap.count;

	VECTOR_PUSH(&order->heap, run);
	for (; i && precedes(run, order->heap.items[(i - 1) / 2]); i = (i - 1) / 2)
		order->heap.items[i] = order->heap.items[(i - 1) / 2];
	order->heap.items[i] = run;
}

static inline void sift_down(struct order *order, size_t i, struct waiting_run run)
{
	struct waiting_run *runs = order->heap.items;

	for (size_t child; (child = 2 * i + 1) < order->heap.count; i = child) {
		child += child + 1 < order->heap.count && precedes(runs[child + 1], runs[child]);
		if (!precedes(runs[child], run))
			break;
		runs[i] = runs[child];
	}
	runs[i] = run;
}

/* The time of the run at this place in the heap, if there is one. */
static inline uint64_t time_at(const struct order *order, size_t i)
{
	return i < order->heap.count ? order->heap.items[i].time : UINT64_MAX;
}

/* Gives the run's next record, which must not be its last, and returns the time of the one after. */
static inline uint64_t give_one(const struct order *order, struct queued_run *queued,
				struct ordered_record *out)
{
	const struct record *given = queued->run.next, *next = record_after(given);

	*out = (struct ordered_record){ given, queued->run.event, queued->run.block, queued->run.stream };
	/* Several runs advance in turn, which hides their pattern from the CPU. */
	prefetch_line((const char *)next + 12 * given->size);
	prefetch_line((const char *)next + 12 * given->size + 64);
	queued->run.next = next;
	if (!order->scanner.only_event)
		queued->run.event = recording_event_of_quickly(order->scanner.recording, next);
	return record_time(queued->run.event, next);
}

static inline bool is_at_last_record(const struct queued_run *queued)
{
	return record_after(queued->run.next) == queued->run.end;
}

/* Merges the two earliest runs for as long as no other comes between, which needs no change to the heap. */
static struct ordered_record *give_from_two(struct order *order, struct ordered_record *out,
					    const struct ordered_record *end)
{
	size_t second = time_at(order, 2) < time_at(order, 1) ? 2 : 1;
	uint64_t others = MINIMUM(time_at(order, 3 - second),
				  MINIMUM(time_at(order, 2 * second + 1), time_at(order, 2 * second + 2)));
	uint64_t bound = MINIMUM(others, order->limit + (order->limit < UINT64_MAX));
	struct waiting_run a = order->heap.items[0], b = order->heap.items[second];

	for (; out < end; out++) {
		if (a.time < b.time && a.time < bound && !is_at_last_record(a.queued))
			a.time = give_one(order, a.queued, out);
		else if (b.time < a.time && b.time < bound && !is_at_last_record(b.queued))
			b.time = give_one(order, b.queued, out);
		else
			break;
	}
	sift_down(order, second, b);
	sift_down(order, 0, a);
	return out;
}

static inline void give_earliest(struct order *order, struct ordered_record *out)
{
	struct waiting_run first = order->heap.items[0];
	struct run *run = &first.queued->run;

	if (is_at_last_record(first.queued)) {
		*out = (struct ordered_record){ run->next, first.queued->run.event, run->block, run->stream };
		graveyard_add(order->graveyard, release_block, run->block);
		order->given_bytes += run->size;
		free(first.queued);
		first = order->heap.items[--order->heap.count];
	} else {
		first.time = give_one(order, first.queued, out);
	}
	sift_down(order, 0, first);
}

static size_t give_due(struct order *order, struct ordered_record *records, size_t most)
{
	enum { WORTH_A_PAIR = 4 };
	struct ordered_record *out = records, *end = records + most;

	for (bool tries_pairs = true;
	     out < end && order->heap.count && order->heap.items[0].time <= order->limit;) {
		const struct ordered_record *start = out;

		give_earliest(order, out++);
		if (tries_pairs && order->heap.count > 1) {
			out = give_from_two(order, out, end);
			tries_pairs = out - start >= WORTH_A_PAIR;
		}
	}
	if (out > records)
		order->last_given_time = record_time(out[-1].event, out[-1].record);
	return (size_t)(out - records);
}

static void queue_run(struct order *order, struct run run)
{
	struct queued_run queued = { run, order->arrivals++ };

	/* The run's pages may have been given back since the scan, so it is not read without need. */
	for (const struct record *record = run.next;
	     run.earliest < order->last_given_time && record != run.end; record = record_after(record))
		order->late_records += record_time(scanner_event_of(&order->scanner, record), record) <
				       order->last_given_time;
	order->newest_time = order->heap.count ? MAXIMUM(order->newest_time, run.latest) : run.latest;
	push_run(order, (struct waiting_run){ run.earliest, copy_bytes(&queued, sizeof(queued)) });
}

static void take_run(struct order *order)
{
	struct run run = { 0 };

	if (order->passing.block)
		graveyard_add(order->graveyard, release_block, TAKE(order->passing.block));
	if (!scanner_next(&order->scanner, &run)) {
		order->input_has_ended = true;
		order->limit = UINT64_MAX;
	} else if (run.earliest) {
		queue_run(order, run);
	} else {
		order->passing = run;
		order->given_bytes += run.size;
	}
	order->taken_bytes += run.size;
}

/* Returns how many records it gave. */
static size_t pass_record(struct order *order, struct ordered_record *out)
{
	struct run *run = &order->passing;
	const struct record *record = run->next;

	*out = (struct ordered_record){ record, scanner_event_of(&order->scanner, record), run->block,
					run->stream };
	run->next = record_after(record);
	/* In a folder each file has its own rounds, which say nothing about the others. */
	if (record->type != RECORD_FINISHED_ROUND || !order->heap.count ||
	    order->scanner.recording->streams.count > 1)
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
		if (order->after_flush.record)
			count += finish_flush(order, out + count);
		else if (order->passing.next != order->passing.end)
			count += pass_record(order, out + count);
		else if ((count || !may_wait) && scanner_would_wait(&order->scanner))
			break;
		else
			take_run(order);
	}
	order->lead = MAXIMUM(order->lead, order->taken_bytes - order->given_bytes);
	atomic_store_explicit(&order->wanted_bytes, order->given_bytes + order->lead + SPARE_LEAD,
			      memory_order_relaxed);
	return count;
}

void order_prepare(struct order *order)
{
	scanner_go_ahead(&order->scanner, atomic_load_explicit(&order->wanted_bytes, memory_order_relaxed));
}

bool order_has_ended(const struct order *order)
{
	return order->input_has_ended && !order->heap.count;
}

struct error *order_take_error(struct order *order)
{
	return scanner_take_error(&order->scanner);
}

uint64_t order_late_records(const struct order *order)
{
	return order->late_records;
}

void order_progress(const struct order *order, uint64_t *done, uint64_t *total)
{
	scanner_progress(&order->scanner, done, total);
	*done -= MINIMUM(*done, scanner_found_bytes(&order->scanner) - order->given_bytes);
}
