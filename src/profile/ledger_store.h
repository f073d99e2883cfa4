/*
 * Private to the ledger. Nothing is ever removed from a store. When decay has emptied most rows, the ledger
 * goes on in a new one, and the old one lives until no writer or profile refers to it.
 */
#pragma once

#include "profile/ledger.h"

struct ledger_store {
	atomic_uint references;
	struct shared_table texts, threads, functions, frames, stacks, details, rows;
	struct text_stripe {
		atomic_bool is_locked;
		struct arena arena; /* of struct pooled_string, to which `texts` point */
	} text_stripes[SHARED_STRIPES];
};

struct ledger {
	struct ledger_options options;
	struct ledger_store *_Atomic store;
	_Atomic uint64_t stretch_events, wall_time_events; /* a bit for each of the first 64 */

	pthread_mutex_t lock; /* for the rest, and for replacing the store */
	VECTOR(struct ledger_store *) retired; /* writers may still count in these */
	VECTOR(struct profile_event) events;
	struct hash_table event_indexes; /* plus 1, by pooled name */
	struct hash_table thread_names; /* by life */
	struct hash_table cgroup_paths;
	struct string_pool names; /* of events and cgroups */
};

struct thread_names {
	const char *first, *last;
	uint64_t first_time, last_time;
};

struct ledger_store *ledger_store_create(const struct ledger_options *options);
void ledger_store_release(struct ledger_store *store);

/*
 * Gives the store's tables the form of a profile, without events. `rows` says what becomes of the counts:
 * the rows are used where they lie, or copied, or copied and zeroed.
 */
enum row_use { ROWS_SHARED, ROWS_COPIED, ROWS_MOVED };
struct profile *ledger_store_profile(struct ledger_store *store, unsigned details, enum row_use use);

/* `events` gives the ledger's event for each of the profile's, or is NULL if they are the same. */
void ledger_import(struct ledger_writer *writer, const struct profile *profile, const uint32_t *events);
