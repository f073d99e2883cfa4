/* What threads waited for, ranked. Times are nanoseconds, added up over the threads. */
#pragma once

#include "analysis/waits/kinds.h"
#include "analysis/waits/wait_log.h"

/* Threads of one name with one stack, of which only the user's part counts. */
struct wait_party {
	const char *comm;
	uint32_t stack;
	enum stretch_kind state; /* of a holder */
	uint64_t time; /* for a holder, that of the waiters meanwhile */
	uint64_t order; /* private */
};

struct wait_parties {
	VECTOR(struct wait_party *) list; /* the most time first */
	struct hash_table index; /* private */
};

struct wait_cause {
	enum wait_kind kind;
	const char *name; /* of the lock, or else of the call and its caller */
	uint64_t time, longest, count, thread_count;
	struct wait_parties waiters, holders;

	/* Private. */
	VECTOR(const struct logged_wait *) waits;
	size_t order;
};

struct wait_causes {
	const struct profile *profile;
	VECTOR(struct wait_cause *) list; /* contention first, and then by time */
	uint64_t running, blocked, runnable; /* of all threads */

	/* Private. */
	struct arena arena;
};

/* The log's rows must be the profile's. */
void wait_causes_init(struct wait_causes *causes, const struct wait_log *log, const struct profile *profile);
void wait_causes_deinit(struct wait_causes *causes);
#define AUTO_WAIT_CAUSES CLEANUP(wait_causes_deinit) struct wait_causes
