/*
 * Private to the ledger: its places, stacks, rows and counts. Hold the ledger's lock for every call.
 *
 * Nothing is ever removed from a store. When decay has emptied most rows, the ledger copies the rest
 * to a new store, and the old one goes once no worker, batch or snapshot refers to it.
 */
#pragma once

#include <pthread.h>

#include "analysis/histogram/ledger.h"
#include "base/string_pool.h"

struct ledger_store {
	const struct ledger_options *options;
	unsigned references;

	struct arena arena;
	struct string_pool texts;
	struct hash_table places, functions, paths, rows_by_content;
	VECTOR(const struct ledger_row *) rows; /* by number */
	/* Apart from the rows, which workers read while these are written. */
	VECTOR(struct ledger_counts) counts;
	VECTOR(uint32_t) order; /* the numbers of the rows that have counts, oldest first */
};

struct thread_names {
	const char *first, *last;
	uint64_t first_item, last_item;
};

struct ledger {
	struct ledger_options options;
	pthread_mutex_t lock;
	VECTOR(struct ledger_store *) stores; /* the current one last */
	struct hash_table thread_names; /* by thread number, for threads that were renamed */
	struct hash_table cgroup_paths;
	struct string_pool names; /* of cgroups, and of the threads of named stacks */
};

/* Room for a row with any details, to look one up with. */
union row_probe {
	struct ledger_row row;
	char room[sizeof(struct ledger_row) + DETAIL_LIMIT * sizeof(union detail_value)];
};

static inline uint64_t ledger_row_hash(const struct ledger_row *row, unsigned detail_count)
{
	uint64_t hash = hash_pointer((uint64_t)row->event << 32 | row->thread_number, row->place);

	hash = hash_combine(hash_pointer(hash, row->path), (uintptr_t)row->comm + (uint32_t)row->tid);
	for (unsigned i = 0; i < detail_count; i++)
		hash = hash_combine(hash, row->details[i].number);
	return hash;
}

struct wanted_row {
	const struct ledger_row *row;
	unsigned detail_count;
};

static inline bool ledger_row_matches(const void *value, const void *wanted_row)
{
	const struct wanted_row *wanted = wanted_row;
	const struct ledger_row *row = value;

	if (memcmp(row, wanted->row, offsetof(struct ledger_row, number)) != 0)
		return false;
	for (unsigned i = 0; i < wanted->detail_count; i++)
		if (row->details[i].number != wanted->row->details[i].number)
			return false;
	return true;
}

/* Makes a new, empty store the current one. The ledger holds one reference to it. */
struct ledger_store *ledger_store_begin(struct ledger *ledger);
struct ledger_store *ledger_store_retain_current(struct ledger *ledger);
void ledger_store_release(struct ledger *ledger, struct ledger_store *store);
void ledger_store_destroy(struct ledger_store *store);

/* Each returns the store's own copy. Of a place's derived members, only is_filtered is taken over. */
const struct place *ledger_store_place(struct ledger_store *store, struct place place);
const struct call_path *ledger_store_path(struct ledger_store *store, const struct place *const *places,
					  uint32_t count);
const struct ledger_row *ledger_store_row(struct ledger_store *store, const struct ledger_row *row);

/* The same for a row of another store. */
const struct ledger_row *ledger_store_import(struct ledger_store *store, const struct ledger_row *row);

static inline void ledger_store_count(struct ledger_store *store, uint32_t row, struct ledger_counts more)
{
	struct ledger_counts *counts = &store->counts.items[row];

	if (UNLIKELY(!(counts->samples | counts->period)))
		VECTOR_PUSH(&store->order, row);
	counts->samples += more.samples;
	counts->period += more.period;
	counts->period_squares += more.period_squares;
}
