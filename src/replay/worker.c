#include "replay/worker.h"

enum {
	SMALLEST_BATCH = 32,
	LARGEST_BATCH = 4096,
	LARGEST_KEPT_BATCH = 512,
	/* Large enough for an efficient write, and small enough to stay in a core's own cache. */
	OUTPUT_PER_BATCH = 192 * 1024,
	ALL_CACHES_BYTES = 32 << 20,
	LEAST_CACHE_BYTES = 1 << 20,
};

struct worker *worker_create(const struct consumer *consumer, const struct replay_options *options,
			     struct quality *quality)
{
	struct worker *worker = NEW(struct worker);
	bool filters_location = options->filter && filter_needs_location(options->filter);
	bool finds_symbols =
		consumer->needs & NEED_SYMBOLS || (options->filter && options->filter->symbols.count);

	worker->consumer = consumer;
	worker->filter = options->filter && !filter_is_empty(options->filter) ? options->filter : NULL;
	worker->needs_location = consumer->needs & NEED_LOCATION || filters_location;
	worker->resolver = resolver_create(
		&options->stacks, finds_symbols,
		MAXIMUM(ALL_CACHES_BYTES / options->jobs, (unsigned)LEAST_CACHE_BYTES), quality);
	worker->state =
		consumer->worker_create ? consumer->worker_create(consumer->context) : consumer->context;
	worker->batch_size = SMALLEST_BATCH;
	return worker;
}

void worker_destroy(struct worker *worker)
{
	if (worker->consumer->worker_finish)
		worker->consumer->worker_finish(worker->consumer->context, worker->state);
	for (struct batch *batch = worker->batches; batch < worker->batches + BATCHES_PER_WORKER; batch++) {
		VECTOR_DEINIT(&batch->entries);
		VECTOR_DEINIT(&batch->items);
		buffer_deinit(&batch->output);
		frame_store_release(batch->frames);
		error_discard(batch->error);
	}
	resolver_destroy(worker->resolver);
	free(worker);
}

/* Returns false if the sample is filtered out. */
static inline bool prepare_sample(struct worker *worker, const struct entry *entry, uint64_t hash,
				  struct item *item)
{
	struct sample *sample = &item->sample;
	struct error *error =
		sample_decode(entry->layout ? entry->layout : entry->event, entry->record, sample);

	/* The sequencer lets only whole samples through, unless the file changes under us. */
	if (UNLIKELY(error))
		return !error_discard(error);
	if (entry->layout) {
		sample->period = entry->period;
		sample->id = entry->id;
	}
	if (worker->filter && !filter_accepts_context(worker->filter, item))
		return false;
	if (worker->needs_location)
		item->location = resolver_frame(worker->resolver, item->thread, sample->ip, sample->cpu_mode);
	if (worker->filter && item->location && !filter_accepts_location(worker->filter, item->location))
		return false;
	if (worker->consumer->needs & NEED_STACK)
		item->stack = resolver_stack(worker->resolver, item, hash);
	else if (item->location)
		resolver_count_location(item->location);
	return true;
}

static inline bool prepare_item(struct worker *worker, const struct entry *entry, uint64_t hash,
				struct item *item)
{
	item->record = entry->record;
	item->event = entry->event;
	item->thread = entry->thread;
	item->file_offset = entry->file_offset;
	item->location = NULL;
	item->stack = NULL;
	item->resolver = worker->resolver;
	if (LIKELY(item_is_sample(item)))
		return prepare_sample(worker, entry, hash, item);
	if (item->event)
		sample_decode_trailer(item->event, item->record, &item->sample);
	else
		item->sample = (struct sample){ .time = NO_TIME, .pid = -1, .tid = -1, .cpu = NO_CPU };
	return true;
}

static void choose_batch_size(struct worker *worker, const struct batch *batch)
{
	size_t largest = worker->consumer->commit ? LARGEST_KEPT_BATCH : LARGEST_BATCH;
	size_t fitting =
		batch->output.size ? batch->entries.count * OUTPUT_PER_BATCH / batch->output.size : largest;

	fitting = MINIMUM(fitting, MINIMUM(largest, 2 * worker->batch_size));
	worker->batch_size = MAXIMUM(fitting, (size_t)SMALLEST_BATCH);
}

static void prefetch(const struct worker *worker, const struct entry *entries, size_t count, uint64_t *hashes)
{
	if (worker->needs_location)
		resolver_prefetch_locations(worker->resolver, entries, count);
	if (worker->consumer->needs & NEED_STACK)
		resolver_prefetch_stacks(worker->resolver, entries, count, hashes);
}

void worker_process(struct worker *worker, struct batch *batch)
{
	const struct consumer *consumer = worker->consumer;

	frame_store_release(batch->frames);
	batch->frames = resolver_begin_batch(worker->resolver);
	batch->output.size = batch->items.count = 0;
	VECTOR_RESERVE(&batch->items, consumer->commit ? batch->entries.count : 1);
	struct arena *cache_arena = frame_store_arena(batch->frames);
	uint64_t hashes[PREFETCHED_ENTRIES] = { 0 };

	for (size_t i = 0; i < batch->entries.count; i++) {
		struct item *item = &batch->items.items[batch->items.count];

		if (i % PREFETCHED_ENTRIES == 0)
			prefetch(worker, &batch->entries.items[i],
				 MINIMUM(batch->entries.count - i, (size_t)PREFETCHED_ENTRIES), hashes);
		item->number = batch->first_item_number + i;
		item->cache_arena = cache_arena;
		if (!prepare_item(worker, &batch->entries.items[i], hashes[i % PREFETCHED_ENTRIES], item))
			continue;
		if (consumer->work && (batch->error = consumer->work(worker->state, item, &batch->output)))
			break;
		batch->items.count += consumer->commit != NULL;
	}
	choose_batch_size(worker, batch);
}

struct error *batch_commit(struct batch *batch, const struct consumer *consumer)
{
	struct error *error = NULL;

	for (size_t i = 0; i < batch->items.count && !error; i++)
		error = consumer->commit(consumer->context, &batch->items.items[i], &batch->output);
	/* What was written before an error is still given. */
	if (consumer->commit_output)
		error = error_first(error, consumer->commit_output(consumer->context, &batch->output));
	return error_first(error, TAKE(batch->error));
}
