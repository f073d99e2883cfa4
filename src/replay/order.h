/*
 * Gives records in the order in which perf does, which is not a global sort.
 *
 * The recorder copies each CPU's buffer in turn and then marks a round. A record may still arrive
 * that is older than this round's newest, but none older than the previous round's newest:
 *
 *     round 1:  cpu0: 1 3   cpu1: 2 4     nothing is given
 *     round 2:  cpu0: 3 7   cpu1: 5 6     up to 4 is given:  1 2 3 3 4
 *     round 3:  cpu0: 8     cpu1: 9       up to 7 is given:  5 6 7
 *
 * Ties keep their order of arrival, a late record is given late, and tool records and those without
 * a time pass at once. What waits is kept as runs of already sorted records where they lie, so
 * memory does not grow with the number of records even if no round is ever marked.
 */
#pragma once

#include "perfdata/record_stream.h"
#include "perfdata/recording.h"
#include "replay/graveyard.h"

struct ordered_record {
	const struct record *record;
	const struct event *event; /* NULL for a tool record, and for an id that is not known */
	const struct block *block;
	const struct record_stream *stream;
};

struct order;

/* Blocks that it has finished with go to the graveyard. Unless it `sorts`, all records pass at once. */
struct order *order_create(struct recording *recording, struct graveyard *graveyard, bool sorts);
void order_destroy(struct order *order);

/*
 * Fills `out` with up to `most` records and returns how many. They stay valid while the graveyard's
 * current batch does. Returns 0 at the end, and where it would have to wait but may not.
 */
size_t order_take(struct order *order, struct ordered_record *out, size_t most, bool may_wait);

/*
 * Scans what order_take will soon need. Any thread may call it, also while another is in order_take. Without it, all
 * threads would wait whenever a round has been given and the next must be scanned.
 */
void order_prepare(struct order *order);

bool order_has_ended(const struct order *order);

/* The damage at which reading stopped, or NULL. Once, after the end. */
MUST_USE struct error *order_take_error(struct order *order);

uint64_t order_late_records(const struct order *order);
void order_progress(const struct order *order, uint64_t *done, uint64_t *total);
