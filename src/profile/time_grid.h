/*
 * A profile over time, in bounded memory: tallies by series and by bucket of time. The buckets double
 * in width whenever there are too many of them, or too many cells. A zeroed grid is empty.
 */
#pragma once

#include "profile/wall_time.h"
#include "replay/consumer.h"

/* The samples of one row; or, with a symbol, those of one thread and event at one instruction. */
struct grid_series {
	const struct profile_row *row; /* for an instruction, that of its first sample */
	struct binary *binary;
	const struct symbol *symbol;
	uint64_t offset;
	struct tally total; /* once the grid is settled */
	uint32_t first_cell, cell_count; /* once finished */
	bool is_dropped; /* set it to have time_grid_finish discard the cells */

	/* Private. */
	uint32_t number, thread, event;
};

struct grid_cell {
	uint32_t series, bucket;
	struct tally tally;
};

struct time_grid {
	bool keeps_instructions; /* set before filling */
	uint64_t start, span; /* the first sample's time, and from there to the last */
	unsigned shift; /* a bucket is 2^shift nanoseconds */
	uint64_t samples;
	VECTOR(struct grid_series *) series;
	VECTOR(struct grid_cell) cells;

	/* Private. */
	size_t settled_count; /* of the cells; the others are single samples */
	struct numbers by_row; /* by its number: that of its series, plus 1 */
	struct hash_table by_instruction;
	struct arena arena;
};

/* A collector's `receive`. Counts the sample in its row's series and, if asked, also in its instruction's. A wait is spread over its time. */
struct error *time_grid_add_sample(void *context, const struct item *item, const struct profile_row *row,
				   uint64_t weight);

/* Counts what each row has in its row of wall time too. */
void time_grid_add_wall_time(struct time_grid *grid, const struct wall_rows *rows);

/* For a profile without times: everything falls in one bucket. */
void time_grid_add_profile(struct time_grid *grid, const struct profile *profile);

/* Joins the cells of one series and bucket, sorts them by series, and sets the totals. */
void time_grid_settle(struct time_grid *grid);

/* Widens the buckets of a settled grid to leave about `most_cells`. */
void time_grid_finish(struct time_grid *grid, size_t most_cells);

void time_grid_deinit(struct time_grid *grid);

static inline uint32_t time_grid_bucket_count(const struct time_grid *grid)
{
	return (uint32_t)(grid->span >> grid->shift) + 1;
}
