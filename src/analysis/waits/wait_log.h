/* Every thread's samples and stretches in order of time, from which the causes of waits are worked out afterwards. */
#pragma once

#include "perfdata/off_cpu.h"
#include "profile/profile.h"
#include "replay/consumer.h"

struct logged_stretch {
	uint64_t end, length;
	const struct profile_row *row;
};

struct logged_thread {
	VECTOR(struct logged_stretch) stretches;
};

/* Where a futex may be. */
struct wait_address {
	int32_t pid;
	uint64_t address;
	const char *symbol; /* of a global variable, or NULL */
	uint64_t offset; /* in that */
};

struct logged_wait {
	struct logged_stretch stretch;
	const struct wait_address *address; /* or NULL */
	struct wait_detail detail;
};

/* A zeroed log is empty. It refers to the replay's names and the ledger's rows. */
struct wait_log {
	VECTOR(struct logged_wait) waits; /* blocked or runnable */
	struct hash_table threads; /* by tid */

	/* Private. */
	struct hash_table addresses;
	struct arena arena;
};

/* A collector's `receive`. */
struct error *wait_log_add_sample(void *context, const struct item *item, const struct profile_row *row,
				  uint64_t weight);
void wait_log_deinit(struct wait_log *log);
