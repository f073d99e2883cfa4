#include "analysis/histogram/ledger_store.h"
#include "base/parallel.h"

/* Fewer empty rows than this are not worth a new store. */
enum { FEW_EMPTY_ROWS = 1024 };

struct ledger *ledger_create(const struct ledger_options *options)
{
	struct ledger *ledger = NEW(struct ledger);

	ledger->options = *options;
	pthread_mutex_init(&ledger->lock, NULL);
	ledger_store_begin(ledger);
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	VECTOR_FOR_EACH (store, &ledger->stores)
		ledger_store_destroy(*store);
	VECTOR_DEINIT(&ledger->stores);
	hash_table_deinit_freeing(&ledger->thread_names);
	hash_table_deinit(&ledger->cgroup_paths);
	string_pool_deinit(&ledger->names);
	pthread_mutex_destroy(&ledger->lock);
	free(ledger);
}

const struct place *ledger_row_parent(const struct ledger_row *row)
{
	for (uint32_t i = 0; row->path && i < row->path->count; i++)
		if (row->path->places[i]->is_parent)
			return row->path->places[i];
	return NULL;
}

static bool list_accepts(const struct string_list *list, const char *name)
{
	return !list->count || (name && string_list_contains(list, name));
}

static const struct place *named_place(struct ledger_store *store, const struct named_frame *frame)
{
	const struct filter *filter = store->options->filter;
	struct place place = {
		.binary_name = frame->binary_name,
		.name = frame->name,
		.offset = frame->offset,
		.address = frame->offset,
		.cpu_mode = frame->cpu_mode,
		.is_inlined = frame->is_inlined,
		.is_filtered = filter && !(list_accepts(&filter->binaries, frame->binary_name) &&
					   list_accepts(&filter->symbols, frame->name)),
	};

	return ledger_store_place(store, place);
}

static const struct call_path *named_path(struct ledger_store *store, const struct named_stack *stack)
{
	AUTO_FREE const struct place **places = NEW_ARRAY(const struct place *, stack->frame_count);
	uint32_t count = 0;

	for (uint32_t i = 0; i < stack->frame_count; i++)
		if (stack->frames[i].name || !store->options->drops_unnamed)
			places[count++] = named_place(store, &stack->frames[i]);
	return ledger_store_path(store, places, count);
}

static bool accepts_named_thread(const struct filter *filter, const struct ledger_row *row)
{
	struct thread_view thread = { row->pid, row->tid, .comm = row->comm, .process_comm = row->comm };
	struct item item = {
		.thread = &thread,
		.sample = { .pid = row->pid, .tid = row->tid, .time = NO_TIME, .cpu = NO_CPU },
	};

	return !filter || filter_accepts_context(filter, &item);
}

void ledger_add_named(struct ledger *ledger, const struct named_stack *stack)
{
	HOLD_LOCK(&ledger->lock);
	struct ledger_store *store = VECTOR_LAST(&ledger->stores);
	const struct named_frame *location = stack->frames;
	struct ledger_row row = { .event = stack->event, .pid = stack->pid, .tid = stack->tid };

	while (location->is_inlined && location + 1 < stack->frames + stack->frame_count)
		location++;
	if (!stack->samples || (ledger->options.drops_unnamed && !location->name))
		return;
	row.comm = row.process_comm = string_pool_add_string(&ledger->names, stack->comm);
	row.path = ledger->options.keeps_stacks ? named_path(store, stack) : NULL;
	row.place = row.path && row.path->places[0]->hides_callees ? row.path->places[0] :
								     named_place(store, location);
	row.is_filtered = !accepts_named_thread(ledger->options.filter, &row);

	double squares = (double)stack->period * (double)stack->period / (double)stack->samples;
	ledger_store_count(store, ledger_store_row(store, &row)->number,
			   (struct ledger_counts){ stack->samples, stack->period, squares });
}

/* Remainders carry over to the next row, or rows of one sample would all vanish at once. */
static uint64_t scale(uint64_t value, uint32_t kept, uint32_t whole, uint64_t *carry)
{
	*carry += value % whole * kept;
	uint64_t scaled = value / whole * kept + *carry / whole;

	*carry %= whole;
	return scaled;
}

static void renew_store(struct ledger *ledger)
{
	struct ledger_store *old = VECTOR_LAST(&ledger->stores), *store = ledger_store_begin(ledger);
	struct hash_table thread_names = { 0 };

	VECTOR_FOR_EACH (number, &old->order) {
		const struct ledger_row *row = ledger_store_import(store, old->rows.items[*number]);
		struct thread_names *names = hash_table_remove(&ledger->thread_names, row->thread_number);

		ledger_store_count(store, row->number, old->counts.items[*number]);
		if (names)
			hash_table_add(&thread_names, row->thread_number, names);
	}
	hash_table_deinit_freeing(&ledger->thread_names);
	ledger->thread_names = thread_names;
	ledger_store_release(ledger, old);
}

void ledger_decay(struct ledger *ledger, uint32_t kept, uint32_t whole)
{
	HOLD_LOCK(&ledger->lock);
	struct ledger_store *store = VECTOR_LAST(&ledger->stores);
	double share = (double)kept / whole;
	uint64_t samples_carry = 0, period_carry = 0;
	size_t alive = 0;

	VECTOR_FOR_EACH (number, &store->order) {
		struct ledger_counts *counts = &store->counts.items[*number];

		counts->samples = scale(counts->samples, kept, whole, &samples_carry);
		counts->period = scale(counts->period, kept, whole, &period_carry);
		counts->period_squares *= share * share;
		if (counts->period)
			store->order.items[alive++] = *number;
		else
			*counts = (struct ledger_counts){ 0 };
	}
	store->order.count = alive;
	if (store->rows.count + ledger->thread_names.count > 3 * alive + FEW_EMPTY_ROWS)
		renew_store(ledger);
}

static struct counted_row count_row(const struct ledger *ledger, const struct ledger_store *store,
				    uint32_t number)
{
	const struct ledger_row *row = store->rows.items[number];
	const struct thread_names *names = hash_table_get(&ledger->thread_names, row->thread_number);
	struct counted_row counted = { row, store->counts.items[number], row->comm, row->comm };
	int64_t tid;

	if (!names)
		return counted;
	counted.last_comm = names->last;
	if (row->comm[0] == ':' && text_to_signed(row->comm + 1, &tid) && tid == row->tid)
		counted.comm = names->first;
	return counted;
}

struct ledger_snapshot *ledger_snapshot_create(struct ledger *ledger)
{
	HOLD_LOCK(&ledger->lock);
	struct ledger_snapshot *snapshot = NEW(struct ledger_snapshot);
	struct ledger_store *store = ledger_store_retain_current(ledger);

	snapshot->ledger = ledger;
	snapshot->store = store;
	snapshot->details = ledger->options.details;
	snapshot->place_count = (uint32_t)store->places.count;
	snapshot->function_count = (uint32_t)store->functions.count;
	VECTOR_RESERVE(&snapshot->rows, store->order.count);
	VECTOR_FOR_EACH (number, &store->order)
		VECTOR_PUSH(&snapshot->rows, count_row(ledger, store, *number));
	HASH_TABLE_FOR_EACH (slot, &ledger->cgroup_paths)
		hash_table_add(&snapshot->cgroup_paths, slot->key, slot->value);
	return snapshot;
}

void ledger_snapshot_destroy(struct ledger_snapshot *snapshot)
{
	if (!snapshot)
		return;
	HOLD_LOCK(&snapshot->ledger->lock);
	ledger_store_release(snapshot->ledger, snapshot->store);
	VECTOR_DEINIT(&snapshot->rows);
	hash_table_deinit(&snapshot->cgroup_paths);
	free(snapshot);
}
