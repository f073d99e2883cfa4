/*
 * Builds a reduction, from single items or from other reductions. Every step is a union, a sum of
 * integers, a minimum or a maximum, so neither order nor grouping shows in the sorted result.
 */
#pragma once

#include "analysis/cluster/key_index.h"
#include "analysis/cluster/reduction.h"

/* Where the last reduction that had a node went on. Ranks run the same code, so this spares most searches. */
struct node_hint {
	uint32_t next_node, entry;
};

struct combiner {
	struct reduction sum;
	bool keeps_thread_ids; /* they tell nothing across machines, and would make it grow with each rank */

	/* Private. */
	struct string_pool strings;
	struct key_index threads, frames, nodes, entries, functions;
	VECTOR(struct node_hint) hints; /* by node */
};

void combiner_init(struct combiner *combiner, bool keeps_thread_ids);
/* Safe on a zeroed combiner. */
void combiner_deinit(struct combiner *combiner);
#define AUTO_COMBINER CLEANUP(combiner_deinit) struct combiner

/* Each finds or adds one, and returns its index. */
uint32_t combiner_string(struct combiner *combiner, const char *text);
uint32_t combiner_thread(struct combiner *combiner, struct reduced_thread thread);
uint32_t combiner_frame(struct combiner *combiner, struct reduced_frame frame);
uint32_t combiner_node(struct combiner *combiner, uint32_t parent, uint32_t frame);
uint32_t combiner_function(struct combiner *combiner, uint32_t event, uint32_t name, uint32_t binary);

void combiner_add_entry(struct combiner *combiner, struct reduced_entry entry);

/* Adds nothing, and returns false, if `more` has other events than what was added before. */
MUST_USE bool combiner_add(struct combiner *combiner, const struct reduction *more);

/* Sorts the sum and moves it to a zeroed reduction. Only combiner_deinit may follow. */
void combiner_finish(struct combiner *combiner, struct reduction *out);
