/*
 * All threads are alike. Each in turn sequences a batch, works on that same batch while its records
 * are still in the core's cache, and commits whatever is due. No thread is set aside for a serial
 * stage, so N threads keep N cores busy.
 */

#include "replay/pipeline.h"

#include <stdatomic.h>

#include "base/spin.h"
#include "replay/worker.h"

struct pipeline {
	struct sequencer *sequencer;
	const struct consumer *consumer;
	const struct replay_options *options;
	struct worker **workers;
	uint64_t item_count; /* guarded by is_sequencing */

	pthread_mutex_t lock; /* guards the rest, and the state of each batch */
	pthread_cond_t changed;
	atomic_uint changes;
	unsigned sleepers;
	struct batch **in_flight; /* by number, modulo the capacity */
	size_t capacity;
	uint64_t sequenced, committed; /* counts of batches */
	bool is_sequencing, is_committing, input_has_ended;
	struct error *error;
};

static void announce(struct pipeline *pipeline)
{
	atomic_fetch_add_explicit(&pipeline->changes, 1, memory_order_relaxed);
	/* One is enough: whoever takes up a task announces again. */
	if (pipeline->sleepers && pipeline->workers[0]->needs & NEED_CALLING_THREAD)
		pthread_cond_broadcast(&pipeline->changed);
	else if (pipeline->sleepers)
		pthread_cond_signal(&pipeline->changed);
}

static void await_change(struct pipeline *pipeline, bool spins)
{
	unsigned seen = atomic_load_explicit(&pipeline->changes, memory_order_relaxed);

	pthread_mutex_unlock(&pipeline->lock);
	for (int i = 0; spins && i < SPINS_BEFORE_SLEEP &&
			atomic_load_explicit(&pipeline->changes, memory_order_relaxed) == seen;
	     i++)
		spin_once();
	pthread_mutex_lock(&pipeline->lock);
	if (atomic_load_explicit(&pipeline->changes, memory_order_relaxed) != seen)
		return;
	pipeline->sleepers++;
	pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	pipeline->sleepers--;
}

static bool try_commit(struct pipeline *pipeline)
{
	struct batch *batch = pipeline->in_flight[pipeline->committed % pipeline->capacity];

	if (pipeline->is_committing || pipeline->committed == pipeline->sequenced ||
	    batch->state != BATCH_DONE)
		return false;
	pipeline->is_committing = true;
	pthread_mutex_unlock(&pipeline->lock);
	struct error *error = batch_commit(batch, pipeline->consumer);

	pthread_mutex_lock(&pipeline->lock);
	pipeline->is_committing = false;
	pipeline->error = error;
	pipeline->committed++;
	batch->state = BATCH_FREE;
	announce(pipeline);
	return true;
}

static bool owns_next_commit(const struct pipeline *pipeline, const struct worker *worker)
{
	for (size_t i = 0; i < BATCHES_PER_WORKER; i++)
		if (&worker->batches[i] == pipeline->in_flight[pipeline->committed % pipeline->capacity])
			return true;
	return false;
}

static struct batch *free_batch(struct worker *worker)
{
	for (size_t i = 0; i < BATCHES_PER_WORKER; i++)
		if (worker->batches[i].state == BATCH_FREE)
			return &worker->batches[i];
	return NULL;
}

static bool sequence(struct pipeline *pipeline, struct batch *batch, size_t size, uint64_t oldest_in_flight)
{
	const struct replay_options *options = pipeline->options;
	bool has_more =
		sequencer_fill(pipeline->sequencer, &batch->entries, size, batch->number, oldest_in_flight);
	uint64_t done, total;

	batch->first_item_number = pipeline->item_count;
	pipeline->item_count += batch->entries.count;
	if (options->progress && batch->number % 16 == 0) {
		sequencer_progress(pipeline->sequencer, &done, &total);
		options->progress(options->progress_context, done, total);
	}
	return has_more;
}

static bool try_work(struct pipeline *pipeline, struct worker *worker)
{
	struct batch *batch = free_batch(worker);
	uint64_t oldest_in_flight = pipeline->committed;

	if (!batch || pipeline->is_sequencing || pipeline->input_has_ended)
		return false;
	pipeline->is_sequencing = true;
	batch->state = BATCH_AT_WORK;
	batch->number = pipeline->sequenced++;
	pipeline->in_flight[batch->number % pipeline->capacity] = batch;
	pthread_mutex_unlock(&pipeline->lock);
	bool has_more = sequence(pipeline, batch, worker->batch_size, oldest_in_flight);

	pthread_mutex_lock(&pipeline->lock);
	pipeline->is_sequencing = false;
	pipeline->input_has_ended = !has_more;
	announce(pipeline);
	pthread_mutex_unlock(&pipeline->lock);
	worker_process(worker, batch);
	sequencer_prepare(pipeline->sequencer);
	pthread_mutex_lock(&pipeline->lock);
	batch->state = BATCH_DONE;
	announce(pipeline);
	return true;
}

static bool is_over(const struct pipeline *pipeline)
{
	return pipeline->error || (pipeline->input_has_ended && pipeline->committed == pipeline->sequenced);
}

static void take_tasks(struct pipeline *pipeline, unsigned number)
{
	bool caller_commits = pipeline->workers[0]->needs & NEED_CALLING_THREAD;
	HOLD_LOCK(&pipeline->lock);

	while (!is_over(pipeline)) {
		/* A batch's items are in its worker's cache, so others commit it only for want of work. */
		if ((caller_commits ? number == 0 : owns_next_commit(pipeline, pipeline->workers[number])) &&
		    try_commit(pipeline))
			continue;
		/* The only thread that may commit must not wait for input while batches wait for it. */
		bool stands_by = caller_commits && number == 0 &&
				 pipeline->committed != pipeline->sequenced &&
				 sequencer_may_wait(pipeline->sequencer);

		if (stands_by || (!try_work(pipeline, pipeline->workers[number]) &&
				  (caller_commits || !try_commit(pipeline))))
			await_change(pipeline, !pipeline->sleepers && (!caller_commits || number == 0));
	}
	pthread_cond_broadcast(&pipeline->changed);
}

static void run_thread(void *context, unsigned number)
{
	struct pipeline *pipeline = context;

	take_tasks(pipeline, number);
	/* This judges every distinct stack, which is worth doing on all threads at once. */
	resolver_forget_all(pipeline->workers[number]->resolver);
}

struct error *pipeline_run(struct sequencer *sequencer, const struct consumer *consumer,
			   const struct replay_options *options, struct quality *quality)
{
	size_t capacity = (size_t)options->jobs * BATCHES_PER_WORKER;
	AUTO_FREE struct worker **workers = NEW_ARRAY(struct worker *, options->jobs);
	AUTO_FREE struct batch **in_flight = NEW_ARRAY(struct batch *, capacity);
	struct pipeline pipeline = {
		.sequencer = sequencer,
		.consumer = consumer,
		.options = options,
		.workers = workers,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.changed = PTHREAD_COND_INITIALIZER,
		.in_flight = in_flight,
		.capacity = capacity,
	};

	for (unsigned i = 0; i < options->jobs; i++)
		workers[i] = worker_create(consumer, options, quality);
	parallel_run(options->jobs, run_thread, &pipeline);
	for (unsigned i = 0; i < options->jobs; i++)
		worker_destroy(workers[i]);
	pthread_cond_destroy(&pipeline.changed);
	pthread_mutex_destroy(&pipeline.lock);
	return pipeline.error ? pipeline.error : sequencer_take_error(sequencer);
}
