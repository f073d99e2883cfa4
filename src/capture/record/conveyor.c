#include "capture/record/conveyor.h"

#include "base/parallel.h"
#include "capture/python/splice.h"
#include "capture/record/crew.h"
#include "capture/record/registers.h"
#include "perfdata/spare_chain.h"

enum {
	BATCH_RECORDS = 64,
	BATCH_COPIED_BYTES = 128 * 1024,
	CACHE_LINE = 64,
	PREFETCHED_BYTES = 1536, /* the fields, the registers and the innermost frames */
	/* Beyond this, the one thread that orders and stores is the limit. */
	MOST_THREADS_UNASKED = 32,
};

struct batch_sample {
	struct live_sample live;
	size_t side_band_before; /* bytes */
};

struct ring_position {
	struct ring *ring;
	uint64_t tail;
};

struct batch {
	VECTOR(struct batch_sample) samples;
	struct buffer side_band, finished;
	VECTOR(struct ring_position) positions;
	size_t record_count, copied_bytes;
};

struct conveyor {
	struct live_stacks *stacks;
	struct python_sampler *python;
	batch_store *store;
	void *context;
	struct crew *crew;
	struct batch *filling;
	VECTOR(struct batch *) idle;
};

/* What a thread waits for is mostly named by its call's first argument. One that we made has that already. */
static void set_address_of_wait(const struct live_sample *live, struct record *stored)
{
	struct sample sample;
	uint64_t argument;

	if (record_cpu_mode(live->record) != PERF_RECORD_MISC_USER &&
	    !error_discard(sample_decode(live->event->written, live->record, &sample)) &&
	    registers_get(&sample.user_registers, (unsigned)registers_first_argument(), &argument))
		store_u64(stored->body + live->event->stored->offsets.address, argument);
}

static void put_sample(struct live_stacks *stacks, unsigned member, const struct live_sample *sample,
		       struct buffer *out)
{
	enum call_graph_mode mode = sample->event->call_graph.mode;
	size_t start = out->size;

	if (mode == CALL_GRAPH_UNWIND)
		live_stacks_put_sample(stacks, member, sample, out);
	else if (mode == CALL_GRAPH_DWARF)
		spare_chain_put_sample(sample->event->written, sample->record, out);
	else
		buffer_add(out, sample->record, sample->record->size);
	if (sample->event->role == ROLE_WAITS && out->size > start)
		set_address_of_wait(sample, (void *)(out->data + start));
}

static void put_side_band(struct batch *batch, size_t *position, size_t end)
{
	if (end > *position)
		buffer_add(&batch->finished, batch->side_band.data + *position, end - *position);
	*position = end;
}

/* Another CPU wrote it, and waiting for its lines one by one would take longer than unwinding. */
static void prefetch_sample(const struct record *record)
{
	const char *bytes = (const char *)record;

	prefetch_line(bytes + record->size - 1);
	for (size_t offset = 0; offset < MINIMUM(record->size, PREFETCHED_BYTES); offset += CACHE_LINE)
		prefetch_line(bytes + offset);
}

static void work(void *context, void *job, unsigned member)
{
	struct batch *batch = job;
	size_t position = 0;

	VECTOR_FOR_EACH (sample, &batch->samples) {
		if (sample != &VECTOR_LAST(&batch->samples))
			prefetch_sample(sample[1].live.record);
		put_side_band(batch, &position, sample->side_band_before);
		put_sample(context, member, &sample->live, &batch->finished);
	}
	put_side_band(batch, &position, batch->side_band.size);
}

static struct crew *crew_for(const struct record_options *options, struct live_stacks *stacks)
{
	unsigned most = MINIMUM(parallel_default_jobs(), MOST_THREADS_UNASKED);

	if (options->threads)
		return crew_create(work, stacks, options->threads, options->threads);
	/* The kernel's filter for --exclude-perf names one thread. */
	return crew_create(work, stacks, 1, options->exclude_self ? 1 : most);
}

struct conveyor *conveyor_create(const struct plan *plan, struct live_stacks *stacks,
				 struct python_sampler *python, batch_store *store, void *context)
{
	struct conveyor *conveyor = NEW(struct conveyor);

	*conveyor =
		(struct conveyor){ stacks,	     python, store, context, crew_for(plan->options, stacks),
				   NEW(struct batch) };
	return conveyor;
}

void conveyor_destroy(struct conveyor *conveyor)
{
	if (!conveyor)
		return;
	crew_destroy(conveyor->crew);
	VECTOR_PUSH(&conveyor->idle, conveyor->filling);
	VECTOR_FOR_EACH (batch, &conveyor->idle) {
		VECTOR_DEINIT(&(*batch)->samples);
		VECTOR_DEINIT(&(*batch)->positions);
		buffer_deinit(&(*batch)->side_band);
		buffer_deinit(&(*batch)->finished);
		free(*batch);
	}
	VECTOR_DEINIT(&conveyor->idle);
	free(conveyor);
}

void conveyor_add_sample(struct conveyor *conveyor, const struct planned_event *event,
			 const struct record *record)
{
	struct batch *batch = conveyor->filling;
	struct live_sample sample = { event, record };

	if (event->call_graph.mode == CALL_GRAPH_UNWIND)
		live_stacks_prepare(conveyor->stacks, &sample);
	else
		batch->copied_bytes += record->size;
	if (python_sampler_prepare(conveyor->python, &sample, &batch->side_band))
		VECTOR_PUSH(&batch->samples, (struct batch_sample){ sample, batch->side_band.size });
}

void conveyor_add_snapshot(struct conveyor *conveyor, const struct planned_event *event,
			   const struct record *record, struct python_sample *stack)
{
	struct live_sample sample = { event, record, .python = stack };

	live_stacks_prepare(conveyor->stacks, &sample);
	if (stack->frame_count)
		stack->interpreter = python_sampler_interpreter(conveyor->python, sample.thread);
	VECTOR_PUSH(&conveyor->filling->samples,
		    (struct batch_sample){ sample, conveyor->filling->side_band.size });
}

struct buffer *conveyor_side_band(struct conveyor *conveyor)
{
	return &conveyor->filling->side_band;
}

static void give_out(struct conveyor *conveyor)
{
	if (conveyor->stacks)
		live_stacks_end_batch(conveyor->stacks);
	crew_give(conveyor->crew, conveyor->filling);
	conveyor->filling =
		conveyor->idle.count ? conveyor->idle.items[--conveyor->idle.count] : NEW(struct batch);
}

static void retire(struct conveyor *conveyor, struct batch *batch)
{
	VECTOR_FOR_EACH (position, &batch->positions)
		ring_give_back(position->ring, position->tail);
	if (conveyor->stacks)
		live_stacks_retire_batch(conveyor->stacks);
	batch->samples.count = batch->positions.count = 0;
	batch->side_band.size = batch->finished.size = 0;
	batch->record_count = batch->copied_bytes = 0;
	VECTOR_PUSH(&conveyor->idle, batch);
}

/* After an error it stores no more, but still takes the batches back. */
static struct error *store_finished(struct conveyor *conveyor, bool waits_for_all)
{
	struct error *error = NULL;

	for (struct batch *batch;
	     (batch = crew_take_back(conveyor->crew,
				     waits_for_all || error || crew_is_full(conveyor->crew)));) {
		error = error ?: conveyor->store(conveyor->context, &batch->finished);
		retire(conveyor, batch);
	}
	return error;
}

struct error *conveyor_end_record(struct conveyor *conveyor, struct ring *ring)
{
	struct batch *batch = conveyor->filling;

	if (ring && batch->positions.count && VECTOR_LAST(&batch->positions).ring == ring)
		VECTOR_LAST(&batch->positions).tail = ring->tail;
	else if (ring)
		VECTOR_PUSH(&batch->positions, (struct ring_position){ ring, ring->tail });
	if (LIKELY(++batch->record_count < BATCH_RECORDS && batch->copied_bytes < BATCH_COPIED_BYTES))
		return NULL;
	give_out(conveyor);
	return store_finished(conveyor, false);
}

struct error *conveyor_finish(struct conveyor *conveyor)
{
	if (conveyor->filling->record_count)
		give_out(conveyor);
	return store_finished(conveyor, true);
}

unsigned conveyor_thread_count(const struct conveyor *conveyor)
{
	return crew_size(conveyor->crew);
}
