#include "analysis/kernel/locks.h"

#include <inttypes.h>

#include "analysis/kernel/lock_types.h"

enum { WAIT_BEGINS = 1, WAIT_ENDS, LOCKDEP_ASKS, LOCKDEP_WAITS, LOCKDEP_GETS, LOCKDEP_RELEASES };
enum { ADDRESS, FLAGS, CLASS_NAME };
enum { LOCKDEP_TRIES = 1, LOCKDEP_READS = 2 };

/* lockdep lets a thread hold 48. More than that are ones whose release was not recorded. */
enum { MOST_OPEN_LOCKS = 64 };

static const struct hit_rule contention_rules[] = {
	{ "lock", "contention_begin", WAIT_BEGINS, { "lock_addr", "flags" } },
	{ "lock", "contention_end", WAIT_ENDS, { "lock_addr" } },
	{ NULL },
};

static const struct hit_rule lockdep_rules[] = {
	{ "lock", "lock_acquire", LOCKDEP_ASKS, { "lockdep_addr", "flags", "name" } },
	{ "lock", "lock_contended", LOCKDEP_WAITS, { "lockdep_addr" } },
	{ "lock", "lock_acquired", LOCKDEP_GETS, { "lockdep_addr" } },
	{ "lock", "lock_release", LOCKDEP_RELEASES, { "lockdep_addr" } },
	{ NULL },
};

const struct figure_name lock_figure_names[] = {
	{ "acquired", LOCK_ACQUIRED },
	{ "contended", LOCK_CONTENDED },
	{ "avg_wait", LOCK_AVERAGE_WAIT },
	{ "wait_total", LOCK_TOTAL_WAIT },
	{ "wait_max", LOCK_LONGEST_WAIT },
	{ "wait_min", LOCK_SHORTEST_WAIT },
	{ NULL },
};

/* One that a thread has asked for, waits for or holds. */
struct open_lock {
	uint64_t address, since;
	struct lock_row *row; /* NULL if the filters leave it out */
	uint32_t losses;
	bool is_waiting, is_counted;
};

struct lock_instance {
	const char *name;
	bool is_wanted;
	struct lock_row *row;
};

static struct lock_row *find_row(struct locks *locks, uint64_t key, const struct hit *hit, const char *name,
				 const struct lock_site *site)
{
	struct lock_row *row = hash_table_get(&locks->rows_by_key, key);

	if (LIKELY(row))
		return row;
	row = ARENA_NEW(&locks->arena, struct lock_row);
	*row = (struct lock_row){ .figures = { [LOCK_KEY] = key, [LOCK_APPEARANCE] = locks->rows.count },
				  .flags = hit->values[FLAGS],
				  .name = name,
				  .site = site };
	hash_table_add(&locks->rows_by_key, key, row);
	VECTOR_PUSH(&locks->rows, row);
	return row;
}

static bool passes_lock_filter(struct locks *locks, uint64_t address, const char *name)
{
	const struct string_list *wanted = &locks->options->locks;
	bool passes = !wanted->count;

	for (size_t i = 0; i < wanted->count; i++) {
		uint64_t number;

		if ((name && text_equal(name, wanted->items[i])) ||
		    (text_to_unsigned(wanted->items[i], 16, &number) && number == address))
			passes = locks->matched_filters[i] = true;
	}
	return passes;
}

static struct lock_instance *find_instance(struct locks *locks, const struct hit *hit)
{
	uint64_t address = hit->values[ADDRESS];
	struct lock_instance *instance = hash_table_get(&locks->instances, address);

	if (LIKELY(instance))
		return instance;
	instance = ARENA_NEW(&locks->arena, struct lock_instance);
	if (locks->is_from_lockdep) {
		struct span name = hit_text(hit, CLASS_NAME);

		instance->name = string_pool_add(&locks->names, (const char *)name.data, name.size);
	} else {
		instance->name = kernel_variable_at(hit->thread, address, locks->sites.notes).name;
	}
	instance->is_wanted = passes_lock_filter(locks, address, instance->name);
	hash_table_add(&locks->instances, address, instance);
	return instance;
}

static struct lock_row *row_of_name(struct locks *locks, const struct hit *hit,
				    const struct lock_row *unmerged)
{
	AUTO_BUFFER name = { 0 };

	lock_row_add_name(unmerged, &name);

	const char *pooled = string_pool_add_string(&locks->names, buffer_string(&name));

	return find_row(locks, pooled_number(pooled), hit, pooled, unmerged->site);
}

static struct lock_row *row_of_lock(struct locks *locks, const struct hit *hit)
{
	struct lock_instance *instance = find_instance(locks, hit);

	if (LIKELY(instance->row))
		return instance->row;

	struct lock_row first = { .name = instance->name, .site = lock_sites_find(&locks->sites, hit) };

	instance->row = locks->options->grouping == LOCKS_BY_NAME ?
				row_of_name(locks, hit, &first) :
				find_row(locks, hit->values[ADDRESS], hit, first.name, first.site);
	return instance->row;
}

static struct lock_row *row_of_thread(struct locks *locks, const struct hit *hit)
{
	struct lock_row *row = find_row(locks, hit->thread->number, hit, NULL, NULL);

	row->figures[LOCK_KEY] = (uint32_t)hit->thread->tid;
	row->name = hit->thread->comm;
	return row;
}

static struct lock_row *row_of_site(struct locks *locks, const struct hit *hit)
{
	struct lock_site *site = lock_sites_find(&locks->sites, hit);

	/* Without a caller, only the type tells locks apart. */
	if (UNLIKELY(!site->caller))
		return find_row(locks, hash_pointer(site->identity, lock_type_name(hit->values[FLAGS])), hit,
				NULL, site);
	if (UNLIKELY(!site->row))
		site->row = find_row(locks, site->identity, hit, NULL, site);
	return site->row;
}

static inline bool passes_filters(struct locks *locks, const struct hit *hit)
{
	const struct lock_options *options = locks->options;

	return (!options->locks.count || find_instance(locks, hit)->is_wanted) &&
	       (!options->types || lock_types_have(options->types, hit->values[FLAGS])) &&
	       (!options->cpus.count || number_ranges_contain(&options->cpus, hit->cpu)) &&
	       (!options->sites.functions.count || lock_sites_find(&locks->sites, hit)->is_wanted);
}

static struct lock_row *row_of(struct locks *locks, const struct hit *hit)
{
	if (!passes_filters(locks, hit))
		return NULL;
	if (UNLIKELY(locks->options->lists_threads)) {
		if (hit->thread->number >= locks->threads.count)
			VECTOR_RESIZE(&locks->threads, (size_t)hit->thread->number + 1);
		locks->threads.items[hit->thread->number] =
			(struct lock_thread){ hit->thread->tid, hit->thread->comm };
	}
	if (locks->options->grouping == LOCKS_BY_SITE)
		return row_of_site(locks, hit);
	return locks->options->grouping == LOCKS_BY_THREAD ? row_of_thread(locks, hit) :
							     row_of_lock(locks, hit);
}

/* The idle tasks of all CPUs share an id, and so do threads at their very end. */
static inline struct open_locks *open_locks_of(struct locks *locks, const struct hit *hit)
{
	if (hit->thread->tid <= 0) {
		if (UNLIKELY(hit->cpu >= locks->by_cpu.count))
			VECTOR_RESIZE(&locks->by_cpu, hit->cpu + 1);
		return &locks->by_cpu.items[hit->cpu];
	}
	if (UNLIKELY(hit->thread->number >= locks->by_thread.count))
		VECTOR_RESIZE(&locks->by_thread, (size_t)hit->thread->number + 1);
	return &locks->by_thread.items[hit->thread->number];
}

static inline void close_lock(struct locks *locks, struct open_locks *open, struct open_lock *lock)
{
	locks->unfinished_waits += lock->is_waiting && lock->row;
	for (open->count--; lock < open->items + open->count; lock++)
		lock[0] = lock[1];
}

static inline struct open_lock *find_open_lock(struct locks *locks, struct open_locks *open, uint64_t address)
{
	for (size_t i = open->count; i--;) {
		if (open->items[i].address != address)
			continue;
		if (LIKELY(open->items[i].losses == locks->losses))
			return &open->items[i];
		close_lock(locks, open, &open->items[i]);
	}
	return NULL;
}

static inline struct open_lock *open_lock(struct locks *locks, struct open_locks *open, const struct hit *hit)
{
	if (UNLIKELY(open->count == MOST_OPEN_LOCKS))
		close_lock(locks, open, open->items);
	VECTOR_PUSH(open, (struct open_lock){ hit->values[ADDRESS], 0, row_of(locks, hit), locks->losses });
	return &VECTOR_LAST(open);
}

static inline void begin_wait(struct open_lock *lock, const struct hit *hit)
{
	lock->is_waiting = true;
	lock->since = hit->time;
	if (lock->row)
		lock->row->figures[LOCK_CONTENDED]++;
}

static inline void get_lock(struct open_lock *lock, const struct hit *hit)
{
	struct lock_row *row = lock->row;

	if (row)
		row->figures[LOCK_ACQUIRED] += !lock->is_counted;
	if (row && lock->is_waiting) {
		uint64_t wait = hit_time_since(hit, lock->since), *figures = row->figures;

		figures[LOCK_TOTAL_WAIT] += wait;
		figures[LOCK_LONGEST_WAIT] = MAXIMUM(figures[LOCK_LONGEST_WAIT], wait);
		if (!row->timed_waits++ || wait < figures[LOCK_SHORTEST_WAIT])
			figures[LOCK_SHORTEST_WAIT] = wait;
	}
	lock->is_counted = true;
	lock->is_waiting = false;
}

static inline void take_contention(struct locks *locks, struct open_locks *open, const struct hit *hit)
{
	struct open_lock *lock = find_open_lock(locks, open, hit->values[ADDRESS]);

	if (hit->kind == WAIT_ENDS) {
		locks->unstarted_waits += !lock;
		if (lock) {
			get_lock(lock, hit);
			close_lock(locks, open, lock);
		}
		return;
	}
	/* A mutex says so again whenever its waiter changes between spinning and sleeping. */
	if (lock && hit->values[FLAGS] & LOCK_FLAG_MUTEX)
		return;
	if (lock)
		close_lock(locks, open, lock);
	begin_wait(open_lock(locks, open, hit), hit);
}

static inline void take_lockdep(struct locks *locks, struct open_locks *open, const struct hit *hit)
{
	struct open_lock *lock = hit->kind == LOCKDEP_ASKS ?
					 open_lock(locks, open, hit) :
					 find_open_lock(locks, open, hit->values[ADDRESS]);

	if (!lock)
		locks->unstarted_waits += hit->kind == LOCKDEP_WAITS;
	else if (hit->kind == LOCKDEP_WAITS)
		begin_wait(lock, hit);
	else if (hit->kind == LOCKDEP_RELEASES)
		close_lock(locks, open, lock);
	/* No lock_acquired follows a successful try, nor the read side of RCU. */
	else if (hit->kind == LOCKDEP_GETS || hit->values[FLAGS] & (LOCKDEP_TRIES | LOCKDEP_READS))
		get_lock(lock, hit);
}

static void take_hits(void *context, const struct hit *hits, size_t count)
{
	struct locks *locks = context;

	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		if (UNLIKELY(hit->kind == HIT_LOSS))
			locks->losses++;
		else if (locks->is_from_lockdep)
			take_lockdep(locks, open_locks_of(locks, hit), hit);
		else
			take_contention(locks, open_locks_of(locks, hit), hit);
	}
}

static bool has_rules(const struct hit_reader *reader, const struct hit_rule *rules)
{
	CLEANUP(hit_reader_deinit) struct hit_reader trial;

	hit_reader_init(&trial, reader->recording, reader->catalog);
	return hit_reader_want(&trial, rules);
}

struct error *locks_init(struct locks *locks, const struct lock_options *options,
			 const struct recording *recording, const struct trace_catalog *catalog,
			 struct notes *notes)
{
	*locks = (struct locks){ .options = options,
				 .sites = { &options->sites, notes },
				 .matched_filters = NEW_ARRAY(bool, options->locks.count) };
	hit_reader_init(&locks->reader, recording, catalog);
	locks->reader.context = locks;
	locks->reader.take = take_hits;

	if (options->sites.most_frames < 1 || options->sites.most_frames > LOCK_MOST_FRAMES)
		return error_usage("--max-stack takes a number from 1 to %d", LOCK_MOST_FRAMES);
	if (options->sites.skipped_frames < 0 || options->sites.skipped_frames >= options->sites.most_frames)
		return error_usage("--stack-skip must leave some of the %d frames of --max-stack",
				   options->sites.most_frames);

	bool has_lockdep = has_rules(&locks->reader, lockdep_rules);

	locks->is_from_lockdep = has_lockdep && options->takes_lockdep;
	if (hit_reader_want(&locks->reader, locks->is_from_lockdep ? lockdep_rules : contention_rules))
		return NULL;
	return error_create("%s has no lock:contention_begin events; %s", recording->name,
			    has_lockdep ? "'brisk lock report' reads those of lockdep, which it has" :
					  "record them with 'brisk lock record'");
}

static void close_all(struct locks *locks, struct open_locks *lists, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		while (lists[i].count)
			close_lock(locks, &lists[i], &VECTOR_LAST(&lists[i]));
		VECTOR_DEINIT(&lists[i]);
	}
}

void locks_finish(struct locks *locks)
{
	struct notes *notes = locks->sites.notes;
	uint64_t timed = 0;

	close_all(locks, locks->by_thread.items, locks->by_thread.count);
	close_all(locks, locks->by_cpu.items, locks->by_cpu.count);
	VECTOR_FOR_EACH (row, &locks->rows) {
		(*row)->figures[LOCK_AVERAGE_WAIT] =
			(*row)->figures[LOCK_TOTAL_WAIT] / ((*row)->timed_waits ?: 1);
		timed += (*row)->timed_waits;
	}
	/* Some are always under way when a recording starts and ends. */
	if (locks->unfinished_waits + locks->unstarted_waits > timed / 100)
		notes_add(notes,
			  "the times leave out %" PRIu64 " waits whose end was not recorded, and %" PRIu64
			  " whose start was not",
			  locks->unfinished_waits, locks->unstarted_waits);
	for (size_t i = 0; i < locks->options->locks.count; i++)
		if (!locks->matched_filters[i])
			notes_add(notes, "nobody waited for a lock with the name or address '%s'",
				  locks->options->locks.items[i]);
}

void locks_keep_acquired(struct locks *locks)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (row, &locks->rows)
		if ((*row)->figures[LOCK_ACQUIRED])
			locks->rows.items[kept++] = *row;
	locks->rows.count = kept;
}

void locks_sort(struct locks *locks, struct ranking ranking)
{
	ranking_add(&ranking, LOCK_TOTAL_WAIT);
	ranking_add(&ranking, LOCK_APPEARANCE | RISING);
	ranking_sort(&ranking, locks->rows.items, locks->rows.count, SIZE_MAX);
}

static int compare_threads(const void *first, const void *second)
{
	const struct lock_thread *a = first, *b = second;

	return COMPARE(a->tid, b->tid) ?: strcmp(a->comm, b->comm);
}

static int compare_names(const void *first, const void *second)
{
	const struct lock_row *a = *(void *const *)first, *b = *(void *const *)second;
	AUTO_BUFFER name_a = { 0 };
	AUTO_BUFFER name_b = { 0 };

	lock_row_add_name(a, &name_a);
	lock_row_add_name(b, &name_b);
	return strcmp(buffer_string(&name_a), buffer_string(&name_b)) ?:
		       COMPARE(a->figures[LOCK_KEY], b->figures[LOCK_KEY]);
}

void locks_sort_by_name(struct locks *locks)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (thread, &locks->threads)
		if (thread->comm)
			locks->threads.items[kept++] = *thread;
	locks->threads.count = kept;
	VECTOR_SORT(&locks->threads, compare_threads);
	VECTOR_SORT(&locks->rows, compare_names);
}

void lock_row_add_name(const struct lock_row *row, struct buffer *out)
{
	const struct kernel_place *caller = row->site ? row->site->caller : NULL;

	if (row->name || !caller)
		buffer_add_string(out, row->name ?: "Unknown");
	else if (caller->offset)
		buffer_printf(out, "%s+%#" PRIx64, caller->name, caller->offset);
	else
		buffer_add_string(out, caller->name);
}

void locks_deinit(struct locks *locks)
{
	close_all(locks, locks->by_thread.items, locks->by_thread.count);
	close_all(locks, locks->by_cpu.items, locks->by_cpu.count);
	VECTOR_DEINIT(&locks->by_thread);
	VECTOR_DEINIT(&locks->by_cpu);
	VECTOR_DEINIT(&locks->rows);
	VECTOR_DEINIT(&locks->threads);
	hash_table_deinit(&locks->rows_by_key);
	hash_table_deinit(&locks->instances);
	string_pool_deinit(&locks->names);
	arena_deinit(&locks->arena);
	lock_sites_deinit(&locks->sites);
	hit_reader_deinit(&locks->reader);
	free(locks->matched_filters);
}
