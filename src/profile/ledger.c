/* The ledger's life, its events and names, and decay. */
#include "profile/events.h"
#include "profile/ledger_store.h"
#include "profile/wall_time.h"

/* Fewer empty rows than this are not worth a new store. */
enum { FEW_EMPTY_ROWS = 1024 };

struct ledger *ledger_create(const struct ledger_options *options)
{
	struct ledger *ledger = NEW(struct ledger);

	ledger->options = *options;
	ledger->store = ledger_store_create(options);
	pthread_mutex_init(&ledger->lock, NULL);
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	ledger_store_release(ledger->store);
	VECTOR_FOR_EACH (store, &ledger->retired)
		ledger_store_release(*store);
	VECTOR_DEINIT(&ledger->retired);
	VECTOR_DEINIT(&ledger->events);
	hash_table_deinit(&ledger->event_indexes);
	hash_table_deinit_freeing(&ledger->thread_names);
	hash_table_deinit(&ledger->cgroup_paths);
	string_pool_deinit(&ledger->names);
	pthread_mutex_destroy(&ledger->lock);
	free(ledger);
}

const struct ledger_options *ledger_options(const struct ledger *ledger)
{
	return &ledger->options;
}

static uint32_t add_event(struct ledger *ledger, struct profile_event event, bool joins)
{
	HOLD_LOCK(&ledger->lock);

	event.name = string_pool_add_string(&ledger->names, event.name);
	event.has_stacks &= !ledger->options.drops_stacks;
	uintptr_t found = (uintptr_t)hash_table_get(&ledger->event_indexes, (uintptr_t)event.name);

	if (!found || !joins) {
		uint64_t bit = ledger->events.count < 64 ? UINT64_C(1) << ledger->events.count : 0;

		ledger->stretch_events |= stretch_kind_of(event.name) ? bit : 0;
		ledger->wall_time_events |= text_equal(event.name, WALL_TIME_EVENT_NAME) ? bit : 0;
		VECTOR_PUSH(&ledger->events, event);
		hash_table_add(&ledger->event_indexes, (uintptr_t)event.name, (void *)ledger->events.count);
		return (uint32_t)ledger->events.count - 1;
	}
	struct profile_event *ours = &ledger->events.items[found - 1];

	ours->position = MINIMUM(ours->position, event.position);
	ours->is_time |= event.is_time;
	ours->has_stacks |= event.has_stacks;
	return (uint32_t)found - 1;
}

bool ledger_event_has_waits(const struct ledger *ledger, uint32_t event)
{
	return event < 64 && (ledger->stretch_events | ledger->wall_time_events) >> event & 1;
}

uint32_t ledger_add_event(struct ledger *ledger, struct profile_event event)
{
	return add_event(ledger, event, false);
}

uint32_t ledger_event(struct ledger *ledger, struct profile_event event)
{
	return add_event(ledger, event, true);
}

void ledger_name_thread(struct ledger *ledger, uint32_t life, const char *comm, uint64_t when)
{
	HOLD_BUSY_LOCK(&ledger->lock);
	struct thread_names *names = hash_table_get(&ledger->thread_names, life);

	if (!names) {
		hash_table_add(&ledger->thread_names, life, names = NEW(struct thread_names));
		names->first_time = UINT64_MAX;
	}
	if (when < names->first_time)
		*names = (struct thread_names){ comm, names->last, when, names->last_time };
	if (when >= names->last_time)
		*names = (struct thread_names){ names->first, comm, names->first_time, when };
}

void ledger_name_cgroup(struct ledger *ledger, uint64_t id, const char *path)
{
	HOLD_LOCK(&ledger->lock);

	hash_table_put(&ledger->cgroup_paths, id, (void *)string_pool_add_string(&ledger->names, path));
}

/* Moves what writers have counted in retired stores to the current one. */
static void empty_retired_stores(struct ledger *ledger)
{
	struct ledger_options options = ledger->options;
	struct ledger_writer writer = { ledger, &options, ledger->store };
	size_t kept = 0;

	/* Frames are marked already, and no longer have the addresses that the filter went by. */
	options.filter = NULL;
	VECTOR_FOR_EACH (store, &ledger->retired) {
		bool is_in_use = (*store)->references > 1;
		AUTO_PROFILE *rest = ledger_store_profile(*store, ledger->options.details, ROWS_MOVED);

		ledger_import(&writer, rest, NULL);
		if (is_in_use)
			ledger->retired.items[kept++] = *store;
		else
			ledger_store_release(*store);
	}
	ledger->retired.count = kept;
}

/* A thread that had no name yet is shown under its first. */
static void name_threads(const struct ledger *ledger, struct profile *profile)
{
	VECTOR_FOR_EACH (thread, &profile->threads) {
		const struct thread_names *names = hash_table_get(&ledger->thread_names, thread->life);
		int64_t tid;

		if (!names)
			continue;
		thread->last_comm = arena_copy_string(&profile->arena, names->last);
		if (thread->comm[0] == ':' && text_to_signed(thread->comm + 1, &tid) && tid == thread->tid)
			thread->comm = arena_copy_string(&profile->arena, names->first);
	}
}

static struct profile *make_profile(struct ledger *ledger, enum row_use use)
{
	HOLD_LOCK(&ledger->lock);

	empty_retired_stores(ledger);
	struct profile *profile = ledger_store_profile(ledger->store, ledger->options.details, use);

	profile->jobs = ledger->options.jobs;
	VECTOR_RESIZE(&profile->events, ledger->events.count);
	for (size_t i = 0; i < ledger->events.count; i++) {
		struct profile_event event = ledger->events.items[i];

		event.name = arena_copy_string(&profile->arena, event.name);
		event.total = profile->events.items[i].total;
		profile->events.items[i] = event;
	}
	profile_add_families(profile);
	name_threads(ledger, profile);
	HASH_TABLE_FOR_EACH (slot, &ledger->cgroup_paths)
		hash_table_add(&profile->cgroup_paths, slot->key,
			       arena_copy_string(&profile->arena, slot->value));
	return profile;
}

struct profile *ledger_profile(struct ledger *ledger)
{
	return make_profile(ledger, ledger->options.is_live ? ROWS_COPIED : ROWS_SHARED);
}

struct profile *ledger_take_profile(struct ledger *ledger)
{
	return make_profile(ledger, ROWS_MOVED);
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
	struct hash_table thread_names = { 0 };

	VECTOR_PUSH(&ledger->retired, ledger->store);
	ledger->store = ledger_store_create(&ledger->options);
	empty_retired_stores(ledger);

	struct shared_table *threads = &ledger->store->threads;

	for (uint32_t i = 0, count = shared_table_freeze(threads); i < count; i++) {
		uint32_t life = ((const struct profile_thread *)shared_table_item(threads, i))->life;
		struct thread_names *names = hash_table_remove(&ledger->thread_names, life);

		if (names)
			hash_table_add(&thread_names, life, names);
	}
	shared_table_thaw(threads);
	hash_table_deinit_freeing(&ledger->thread_names);
	ledger->thread_names = thread_names;
}

void ledger_decay(struct ledger *ledger, uint32_t kept, uint32_t whole)
{
	HOLD_LOCK(&ledger->lock);
	struct tally carry = { 0 };
	size_t alive = 0;

	empty_retired_stores(ledger);
	struct shared_table *rows = &ledger->store->rows;
	uint32_t count = shared_table_freeze(rows);

	for (uint32_t i = 0; i < count; i++) {
		struct profile_row *row = shared_table_item(rows, i);

		spin_lock(&row->is_locked);
		row->tally.weight = scale(row->tally.weight, kept, whole, &carry.weight);
		row->tally.samples =
			row->tally.weight ? scale(row->tally.samples, kept, whole, &carry.samples) : 0;
		row->squares = row->squares / whole * kept / whole * kept;
		alive += row->tally.weight != 0;
		spin_unlock(&row->is_locked);
	}
	shared_table_thaw(rows);
	if (count + ledger->thread_names.count > 3 * alive + FEW_EMPTY_ROWS)
		renew_store(ledger);
}
