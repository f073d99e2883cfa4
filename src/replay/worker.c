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

struct consumer consumers_demand(const struct consumer *first)
{
	struct consumer all = { .sharing = first->sharing, .unwanted_events = first->unwanted_events };

	for (const struct consumer *consumer = first; consumer; consumer = consumer->next) {
		all.needs |= consumer->needs;
		if (consumer->needs & (NEED_LOCATION | NEED_STACK))
			all.sharing &= consumer->sharing;
		for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
			all.record_types[type] |= consumer->record_types[type];
	}
	return all;
}

/* Whether no filter and no other consumer needs to see the samples. */
static bool can_take_repeats(const struct worker *worker)
{
	for (const struct consumer *other = worker->consumer->next; other; other = other->next)
		if (other->work)
			return false;
	return worker->consumer->add_repeats && !worker->filter && !worker->keeps_items;
}

static struct resolver *create_resolver(const struct worker *worker, struct consumer demand,
					const struct replay_options *options, struct quality *quality)
{
	struct repeat_taker taker = { worker->takes_repeats ? worker->consumer->add_repeats : NULL,
				      worker->states.items[0] };

	if (worker->filter && worker->filter->symbols.count) {
		demand.needs |= NEED_SYMBOLS;
		demand.sharing = SHARES_NO_FRAMES;
	}
	return resolver_create(&options->stacks, &demand, taker,
			       MAXIMUM(ALL_CACHES_BYTES / options->jobs, (unsigned)LEAST_CACHE_BYTES),
			       quality);
}

struct worker *worker_create(const struct consumer *first, const struct replay_options *options,
			     struct quality *quality)
{
	struct worker *worker = NEW(struct worker);
	struct consumer demand = consumers_demand(first);

	worker->consumer = first;
	worker->needs = demand.needs;
	worker->filter = options->filter && !filter_is_empty(options->filter) ? options->filter : NULL;
	worker->needs_location =
		worker->needs & NEED_LOCATION || (worker->filter && filter_needs_location(worker->filter));
	for (const struct consumer *consumer = first; consumer; consumer = consumer->next) {
		VECTOR_PUSH(&worker->states, consumer->worker_create ?
						     consumer->worker_create(consumer->context) :
						     consumer->context);
		worker->keeps_items |= consumer->commit != NULL;
		worker->keeps_frames |= consumer->commit || (consumer->commit_output &&
							     consumer->needs & (NEED_STACK | NEED_LOCATION));
		worker->keeps_stacks |=
			consumer->commit || (consumer->commit_output && consumer->needs & NEED_STACK);
	}
	worker->only_work = first->next ? NULL : first->work;
	worker->takes_repeats = can_take_repeats(worker);
	worker->resolver = create_resolver(worker, demand, options, quality);
	for (size_t i = 0; i < BATCHES_PER_WORKER; i++)
		worker->batches[i].outputs = NEW_ARRAY(struct buffer, worker->states.count);
	worker->batch_size = SMALLEST_BATCH;
	return worker;
}

void worker_destroy(struct worker *worker)
{
	void **state = worker->states.items;

	resolver_destroy(worker->resolver);
	for (const struct consumer *consumer = worker->consumer; consumer; consumer = consumer->next, state++)
		if (consumer->worker_finish)
			consumer->worker_finish(consumer->context, *state);
	for (struct batch *batch = worker->batches; batch < worker->batches + BATCHES_PER_WORKER; batch++) {
		VECTOR_DEINIT(&batch->entries);
		VECTOR_DEINIT(&batch->items);
		for (size_t i = 0; i < worker->states.count; i++)
			buffer_deinit(&batch->outputs[i]);
		free(batch->outputs);
		frame_store_release(batch->frames);
		arena_deinit(&batch->passing_stacks);
		error_discard(batch->error);
	}
	VECTOR_DEINIT(&worker->states);
	free(worker);
}

static inline bool is_for(const struct consumer *consumer, const struct item *item)
{
	return LIKELY(item_is_sample(item)) ? !item->is_filtered || consumer->needs & NEED_UNFILTERED :
					      consumer->record_types[item->record->type];
}

static bool leave_out(const struct worker *worker, struct item *item)
{
	item->is_filtered = true;
	return worker->needs & NEED_UNFILTERED;
}

/* Returns false if no consumer is to get the sample. */
static inline bool prepare_sample(struct worker *worker, const struct entry *entry,
				  const struct stack_key *key, struct arena *passing, struct item *item)
{
	struct sample *sample = &item->sample;
	const struct event *layout = entry->layout ?: entry->event;

	/* The sequencer lets only whole samples through, unless the file changes under us. */
	if (LIKELY(sample_check_is_complete(layout)) ?
		    !sample_decode_plain(layout, entry->record, sample) :
		    error_discard(sample_decode(layout, entry->record, sample)))
		return false;
	if (entry->layout) {
		sample->period = entry->period;
		sample->id = entry->id;
	}
	if (worker->filter)
		filter_cut_stretch(worker->filter, item);
	if (worker->filter && !filter_accepts_context(worker->filter, item))
		return leave_out(worker, item);
	if (worker->needs_location)
		item->location = resolver_frame(worker->resolver, item->thread, sample->ip, sample->cpu_mode);
	if (worker->filter && item->location && !filter_accepts_location(worker->filter, item->location))
		return leave_out(worker, item);
	if (worker->needs & NEED_STACK)
		item->stack = resolver_stack(worker->resolver, item, key, passing);
	else if (item->location)
		resolver_count_location(worker->resolver, item->location);
	return true;
}

static inline bool prepare_item(struct worker *worker, const struct entry *entry, const struct stack_key *key,
				struct arena *passing, struct item *item)
{
	item->record = entry->record;
	item->event = entry->event;
	item->thread = entry->thread;
	item->file_offset = entry->file_offset;
	item->parallelism = entry->parallelism;
	item->is_filtered = false;
	item->location = NULL;
	item->stack = NULL;
	item->sum = NULL;
	item->resolver = worker->resolver;
	if (LIKELY(item_is_sample(item)))
		return prepare_sample(worker, entry, key, passing, item);
	if (item->event)
		sample_decode_trailer(item->event, item->record, &item->sample);
	else
		item->sample = (struct sample){ .time = NO_TIME, .pid = -1, .tid = -1, .cpu = NO_CPU };
	return true;
}

static void choose_batch_size(struct worker *worker, const struct batch *batch)
{
	size_t largest = worker->keeps_items ? LARGEST_KEPT_BATCH : LARGEST_BATCH;
	size_t fitting = batch->outputs->size ?
				 batch->entries.count * OUTPUT_PER_BATCH / batch->outputs->size :
				 largest;

	fitting = MINIMUM(fitting, MINIMUM(largest, 2 * worker->batch_size));
	worker->batch_size = MAXIMUM(fitting, (size_t)SMALLEST_BATCH);
}

/* Of a sample with a copy of the stack, what decoding and the first steps of unwinding read. */
static inline void prefetch_long_record(const struct record *record)
{
	enum { CACHE_LINE = 64, START_BYTES = 768 };

	if (record->size <= 2 * START_BYTES)
		return;
	for (size_t offset = CACHE_LINE; offset < START_BYTES; offset += CACHE_LINE)
		prefetch_line((const char *)record + offset);
	prefetch_line((const char *)record + record->size - 2 * sizeof(uint64_t));
}

static void prefetch(const struct worker *worker, const struct entry *entries, size_t count,
		     struct stack_key *keys)
{
	bool has_chains = entries->event && event_has(entries->event, PERF_SAMPLE_CALLCHAIN);

	if (!worker->takes_repeats && (worker->needs_location || (worker->needs & NEED_STACK && !has_chains)))
		resolver_prefetch_locations(worker->resolver, entries, count);
	if (worker->takes_repeats || worker->needs & NEED_STACK)
		resolver_prefetch_stacks(worker->resolver, entries, count, keys);
}

static inline struct error *work_on(const struct worker *worker, struct batch *batch, struct item *item)
{
	size_t index = 0;

	if (LIKELY(worker->only_work && item_is_sample(item)))
		return worker->only_work(worker->states.items[0], item, batch->outputs);
	for (const struct consumer *consumer = worker->consumer; consumer; consumer = consumer->next, index++)
		if (consumer->work && is_for(consumer, item))
			TRY(consumer->work(worker->states.items[index], item, &batch->outputs[index]));
	return NULL;
}

static void end_batch(const struct worker *worker)
{
	void **state = worker->states.items;

	for (const struct consumer *consumer = worker->consumer; consumer; consumer = consumer->next, state++)
		if (consumer->end_batch)
			consumer->end_batch(*state);
}

static struct error *work_on_group(struct worker *worker, struct batch *batch, size_t first, size_t count)
{
	const struct entry *entries = &batch->entries.items[first];
	struct stack_key *keys = worker->keys;
	struct arena *cache_arena = frame_store_arena(batch->frames);
	bool has_long_records = entries->event && event_has(entries->event, PERF_SAMPLE_STACK_USER);

	prefetch(worker, entries, count, keys);
	for (size_t i = 0; i < count; i++) {
		struct item *item = &batch->items.items[batch->items.count];

		if (keys[i].use == KEY_OF_SAMPLE &&
		    (i += resolver_take_repeats(worker->resolver, entries + i, keys + i, count - i)) == count)
			break;
		if (has_long_records && i + 1 < count)
			prefetch_long_record(entries[i + 1].record);
		item->number = batch->first_item_number + first + i;
		item->cache_arena = cache_arena;
		if (!prepare_item(worker, &entries[i], &keys[i], &batch->passing_stacks, item))
			continue;
		TRY(work_on(worker, batch, item));
		if (keys[i].use == KEY_OF_SAMPLE)
			resolver_expect_repeats(worker->resolver, item, &keys[i]);
		batch->items.count += worker->keeps_items;
	}
	return NULL;
}

static struct error *work_on_items(struct worker *worker, struct batch *batch)
{
	VECTOR_RESERVE(&batch->items, worker->keeps_items ? batch->entries.count : 1);
	for (size_t first = 0; first < batch->entries.count; first += PREFETCHED_ENTRIES) {
		if (!first || !worker->keeps_stacks)
			arena_clear(&batch->passing_stacks);
		TRY(work_on_group(worker, batch, first,
				  MINIMUM(batch->entries.count - first, (size_t)PREFETCHED_ENTRIES)));
	}
	return NULL;
}

void worker_process(struct worker *worker, struct batch *batch)
{
	const struct consumer *first = worker->consumer;

	frame_store_release(batch->frames);
	batch->frames = resolver_begin_batch(worker->resolver);
	for (size_t i = 0; i < worker->states.count; i++)
		batch->outputs[i].size = 0;
	batch->items.count = 0;
	if (first->work_on_entries && !first->next && !worker->filter && !worker->needs &&
	    !worker->keeps_items)
		batch->error = first->work_on_entries(worker->states.items[0], batch->entries.items,
						      batch->entries.count, batch->outputs);
	else
		batch->error = work_on_items(worker, batch);
	end_batch(worker);
	if (!worker->keeps_frames)
		frame_store_release(TAKE(batch->frames));
	choose_batch_size(worker, batch);
}

static inline struct error *commit_item(const struct consumer *consumer, struct item *item,
					struct buffer *output)
{
	for (; consumer; consumer = consumer->next, output++)
		if (consumer->commit && is_for(consumer, item))
			TRY(consumer->commit(consumer->context, item, output));
	return NULL;
}

struct error *batch_commit(struct batch *batch, const struct consumer *consumer)
{
	struct error *error = NULL;

	for (size_t i = 0; i < batch->items.count && !error; i++)
		error = commit_item(consumer, &batch->items.items[i], batch->outputs);
	/* What was written before an error is still given. */
	for (struct buffer *output = batch->outputs; consumer; consumer = consumer->next, output++)
		if (consumer->commit_output)
			error = error_first(error, consumer->commit_output(consumer->context, output));
	return error_first(error, TAKE(batch->error));
}
