/*
 * Newer kernels can sample the kernel's part of a call chain at once, and deliver the user's part
 * in a later record, when the thread returns to user space. This joins the two.
 */
#pragma once

#include "base/hash_table.h"
#include "replay/order.h"

struct waiting_sample {
	struct record *record; /* a copy */
	const struct event *event;
	int32_t tid;
	uint64_t cookie;
	size_t chain_offset; /* of the chain's count, in the record */
};

/* A zeroed one is empty. */
struct deferred_samples {
	VECTOR(struct waiting_sample) waiting;
};

/* Gets a sample that is ready, and takes it over. */
typedef void deferred_receiver(void *context, struct record *record, const struct event *event);

bool event_defers_callchains(const struct event *event);

/* Keeps a copy of the sample and returns true, if its chain is to be continued. */
bool deferred_samples_hold(struct deferred_samples *samples, const struct ordered_record *sample);

/* Applies a CALLCHAIN_DEFERRED record. The thread's samples with another cookie are given as they are. */
MUST_USE struct error *deferred_samples_complete(struct deferred_samples *samples,
						 const struct ordered_record *rest,
						 deferred_receiver *receive, void *context);

/* Gives the oldest samples as they are, until no more than `most` wait. */
void deferred_samples_limit(struct deferred_samples *samples, size_t most, deferred_receiver *receive,
			    void *context);

void deferred_samples_deinit(struct deferred_samples *samples);
