/*
 * Pairs the entries and returns of system calls, thread by thread, and tells a listener.
 *
 *     call_tracker_init, call_tracker_consumer (or call_tracker_take), call_tracker_finish
 *
 * A call has a duration only if its return directly follows its entry in one thread, with no lost
 * events in between. Otherwise the listener gets the two halves apart.
 */
#pragma once

#include "analysis/syscalls/descriptors.h"
#include "analysis/syscalls/selection.h"
#include "analysis/syscalls/sources.h"
#include "analysis/syscalls/tally.h"
#include "base/number_ranges.h"
#include "base/string_pool.h"
#include "replay/consumer.h"

struct call_thread {
	int32_t pid, tid;
	const char *comm; /* the latest, or NULL; it lives as long as the replay and the tracker */
	struct call call;
	uint32_t cpu; /* of its latest sample, or NO_CPU */

	uint64_t events, minor_faults, major_faults;
	uint64_t runtime; /* in nanoseconds, from sched_stat_runtime */
	uint64_t last_return; /* the time */
	struct call_tally tally; /* with `wants_tallies` */

	/* The rest is private. */

	struct descriptor_table *descriptors; /* its process's, or NULL */
	struct syscall_table *table;
	uint64_t spaces_id, last_runtime;
	int32_t strings_for; /* the call whose strings came before its entry */
	bool has_strings;
};

/* Each function is optional, runs in the commit stage and hears only of selected calls. */
struct call_listener {
	void *context;
	struct error *(*call_begins)(void *context, struct call_thread *thread, struct buffer *output);
	/* Once for each call. `item` is its return, or NULL if there is none. */
	struct error *(*call_ends)(void *context, struct call_thread *thread, const struct item *item,
				   struct buffer *output);
	/* A page fault, or a sample that has nothing to do with calls. */
	struct error *(*other)(void *context, struct call_thread *thread, const struct item *item,
			       const struct call_source *source, struct buffer *output);
	void (*loss)(void *context, uint64_t count, struct buffer *output);
};

struct call_options {
	struct syscall_selection selection;
	struct number_ranges ignored_pids; /* processes or threads */
	bool wants_names; /* of descriptors, and strings */
	bool wants_tallies;
	bool joins_tallies; /* the tracker has one, in place of each thread's */
	bool ignores_minor_faults, ignores_major_faults;
	bool is_live; /* the processes are this machine's, and may still run */
};

struct call_tracker {
	struct call_listener listener; /* set it after call_tracker_init */
	struct call_sources sources;
	struct syscall_table *table;
	/* With `wants_tallies` a reused tid has a thread for each use. */
	VECTOR(struct call_thread *) threads;
	uint64_t first_time; /* of a sample, or NO_TIME */
	struct call_tally tally;

	/* The rest is private. */
	const struct call_options *options;
	struct syscall_table *narrow_table; /* for 32-bit programs under a 64-bit kernel */
	struct hash_table threads_by_tid, descriptors_by_pid;
	struct descriptor_table inherited;
	uint64_t blind_until; /* some CPU's events were being lost until that time */
	struct string_pool names;
};

/* All three must outlive the tracker. */
void call_tracker_init(struct call_tracker *tracker, const struct call_options *options,
		       const struct recording *recording, const struct trace_catalog *catalog);
/* Safe on a zeroed tracker. */
void call_tracker_deinit(struct call_tracker *tracker);

/* For a live run: names the descriptors that a running process has now. */
void call_tracker_read_descriptors(struct call_tracker *tracker, int32_t pid);
/* The same for a command that we start: the first process seen has those that we pass on. */
void call_tracker_inherit_descriptors(struct call_tracker *tracker);

/* Add `needs` and `commit_output` to it. */
struct consumer call_tracker_consumer(struct call_tracker *tracker);
/* Its `commit`, for a consumer that has more to do. It passes over records of other types. */
MUST_USE struct error *call_tracker_take(void *tracker, struct item *item, struct buffer *output);

/* Ends the calls that are still in progress. */
MUST_USE struct error *call_tracker_finish(struct call_tracker *tracker, struct buffer *output);

/* The latest name of a process or thread, or NULL. */
const char *call_tracker_comm(const struct call_tracker *tracker, int32_t tid);
