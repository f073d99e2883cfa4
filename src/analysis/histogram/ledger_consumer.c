/*
 * Workers turn each sample into the number of its row, and take the lock only for a row that they
 * have not seen. A batch's output is the store that its numbers refer to, and then a `hit` for each
 * sample. Committing adds those up in order, so that a snapshot is the same at any number of jobs.
 */
#include "analysis/histogram/ledger_store.h"
#include "base/spin.h"
#include "replay/kernel_names.h"
#include "tracefmt/print.h"

enum { MOST_CACHED_ROWS = 1 << 17, CACHE_LINE_SIZE = 64, SOURCE_SLOTS = 256, MEMO_ROWS = 4 };

struct hit {
	uint64_t row, period;
};

/* All that a row says besides its place, stack and details. */
struct source {
	const char *comm, *process_comm;
	const struct event *event;
	uint64_t spaces_id;
	uint32_t thread_number;
	int32_t pid;
	uint32_t id; /* from 1; not used again within a generation */
};

/* What a frame's or a stack's memo points to. With it, most samples need no look-up of their row. */
struct memo {
	uint32_t generation;
	uint8_t cpu_mode; /* with `ip`, of the samples that `rows` hold for */
	uint64_t ip;
	struct {
		uint32_t source, number;
	} rows[MEMO_ROWS];
	const void *value; /* the place or the path, or NULL */
};

struct collector {
	struct ledger *ledger;
	struct ledger_options options;
	struct ledger_store *store;
	uint32_t generation; /* of the memos that still hold */
	unsigned detail_count;
	bool remembers_rows;
	uint32_t last_source_id;
	struct source sources[SOURCE_SLOTS];
	struct hash_table rows, texts; /* caches of the store's */
	VECTOR(const struct place *) places;
	struct buffer trace_text;
};

static void forget_rows(struct collector *collector)
{
	hash_table_deinit(&collector->rows);
	hash_table_deinit(&collector->texts);
}

static void *collector_create(void *context)
{
	struct collector *collector = NEW(struct collector);
	struct ledger *ledger = context;

	collector->ledger = ledger;
	collector->options = ledger->options;
	collector->detail_count = (unsigned)__builtin_popcount(ledger->options.details);
	collector->remembers_rows = ledger->options.mode == LEDGER_SAMPLES && !ledger->options.details &&
				    !ledger->options.adds_branches;
	return collector;
}

static void collector_destroy(void *context, void *worker)
{
	struct collector *collector = worker;
	struct ledger *ledger = context;
	HOLD_BUSY_LOCK(&ledger->lock);

	if (collector->store)
		ledger_store_release(ledger, collector->store);
	forget_rows(collector);
	VECTOR_DEINIT(&collector->places);
	buffer_deinit(&collector->trace_text);
	free(collector);
}

static void begin_batch(struct collector *collector, struct buffer *output)
{
	struct ledger *ledger = collector->ledger;
	HOLD_BUSY_LOCK(&ledger->lock);
	struct ledger_store *store = ledger_store_retain_current(ledger);

	buffer_add(output, &store, sizeof(store));
	if (store != collector->store || collector->rows.count > MOST_CACHED_ROWS)
		forget_rows(collector);
	if (store != collector->store || collector->last_source_id > UINT32_MAX / 2) {
		collector->generation++;
		collector->last_source_id = 0;
		memset(collector->sources, 0, sizeof(collector->sources));
	}
	if (collector->store)
		ledger_store_release(ledger, collector->store);
	collector->store = ledger_store_retain_current(ledger);
}

static inline struct memo *memo_in(const struct collector *collector, const struct item *item, void **slot)
{
	if (UNLIKELY(!*slot))
		*slot = ARENA_NEW(item->cache_arena, struct memo);
	struct memo *memo = *slot;

	if (UNLIKELY(memo->generation != collector->generation))
		*memo = (struct memo){ .generation = collector->generation };
	return memo;
}

static const struct place *new_place(struct collector *collector, const struct frame *frame)
{
	const struct filter *filter = collector->options.filter;
	struct place place = {
		.binary = frame->binary,
		.symbol = frame->symbol,
		.binary_name = frame->binary ? binary_short_name(frame->binary) : NULL,
		.name = frame->name,
		.offset = frame->offset,
		.address = frame->address,
		.mapping_size = frame->mapping ? frame->mapping->end - frame->mapping->start : 0,
		.source_offset = frame->source_offset,
		.inline_depth = frame->inline_depth,
		.cpu_mode = frame->cpu_mode,
		.is_inlined = frame->is_inlined,
		.is_filtered = filter && !filter_accepts_location(filter, frame),
	};
	HOLD_BUSY_LOCK(&collector->ledger->lock);

	return ledger_store_place(collector->store, place);
}

static inline const struct place *place_of(struct collector *collector, struct item *item,
					   struct frame *frame)
{
	struct memo *memo = memo_in(collector, item, &frame->memo);

	if (UNLIKELY(!memo->value))
		memo->value = new_place(collector, frame);
	return memo->value;
}

static const struct place *place_in_any_mode(struct collector *collector, struct item *item, uint64_t address)
{
	return place_of(collector, item, resolver_frame_in_any_mode(item->resolver, item->thread, address));
}

static void add_branches(struct collector *collector, struct item *item)
{
	for (uint32_t i = 0; i < 2 * item->sample.branch_count; i++) {
		const struct branch_entry *branch = &item->sample.branches[i / 2];
		const struct place *place =
			place_in_any_mode(collector, item, i % 2 ? branch->from : branch->to);

		if (branch->to && (place->name || !collector->options.drops_unnamed))
			VECTOR_PUSH(&collector->places, place);
	}
}

static const struct call_path *new_path(struct collector *collector, struct item *item)
{
	struct stack *stack = item->stack;

	collector->places.count = 0;
	for (uint32_t i = 0; i < stack->count; i++) {
		if (stack->frames[i]->name || !collector->options.drops_unnamed)
			VECTOR_PUSH(&collector->places, place_of(collector, item, stack->frames[i]));
		if (!i && collector->options.adds_branches)
			add_branches(collector, item);
	}

	HOLD_BUSY_LOCK(&collector->ledger->lock);
	return ledger_store_path(collector->store, collector->places.items,
				 (uint32_t)collector->places.count);
}

static inline const struct call_path *path_of(struct collector *collector, struct item *item)
{
	if (collector->options.adds_branches)
		return new_path(collector, item);
	if (!collector->options.keeps_stacks || !event_has(item->event, PERF_SAMPLE_CALLCHAIN))
		return NULL;
	struct memo *memo = memo_in(collector, item, &item->stack->memo);

	if (UNLIKELY(!memo->value))
		memo->value = new_path(collector, item);
	return memo->value;
}

static bool same_bytes(const void *pooled, const void *wanted)
{
	const struct span *raw = wanted;

	return pooled_length(pooled) == raw->size && memcmp(pooled, raw->data, raw->size) == 0;
}

static const char *pool_bytes(struct collector *collector, struct span raw)
{
	if (!raw.size)
		raw.data = (const uint8_t *)"";
	uint64_t hash = hash_bytes(0, raw.data, raw.size);
	const char *pooled = hash_table_find(&collector->texts, hash, same_bytes, &raw);

	if (pooled)
		return pooled;
	HOLD_BUSY_LOCK(&collector->ledger->lock);
	pooled = string_pool_add(&collector->store->texts, (const char *)raw.data, raw.size);
	hash_table_add(&collector->texts, hash, (void *)pooled);
	return pooled;
}

static const char *trace_text_of(struct collector *collector, struct item *item)
{
	const struct trace_catalog *catalog = collector->options.catalog;
	const struct trace_format *format = catalog ? trace_catalog_format_of(catalog, item->event) : NULL;
	struct trace_printer printer = { catalog, item_find_kernel_symbol, item };
	struct buffer *text = &collector->trace_text;

	text->size = 0;
	if (!format) {
		buffer_add_string(text, "N/A");
	} else if (!collector->options.shows_raw_trace) {
		trace_print(&printer, format, item->sample.raw, text);
	} else {
		for (size_t i = format->common_field_count; i < format->field_count; i++) {
			buffer_add_char(text, ' ');
			buffer_add_string(text, format->fields[i].name);
			buffer_add_char(text, '=');
			trace_print_raw_field(&format->fields[i], item->sample.raw, text);
		}
	}
	return pool_bytes(collector, (struct span){ (const uint8_t *)text->data, text->size });
}

/* With stacks, the location is looked up only when the stack's memo does not know the row. */
static struct frame *location_of(const struct item *item)
{
	return item->location ?:
		       resolver_frame(item->resolver, item->thread, item->sample.ip, item->sample.cpu_mode);
}

static const struct place *data_place_of(struct collector *collector, struct item *item)
{
	const struct sample *sample = &item->sample;
	struct frame *frame = resolver_frame(item->resolver, item->thread, sample->address, sample->cpu_mode);

	return place_of(collector, item, frame);
}

static void fill_details(struct collector *collector, struct item *item, const struct branch_entry *branch,
			 union detail_value *out)
{
	const struct sample *sample = &item->sample;
	unsigned details = collector->options.details;
	uint64_t time = sample->time == NO_TIME ? 0 : sample->time;
	union detail_value values[DETAIL_LIMIT] = {
		[DETAIL_CPU] = { sample->cpu },
		[DETAIL_IP] = { branch ? branch->to : sample->ip },
		[DETAIL_WEIGHT] = { sample->weight },
		[DETAIL_INSTRUCTION_LATENCY] = { sample->instruction_latency },
		[DETAIL_PIPELINE_CYCLES] = { sample->pipeline_cycles },
		[DETAIL_TRANSACTION] = { sample->transaction },
		[DETAIL_CGROUP] = { sample->cgroup },
		[DETAIL_CGROUP_NAMESPACE] = { item->thread->cgroup_namespace },
		[DETAIL_CODE_PAGE_SIZE] = { sample->code_page_size },
		[DETAIL_DATA_SOURCE] = { sample->data_source },
		[DETAIL_CACHE_LINE] = { sample->address / CACHE_LINE_SIZE * CACHE_LINE_SIZE },
		[DETAIL_PHYSICAL_ADDRESS] = { sample->physical_address },
		[DETAIL_DATA_PAGE_SIZE] = { sample->data_page_size },
		[DETAIL_BRANCH_FLAGS] = { branch ? branch->flags : 0 },
	};

	values[DETAIL_PROGRAM].binary = item->thread->program;
	if (details & DETAIL_BIT(TIME))
		values[DETAIL_TIME].number = time - time % collector->options.time_quantum;
	if (details & DETAIL_BIT(BRANCH_SOURCE))
		values[DETAIL_BRANCH_SOURCE].place =
			place_in_any_mode(collector, item, branch ? branch->from : 0);
	if (details & DETAIL_BIT(DATA_PLACE))
		values[DETAIL_DATA_PLACE].place = data_place_of(collector, item);
	if (details & DETAIL_BIT(RAW))
		values[DETAIL_RAW].bytes = pool_bytes(collector, sample->raw);
	if (details & DETAIL_BIT(TRACE_TEXT))
		values[DETAIL_TRACE_TEXT].bytes = trace_text_of(collector, item);
	for (; details; details &= details - 1)
		*out++ = values[__builtin_ctz(details)];
}

static const struct ledger_row *new_row(struct collector *collector, const struct item *item,
					struct ledger_row *row, uint64_t hash)
{
	const struct filter *filter = collector->options.filter;

	row->number = 0;
	row->is_filtered = filter && !filter_accepts_context(filter, item);

	HOLD_BUSY_LOCK(&collector->ledger->lock);
	const struct ledger_row *kept = ledger_store_row(collector->store, row);

	hash_table_add(&collector->rows, hash, (void *)kept);
	return kept;
}

/* Returns NULL if the sample is not to count. */
static const struct ledger_row *find_row(struct collector *collector, struct item *item,
					 const struct branch_entry *branch)
{
	const struct thread_view *thread = item->thread;
	union row_probe probe;
	struct ledger_row *row = &probe.row;

	row->path = path_of(collector, item);
	row->comm = thread->comm;
	row->process_comm = thread->process_comm;
	row->event = item->event->index;
	row->thread_number = thread->number;
	row->pid = thread->pid;
	row->tid = thread->tid;
	if (branch)
		row->place = place_in_any_mode(collector, item, branch->to);
	else if (row->path && row->path->places[0]->hides_callees)
		row->place = row->path->places[0];
	else
		row->place = place_of(collector, item, location_of(item));
	if (collector->options.drops_unnamed && !row->place->name)
		return NULL;
	if (collector->detail_count)
		fill_details(collector, item, branch, row->details);

	struct wanted_row wanted = { row, collector->detail_count };
	uint64_t hash = ledger_row_hash(row, wanted.detail_count);

	return hash_table_find(&collector->rows, hash, ledger_row_matches, &wanted) ?:
		       new_row(collector, item, row, hash);
}

static inline void add_hit(struct buffer *output, uint32_t row, uint64_t period)
{
	char *at = buffer_reserve(output, sizeof(struct hit));

	store_u64(at + offsetof(struct hit, row), row);
	store_u64(at + offsetof(struct hit, period), period);
	output->size += sizeof(struct hit);
}

static inline uint32_t source_of(struct collector *collector, const struct item *item)
{
	const struct thread_view *thread = item->thread;
	struct source *source =
		&collector->sources[(thread->number + 37 * item->event->index) % SOURCE_SLOTS];

	if (UNLIKELY(source->thread_number != thread->number || source->event != item->event ||
		     source->comm != thread->comm || source->process_comm != thread->process_comm ||
		     source->spaces_id != thread->spaces_id || source->pid != thread->pid))
		*source = (struct source){ thread->comm,
					   thread->process_comm,
					   item->event,
					   thread->spaces_id,
					   thread->number,
					   thread->pid,
					   ++collector->last_source_id };
	return source->id;
}

static inline void add_plain_sample(struct collector *collector, struct item *item, struct buffer *output)
{
	const struct sample *sample = &item->sample;
	struct memo *memo =
		memo_in(collector, item, item->stack ? &item->stack->memo : &item->location->memo);
	uint32_t source = source_of(collector, item), way = source % MEMO_ROWS;

	if (UNLIKELY(memo->ip != sample->ip || memo->cpu_mode != sample->cpu_mode))
		*memo = (struct memo){ memo->generation, sample->cpu_mode, sample->ip, .value = memo->value };
	if (UNLIKELY(memo->rows[way].source != source)) {
		const struct ledger_row *row = find_row(collector, item, NULL);

		if (!row)
			return;
		memo->rows[way].source = source;
		memo->rows[way].number = row->number;
	}
	add_hit(output, memo->rows[way].number, sample->period);
}

static void add_detailed_sample(struct collector *collector, struct item *item, struct buffer *output)
{
	const struct sample *sample = &item->sample;
	enum ledger_mode mode = collector->options.mode;
	const struct ledger_row *row;

	if (mode == LEDGER_BRANCHES) {
		for (uint32_t i = 0; i < sample->branch_count; i++)
			if ((row = find_row(collector, item, &sample->branches[i])))
				add_hit(output, row->number, 1);
	} else if ((row = find_row(collector, item, NULL))) {
		add_hit(output, row->number,
			mode == LEDGER_MEMORY ? MAXIMUM(sample->weight, 1) : sample->period);
	}
}

static void note_thread_name(struct ledger *ledger, const struct item *item)
{
	HOLD_BUSY_LOCK(&ledger->lock);
	struct thread_names *names = hash_table_get(&ledger->thread_names, item->thread->number);

	if (!names) {
		names = NEW(struct thread_names);
		names->first_item = UINT64_MAX;
		hash_table_add(&ledger->thread_names, item->thread->number, names);
	}
	if (item->number < names->first_item) {
		names->first = item->thread->comm;
		names->first_item = item->number;
	}
	if (item->number >= names->last_item) {
		names->last = item->thread->comm;
		names->last_item = item->number;
	}
}

static struct error *note_cgroup(struct ledger *ledger, const struct record *record)
{
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);
	const char *path;
	uint64_t id;

	TRY(cursor_u64(&cursor, &id));
	TRY(cursor_string(&cursor, &path));

	HOLD_BUSY_LOCK(&ledger->lock);
	hash_table_put(&ledger->cgroup_paths, id, (void *)string_pool_add_string(&ledger->names, path));
	return NULL;
}

static struct error *work(void *worker, struct item *item, struct buffer *output)
{
	struct collector *collector = worker;

	if (LIKELY(item_is_sample(item))) {
		if (UNLIKELY(!output->size))
			begin_batch(collector, output);
		if (collector->remembers_rows)
			add_plain_sample(collector, item, output);
		else
			add_detailed_sample(collector, item, output);
	} else if (item->record->type == PERF_RECORD_CGROUP) {
		return error_prefix(note_cgroup(collector->ledger, item->record),
				    "a CGROUP record is damaged");
	} else if (item->record->type == PERF_RECORD_COMM && item->thread) {
		note_thread_name(collector->ledger, item);
	}
	return NULL;
}

static struct error *commit_output(void *context, struct buffer *output)
{
	struct ledger *ledger = context;
	struct ledger_store *used;

	if (!output->size)
		return NULL;
	HOLD_BUSY_LOCK(&ledger->lock);
	struct ledger_store *store = VECTOR_LAST(&ledger->stores);

	memcpy(&used, output->data, sizeof(used));
	for (size_t at = sizeof(used); at < output->size; at += sizeof(struct hit)) {
		struct hit hit;

		memcpy(&hit, output->data + at, sizeof(hit));
		if (UNLIKELY(used != store))
			hit.row = ledger_store_import(store, used->rows.items[hit.row])->number;
		ledger_store_count(
			store, (uint32_t)hit.row,
			(struct ledger_counts){ 1, hit.period, (double)hit.period * (double)hit.period });
	}
	ledger_store_release(ledger, used);
	return NULL;
}

struct consumer ledger_consumer(struct ledger *ledger)
{
	struct consumer consumer = {
		.context = ledger,
		.needs = NEED_SYMBOLS | (ledger->options.keeps_stacks ? NEED_STACK : NEED_LOCATION),
		.worker_create = collector_create,
		.work = work,
		.commit_output = commit_output,
		.worker_finish = collector_destroy,
	};

	consumer.record_types[PERF_RECORD_COMM] = true;
	consumer.record_types[PERF_RECORD_CGROUP] = ledger->options.details & DETAIL_BIT(CGROUP);
	return consumer;
}
