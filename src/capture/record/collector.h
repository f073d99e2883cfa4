/* The way of a record from a ring to the file: what is noted, changed or held back on it. */
#pragma once

#include "capture/heap/tracker.h"
#include "capture/record/channels.h"
#include "capture/record/conveyor.h"
#include "capture/record/keeper.h"
#include "capture/record/meter.h"
#include "capture/waits/waits.h"
#include "perfdata/write/writer.h"

struct collector {
	const struct plan *plan;
	struct writer *writer; /* set by the owner */
	struct buffer records; /* on their way to the writer */

	/* Each may be NULL. */
	struct keeper *keeper;
	struct meter *meter; /* set by the owner */
	struct live_stacks *stacks;
	struct python_sampler *python; /* the owner's */
	struct heap_tracker *heap; /* set by the owner */

	struct conveyor *conveyor;
	struct waits *waits; /* or NULL */
	struct hash_table processes; /* the pids of the living, as keys, for the beginning of the next file */

	uint64_t samples, lost, throttles;
	uint64_t lost_while_busy; /* though it was draining without rest, so no ring would have been enough */
	uint64_t new_tasks_and_mappings;
	uint64_t first_sample_time, last_sample_time; /* of this file, or 0 */

	/* Private. */
	uint64_t last_drain_end;
	unsigned busy_drains_with_losses; /* in a row */
};

void collector_init(struct collector *collector, const struct plan *plan, struct python_sampler *python,
		    const char *cache_folder);
void collector_deinit(struct collector *collector);

/* Empties the rings, except the backward ones. */
MUST_USE struct error *collector_drain(struct collector *collector, const struct channels *channels);
MUST_USE struct error *collector_drain_backward(struct collector *collector, const struct channels *channels);

/* Takes records that we made in place of the kernel, and empties the buffer. */
MUST_USE struct error *collector_take_made(struct collector *collector, struct buffer *records);

/* Accounts for the waits that are under way. */
void collector_cut_waits(struct collector *collector);

/* After the last drain. */
void collector_finish_heap(struct collector *collector);

/* Hands `records` to the writer. */
MUST_USE struct error *collector_pass_on(struct collector *collector);
