/*
 * Private to the histogram: the stacks of its rows as one tree, from which come the inclusive counts and
 * every entry's call graph. The root's children are the contexts, once for each event; below them the labels
 * are frames' numbers. Rows are named by their index in the profile.
 */
#pragma once

#include "analysis/histogram/entries.h"
#include "profile/call_tree.h"

enum { CONTEXT_DEPTH = 1 };

/* Stacks that go on from a node. */
struct passage {
	struct tally tally;
	uint32_t first_row;
};

struct callers {
	struct call_tree tree;
	struct buckets rows; /* by the node where they end, so a subtree's rows are a range too */

	/* By row. */
	struct histogram_entry **owners; /* the entry of its place, or NULL */
	uint32_t *next_own_row; /* in its owner's `own_rows`, which go from the last node to the first */

	/* By node. */
	uint32_t *first_rows; /* the earliest in its subtree */
	uint32_t *next_call; /* in its entry's `calls` */
	struct passage *passages; /* with CALLEE_FIRST: the rows in which it is its entry's innermost call */
};

/*
 * `heads` has for each row its context times the number of the histogram's events, plus its event's place
 * among those; or ROW_LEFT_OUT. `owners` must be set.
 */
void callers_count(struct callers *callers, struct entry_finder *finder, const uint32_t *heads);
void callers_destroy(struct callers *callers);
