/*
 * inject --sched-stat. A sched_switch sample has the stack at which a thread left its CPU, and a later
 * sched_stat_ sample says for how long. The copy gets the former, with the time and the period of the latter.
 */
#pragma once

#include "replay/consumer.h"
#include "tracefmt/catalog.h"

struct sleep_merger {
	struct trace_catalog catalog;
	struct hash_table switches; /* by tid: the last one */
};

/* Fills a zeroed one, which must be deinitialised also on error. */
MUST_USE struct error *sleep_merger_init(struct sleep_merger *merger, const struct recording *recording,
					 struct notes *notes);
void sleep_merger_deinit(struct sleep_merger *merger);

/* Returns false for a sample that is to be copied as it is. Otherwise appends what replaces it, if anything. */
bool sleep_merger_take(struct sleep_merger *merger, const struct item *item, struct buffer *out);
