/* Workers count straight into the ledger. Every count is a sum of integers or a minimum, so order does not matter. */
#include "base/cursor.h"
#include "profile/collector_worker.h"
#include "profile/events.h"
#include "unwind/tables.h"

/* A record holds fewer branches than 2 to this power. */
enum { BRANCH_BITS = 12 };
enum { ROWS_AHEAD = 8 };

void sample_collector_init(struct sample_collector *collector, struct ledger *ledger,
			   const struct recording *recording)
{
	const struct ledger_options *options = ledger_options(ledger);

	*collector =
		(struct sample_collector){ ledger,
					   .has_waits = recording_has_stretches(recording, STRETCH_BLOCKED) };
	VECTOR_FOR_EACH (each, &recording->events) {
		const struct event *recorded = *each;
		struct profile_event event = {
			recorded->name,
			recorded->index,
			event_name_is_time(recorded->name) ||
				(recorded->attribute.type == PERF_TYPE_SOFTWARE &&
				 recorded->attribute.config <= PERF_COUNT_SW_TASK_CLOCK),
			event_has(recorded, PERF_SAMPLE_CALLCHAIN) || options->adds_branches,
		};

		collector->has_tracepoints |= recorded->attribute.type == PERF_TYPE_TRACEPOINT;
		VECTOR_PUSH(&collector->events,
			    (options->grain == GRAIN_NAME ? ledger_event : ledger_add_event)(ledger, event));
	}
}

void sample_collector_deinit(struct sample_collector *collector)
{
	VECTOR_DEINIT(&collector->events);
}

/* Together with the thread and the event. */
static bool stack_decides_row(const struct ledger_options *options)
{
	return options->mode == LEDGER_SAMPLES && !options->details && !options->adds_branches;
}

static void *create_worker(void *context)
{
	struct collector_worker *worker = NEW(struct collector_worker);
	const struct ledger_options *options = &worker->options;

	worker->collector = context;
	ledger_writer_init(&worker->writer, worker->collector->ledger);
	worker->options = *worker->writer.options;
	worker->remembers_rows = stack_decides_row(options);
	if (options->finds_functions)
		worker->tables = unwind_tables_create();
	return worker;
}

static inline struct pending_count *pending_of(struct collector_worker *worker, const struct profile_row *row)
{
	return &worker->pending[hash_pointer(0, row) % PENDING_SLOTS];
}

static __attribute__((noinline)) void empty_queue(struct collector_worker *worker)
{
	for (const struct queued_count *count = worker->queue; count < worker->queue + worker->queued;
	     count++) {
		struct pending_count *pending = pending_of(worker, count->row);

		if (UNLIKELY(pending->row != count->row)) {
			if (pending->row)
				ledger_count(pending->row, &pending->increase);
			*pending = (struct pending_count){ count->row, { .first_seen = count->when } };
		}
		tally_add(&pending->increase.tally, (struct tally){ 1, count->weight });
		pending->increase.squares += (square_sum)count->weight * count->weight;
	}
	worker->queued = 0;
}

static void hand_in_counts(struct collector_worker *worker)
{
	empty_queue(worker);
	for (struct pending_count *count = worker->pending; count < worker->pending + PENDING_SLOTS; count++)
		if (count->row)
			ledger_count(TAKE(count->row), &count->increase);
}

static void finish_worker(UNUSED void *context, void *state)
{
	struct collector_worker *worker = state;

	hand_in_counts(worker);
	ledger_writer_deinit(&worker->writer);
	if (worker->tables)
		unwind_tables_destroy(worker->tables);
	for (size_t i = 0; i < PATH_SLOTS; i++) {
		last_list_deinit(&worker->paths[i].frames);
		VECTOR_DEINIT(&worker->paths[i].stacks);
	}
	VECTOR_DEINIT(&worker->calls);
	VECTOR_DEINIT(&worker->binaries);
	buffer_deinit(&worker->text);
	free(worker);
}

static void end_batch(void *state)
{
	struct collector_worker *worker = state;

	if (worker->options.is_live)
		hand_in_counts(worker);
	if (!ledger_writer_is_stale(&worker->writer) && worker->last_source_id < UINT32_MAX / 2)
		return;
	hand_in_counts(worker);
	ledger_writer_deinit(&worker->writer);
	ledger_writer_init(&worker->writer, worker->collector->ledger);
	worker->generation++;
	worker->binaries.count = worker->last_source_id = 0;
	memset(worker->sources, 0, sizeof(worker->sources));
	memset(worker->names, 0, sizeof(worker->names));
	for (size_t i = 0; i < PATH_SLOTS; i++)
		worker->paths[i].resolver_generation = 0;
}

static inline void count(struct collector_worker *worker, struct profile_row *row, uint64_t weight,
			 uint64_t when)
{
	prefetch_line(pending_of(worker, row));
	worker->queue[worker->queued++] = (struct queued_count){ row, weight, when };
	if (UNLIKELY(worker->queued == QUEUED_COUNTS))
		empty_queue(worker);
}

static __attribute__((noinline)) void renew_source(struct collector_worker *worker, const struct item *item,
						   struct source *source)
{
	const struct thread_view *view = item->thread;
	/* `script` prints the sample's own ids, which differ from its thread's once that has exited. */
	int32_t pid = worker->options.grain == GRAIN_NAME ? item->sample.pid : view->pid;
	struct profile_thread thread = { ledger_string(&worker->writer, view->comm),
					 ledger_string(&worker->writer, view->process_comm), pid, view->tid,
					 view->number };

	*source = (struct source){ view->comm,
				   view->process_comm,
				   item->event,
				   view->spaces_id,
				   view->number,
				   item->sample.pid,
				   ledger_thread(&worker->writer, thread),
				   ++worker->last_source_id };
}

static inline const struct source *source_of(struct collector_worker *worker, const struct item *item)
{
	const struct thread_view *view = item->thread;
	struct source *source = &worker->sources[(view->number + 37 * item->event->index) % SOURCE_SLOTS];

	if (UNLIKELY(source->life != view->number || source->event != item->event ||
		     source->comm != view->comm || source->process_comm != view->process_comm ||
		     source->spaces_id != view->spaces_id || source->pid != item->sample.pid))
		renew_source(worker, item, source);
	return source;
}

/* Returns NULL if the sample is not to count. */
static struct profile_row *find_row(struct collector_worker *worker, struct item *item,
				    const struct branch_entry *branch)
{
	struct profile_row key = { .event = worker->collector->events.items[item->event->index],
				   .thread = source_of(worker, item)->thread };

	if (branch)
		key.place = collect_address(worker, item, branch->to);
	collect_code(worker, item, &key);
	if (worker->options.details)
		key.details = collect_details(worker, item, branch);
	return ledger_row(&worker->writer, key);
}

static inline struct profile_row *remembered_row(struct collector_worker *worker, struct item *item,
						 bool *was_searched)
{
	struct memo *memo = item->stack ? memo_of_stack(worker, item->stack) :
					  memo_of_frame(worker, item, item->location);
	uint32_t source = source_of(worker, item)->id, way = source % MEMO_ROWS;
	/* A frame can stand for many addresses, but a chain need not begin at the sample's. */
	bool is_alone = !item->stack ||
			!event_has(item->event,
				   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_BRANCH_STACK);
	uint64_t ip = is_alone && !worker->options.keeps_addresses ?
			      0 :
			      item->sample.ip ^ (uint64_t)item->sample.cpu_mode << 60;

	if (UNLIKELY(memo->ip != ip)) {
		memo->ip = ip;
		memset(memo->sources, 0, sizeof(memo->sources));
	}
	if (UNLIKELY(memo->sources[way] != source)) {
		memo->rows[way] = find_row(worker, item, NULL);
		memo->sources[way] = source;
		*was_searched = true;
	}
	return memo->rows[way];
}

static inline uint64_t weight_of(const struct ledger_options *options, const struct item *item)
{
	if (options->weighs_latency)
		return item->sample.period / item->parallelism;
	if (options->mode == LEDGER_MEMORY)
		return MAXIMUM(item->sample.weight, 1);
	return options->grain == GRAIN_NAME && item->event->attribute.type == PERF_TYPE_TRACEPOINT ?
		       1 :
		       item->sample.period;
}

static __attribute__((noinline)) void add_branches(struct collector_worker *worker, struct item *item)
{
	for (uint32_t i = 0; i < item->sample.branch_count; i++) {
		struct profile_row *row = find_row(worker, item, &item->sample.branches[i]);

		if (row)
			count(worker, row, 1, item->number << BRANCH_BITS | i);
	}
}

static struct error *name_cgroup(struct ledger *ledger, const struct record *record)
{
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);
	const char *path;
	uint64_t id;

	TRY(cursor_u64(&cursor, &id));
	TRY(cursor_string(&cursor, &path));
	ledger_name_cgroup(ledger, id, path);
	return NULL;
}

static __attribute__((noinline)) struct error *take_side_band(struct ledger *ledger, const struct item *item)
{
	if (item->record->type == PERF_RECORD_CGROUP)
		return error_prefix(name_cgroup(ledger, item->record), "a CGROUP record is damaged");
	ledger_name_thread(ledger, item->thread->number, item->thread->comm, item->number);
	return NULL;
}

static struct error *work(void *state, struct item *item, struct buffer *output)
{
	struct collector_worker *worker = state;

	if (UNLIKELY(!item_is_sample(item)))
		return take_side_band(worker->collector->ledger, item);
	if (UNLIKELY(worker->options.mode == LEDGER_BRANCHES)) {
		add_branches(worker, item);
		return NULL;
	}
	bool is_rare = false;
	struct profile_row *row = worker->remembers_rows ? remembered_row(worker, item, &is_rare) :
							   find_row(worker, item, NULL);
	uint64_t weight = weight_of(&worker->options, item);

	/* The search has just brought the row into the cache, and by a later time it would be gone. */
	if (UNLIKELY(is_rare) && row)
		ledger_count(row, &(struct row_increase){
					  { 1, weight }, (square_sum)weight * weight, item->number });
	else if (LIKELY(row))
		count(worker, row, weight, item->number);
	item->sum = row;
	if (worker->collector->receive)
		buffer_add(output, &row, sizeof(void *));
	return NULL;
}

static void add_repeats(UNUSED void *state, void *row, const struct repeats *repeats)
{
	uint64_t weight = (uint64_t)MINIMUM(repeats->periods, (square_sum)UINT64_MAX);

	ledger_count(row,
		     &(struct row_increase){ { repeats->samples, weight }, repeats->squares, UINT64_MAX });
}

static struct error *commit(void *context, struct item *item, struct buffer *output)
{
	struct sample_collector *collector = context;
	const struct profile_row *const *rows = (const void *)output->data;
	size_t count = output->size / sizeof(void *);

	if (!item_is_sample(item))
		return NULL;
	const struct profile_row *row = rows[collector->received];

	/* The worker's core has the rows, and it may be another. */
	if (collector->received + ROWS_AHEAD < count && rows[collector->received + ROWS_AHEAD])
		prefetch_line(&rows[collector->received + ROWS_AHEAD]->number);
	collector->received = collector->received + 1 < count ? collector->received + 1 : 0;
	return row ? collector->receive(collector->context, item, row,
					weight_of(ledger_options(collector->ledger), item)) :
		     NULL;
}

/* A frame of the ledger has an address only at the finer grains, and then only if it has no name. */
static unsigned sharing_of(const struct sample_collector *collector)
{
	const struct ledger_options *options = ledger_options(collector->ledger);
	bool needs_offsets = options->grain == GRAIN_INSTRUCTION || options->keeps_source_lines ||
			     options->keeps_source_paths || collector->receive;

	if (options->filter && options->filter->symbols.count)
		return SHARES_NO_FRAMES;
	return (options->grain == GRAIN_NAME ? SHARES_ALL_FRAMES : SHARES_NAMED_FRAMES) |
	       (needs_offsets ? 0 : SHARES_FUNCTIONS);
}

static bool only_adds_periods(const struct sample_collector *collector)
{
	const struct ledger_options *options = ledger_options(collector->ledger);

	return stack_decides_row(options) && !options->is_live && !options->weighs_latency &&
	       !(options->grain == GRAIN_NAME && collector->has_tracepoints);
}

struct consumer sample_collector_consumer(struct sample_collector *collector)
{
	const struct ledger_options *options = ledger_options(collector->ledger);

	return (struct consumer){
		.context = collector,
		.needs = NEED_SYMBOLS |
			 (options->drops_stacks && !collector->has_waits ? NEED_LOCATION : NEED_STACK),
		.sharing = sharing_of(collector),
		.record_types = { [PERF_RECORD_COMM] = options->grain != GRAIN_NAME,
				  [PERF_RECORD_CGROUP] = options->details & DETAIL_BIT(CGROUP) },
		.worker_create = create_worker,
		.work = work,
		.add_repeats = only_adds_periods(collector) ? add_repeats : NULL,
		.end_batch = end_batch,
		.commit = collector->receive ? commit : NULL,
		.worker_finish = finish_worker,
	};
}
