/* Fills a prepared reader's ledger on threads of its own, while the caller shows what has arrived. */
#pragma once

#include <stdatomic.h>

#include "cmd/support/reader.h"

struct feed {
	int ended; /* a descriptor that becomes readable once all is read */
	_Atomic double percent; /* of the input; negative if that is not known */
	_Atomic uint64_t lost_samples; /* of a stream */
	struct reader *reader;

	/* Private. */
	pthread_t thread;
	atomic_bool is_unwanted;
	struct error *error;
};

/* The feed must not move. Leave the reader alone until feed_finish. */
MUST_USE struct error *feed_start(struct feed *feed, struct reader *reader);

/* Returns whether it has ended. */
bool feed_wait(const struct feed *feed, int milliseconds);

/* Stops reading at the next samples, waits for that, and returns what reader_count did. */
MUST_USE struct error *feed_finish(struct feed *feed);

/* Between two showings of a live ledger: older samples lose an eighth of their weight, or all of it. */
void feed_fade(struct ledger *ledger, bool forgets_at_once);

/* A profile, and then the same. No sample is forgotten unseen. */
struct profile *feed_take_and_fade(struct ledger *ledger, bool forgets_at_once);
