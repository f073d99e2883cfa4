/* The serial stage: takes records in order, applies them to the machine, and cuts them into batches. */
#pragma once

#include "replay/machine.h"
#include "replay/order.h"
#include "replay/replay.h"

/* An item before it is decoded. */
struct entry {
	const struct record *record;
	const struct event *event;
	const struct thread_view *thread;
	uint64_t file_offset;
	/* For one member of a group that a sample read: which event the record is laid out for. */
	const struct event *layout;
	uint64_t period, id;
	uint32_t parallelism;
};

struct entries {
	struct entry *items;
	size_t count, capacity;
};

struct sequencer;

struct sequencer *sequencer_create(struct recording *recording, struct binary_store *binaries,
				   const struct consumer *consumer, struct replay_totals *totals);
void sequencer_destroy(struct sequencer *sequencer);

/* Before the first batch. */
void sequencer_set_gate(struct sequencer *sequencer, struct sample_gate gate);
MUST_USE struct error *sequencer_stitch_branches(struct sequencer *sequencer);

/*
 * Fills the batch of this number from about `size` records, fewer if it would have to wait for a
 * writer. It may stay empty. Batches below `oldest_in_flight` have ended. Returns false at the end.
 */
bool sequencer_fill(struct sequencer *sequencer, struct entries *batch, size_t size, uint64_t number,
		    uint64_t oldest_in_flight);

/* Does ahead of time what sequencer_fill would have to. For any thread, also beside that. */
void sequencer_prepare(struct sequencer *sequencer);

/* Whether the input is of the kind for which sequencer_fill may have to wait. For any thread. */
bool sequencer_may_wait(const struct sequencer *sequencer);

/* The first damage that was met, or NULL. Once, after the end. */
MUST_USE struct error *sequencer_take_error(struct sequencer *sequencer);

void sequencer_progress(const struct sequencer *sequencer, uint64_t *done, uint64_t *total);
