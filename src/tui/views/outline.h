/*
 * The rows of the table: a histogram's entries, and below those that are open their children or call
 * trees. What is open is remembered by name, so it outlasts the histogram. A zeroed outline is empty.
 */
#pragma once

#include "output/report/histogram_text.h"

enum fold { FOLD_NOTHING, FOLD_CLOSED, FOLD_OPEN, FOLD_ALL_OPEN };

struct outline_row {
	const struct histogram_entry *entry;
	const struct profile_frame *place; /* of a call; NULL in the entry's own row */
	const char *label; /* of a call */
	const struct call_node *branch; /* that this call begins, or NULL */
	double percent; /* of the branch */
	uint64_t identity; /* the same in another histogram */
	uint32_t depth;
	enum fold fold; /* not FOLD_ALL_OPEN */
};

struct outline {
	VECTOR(struct outline_row) rows;

	/* Private. */
	bool is_all_open;
	struct hash_table folds; /* by identity */
	struct call_graph_builder *graphs;
	struct arena arena;
};

/* Makes the rows anew. The histogram must outlive them. */
void outline_build(struct outline *outline, const struct histogram *histogram,
		   const struct histogram_text_options *options);

/* Both take effect at the next outline_build. */
void outline_fold(struct outline *outline, size_t row, enum fold fold);
void outline_fold_all(struct outline *outline, bool opens);

void outline_deinit(struct outline *outline);
