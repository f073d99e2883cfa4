/*
 * Adds up the waits for the kernel's locks. They come from lock:contention_begin and _end, which every kernel has
 * since 5.19, or from the lock_acquire family of a lockdep kernel, which also tells of acquisitions without a wait.
 *
 * A wait has a length only if both its ends were seen and no event was lost between them.
 */
#pragma once

#include "analysis/kernel/lock_sites.h"
#include "analysis/kernel/ranking.h"
#include "base/number_ranges.h"
#include "base/string_pool.h"

enum lock_figure {
	LOCK_ACQUIRED,
	LOCK_CONTENDED,
	LOCK_AVERAGE_WAIT,
	LOCK_TOTAL_WAIT,
	LOCK_LONGEST_WAIT,
	LOCK_SHORTEST_WAIT,
	LOCK_KEY, /* the lock's address, the thread's id or the site's identity */
	LOCK_APPEARANCE,
	LOCK_FIGURE_COUNT,
};

/* The figures that users name, in their order. */
extern const struct figure_name lock_figure_names[];

/* What is not a figure describes the row's first wait. */
struct lock_row {
	uint64_t figures[LOCK_FIGURE_COUNT];
	uint64_t timed_waits, flags;
	const char *name; /* of the thread, the lock's variable or its lockdep class; or NULL */
	const struct lock_site *site; /* or NULL */
};

enum lock_grouping { LOCKS_BY_SITE, LOCKS_BY_ADDRESS, LOCKS_BY_THREAD, LOCKS_BY_NAME };

struct lock_options {
	enum lock_grouping grouping;
	bool takes_lockdep; /* in place of the contention events, if the recording has its events */
	bool lists_threads;
	struct lock_site_options sites;
	/* The filters. An empty one takes all. */
	uint64_t types; /* see lock_types_add */
	struct string_list locks; /* addresses in hexadecimal, or names */
	struct number_ranges cpus; /* where a wait began */
};

struct lock_thread {
	int32_t tid;
	const char *comm;
};

struct open_lock;
struct open_locks {
	struct open_lock *items;
	size_t count, capacity;
};

struct locks {
	struct hit_reader reader;
	VECTOR(struct lock_row *) rows;
	VECTOR(struct lock_thread) threads; /* with `lists_threads`: those that asked for a lock */
	bool is_from_lockdep;
	uint64_t unfinished_waits, unstarted_waits;

	const struct lock_options *options;
	struct lock_sites sites;
	struct hash_table rows_by_key, instances;
	VECTOR(struct open_locks) by_thread, by_cpu;
	struct string_pool names;
	struct arena arena;
	bool *matched_filters;
	uint32_t losses;
};

/* Do not move it. Deinitialise it also after an error. */
MUST_USE struct error *locks_init(struct locks *locks, const struct lock_options *options,
				  const struct recording *recording, const struct trace_catalog *catalog,
				  struct notes *notes);
void locks_deinit(struct locks *locks);

/* Completes the figures, and adds notes on what they leave out. */
void locks_finish(struct locks *locks);

/* Drops the rows whose lock was never got. */
void locks_keep_acquired(struct locks *locks);

void locks_sort(struct locks *locks, struct ranking ranking);

/* Also sorts the threads, by id. */
void locks_sort_by_name(struct locks *locks);

/* Appends the name, or else the caller as "function+0x10", or else "Unknown". */
void lock_row_add_name(const struct lock_row *row, struct buffer *out);
