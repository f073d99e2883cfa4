#include "profile/time_grid.h"

enum {
	MOST_BUCKETS = 512,
	MOST_CELLS_IN_MEMORY = 1 << 20,
	/* No limit makes the buckets fewer than half of this. */
	FEW_BUCKETS = 32,
	/* With fewer, a plot shows the beat of the sampling and not the load. */
	SAMPLES_IN_A_BUCKET = 24,
};

static void add_cell(struct time_grid *grid, struct grid_cell cell)
{
	struct grid_series *series = grid->series.items[cell.series];

	if (series->latest_cell && grid->cells.items[series->latest_cell - 1].bucket == cell.bucket) {
		tally_add(&grid->cells.items[series->latest_cell - 1].tally, cell.tally);
		return;
	}
	VECTOR_PUSH(&grid->cells, cell);
	series->latest_cell = grid->cells.count;
}

/* Works in place, for the cells that it writes never overtake those that it reads. */
static void widen(struct time_grid *grid, unsigned doublings)
{
	size_t count = grid->cells.count;

	VECTOR_FOR_EACH (series, &grid->series)
		(*series)->latest_cell = 0;
	grid->cells.count = 0;
	grid->shift += doublings;
	for (size_t i = 0; i < count; i++) {
		struct grid_cell cell = grid->cells.items[i];

		cell.bucket >>= doublings;
		if (!grid->series.items[cell.series]->is_dropped)
			add_cell(grid, cell);
	}
}

static bool can_widen(const struct time_grid *grid)
{
	return time_grid_bucket_count(grid) > FEW_BUCKETS;
}

static uint32_t bucket_at(struct time_grid *grid, uint64_t time)
{
	if (!grid->samples++)
		grid->start = time;
	uint64_t elapsed = time > grid->start ? time - grid->start : 0;

	if (UNLIKELY(grid->cells.count + 2 > MOST_CELLS_IN_MEMORY) && can_widen(grid))
		widen(grid, 1);
	while (UNLIKELY(elapsed >> grid->shift >= MOST_BUCKETS))
		widen(grid, 1);
	grid->span = MAXIMUM(grid->span, elapsed);
	return (uint32_t)(elapsed >> grid->shift);
}

static struct grid_series *add_series(struct time_grid *grid, struct grid_series wanted)
{
	struct grid_series *series = arena_copy(&grid->arena, &wanted, sizeof(wanted));

	series->number = (uint32_t)grid->series.count;
	VECTOR_PUSH(&grid->series, series);
	return series;
}

static struct grid_series *series_of_row(struct time_grid *grid, const struct profile_row *row)
{
	if (row->number >= grid->by_row.count)
		VECTOR_RESIZE(&grid->by_row, (size_t)row->number + 1);
	if (!grid->by_row.items[row->number])
		grid->by_row.items[row->number] = add_series(grid, (struct grid_series){ row });
	return grid->by_row.items[row->number];
}

static bool same_instruction(const void *value, const void *wanted)
{
	const struct grid_series *a = value, *b = wanted;

	return a->symbol == b->symbol && a->offset == b->offset && a->row->thread == b->row->thread &&
	       a->row->event == b->row->event;
}

static struct grid_series *series_of_instruction(struct time_grid *grid, const struct profile_row *row,
						 const struct frame *frame)
{
	struct grid_series wanted = { row, frame->binary, frame->symbol, frame->offset };
	uint64_t key = hash_combine(hash_pointer(row->thread, frame->symbol), frame->offset);
	struct grid_series *series = hash_table_find(&grid->by_instruction, key, same_instruction, &wanted);

	if (!series)
		hash_table_add(&grid->by_instruction, key, series = add_series(grid, wanted));
	return series;
}

static void count(struct time_grid *grid, struct grid_series *series, uint32_t bucket, struct tally tally)
{
	tally_add(&series->total, tally);
	add_cell(grid, (struct grid_cell){ series->number, bucket, tally });
}

struct error *time_grid_add_sample(void *context, const struct item *item, const struct profile_row *row,
				   uint64_t weight)
{
	struct time_grid *grid = context;
	uint32_t bucket = bucket_at(grid, item->sample.time);
	struct tally tally = { 1, weight };

	count(grid, series_of_row(grid, row), bucket, tally);
	if (grid->keeps_instructions && row->stack && item->stack->frames[0]->symbol)
		count(grid, series_of_instruction(grid, row, item->stack->frames[0]), bucket, tally);
	return NULL;
}

void time_grid_add_profile(struct time_grid *grid, const struct profile *profile)
{
	VECTOR_FOR_EACH (row, &profile->rows)
		count(grid, series_of_row(grid, *row), 0, (*row)->tally);
}

/* A counting sort, which keeps each series in order of arrival. */
static void sort_cells(struct time_grid *grid)
{
	struct grid_cell *sorted = NEW_ARRAY(struct grid_cell, grid->cells.count + 1);
	size_t next = 0;

	VECTOR_FOR_EACH (cell, &grid->cells)
		grid->series.items[cell->series]->cell_count++;
	VECTOR_FOR_EACH (series, &grid->series) {
		(*series)->first_cell = next;
		next += (*series)->cell_count;
		(*series)->cell_count = 0;
	}
	VECTOR_FOR_EACH (cell, &grid->cells) {
		struct grid_series *series = grid->series.items[cell->series];

		sorted[series->first_cell + series->cell_count++] = *cell;
	}
	free(grid->cells.items);
	grid->cells.items = sorted;
	grid->cells.capacity = grid->cells.count + 1;
}

void time_grid_finish(struct time_grid *grid, size_t most_cells)
{
	widen(grid, 0);
	while (can_widen(grid) && (grid->cells.count > most_cells ||
				   grid->samples / time_grid_bucket_count(grid) < SAMPLES_IN_A_BUCKET))
		widen(grid, 1);
	sort_cells(grid);
}

void time_grid_deinit(struct time_grid *grid)
{
	VECTOR_DEINIT(&grid->series);
	VECTOR_DEINIT(&grid->cells);
	VECTOR_DEINIT(&grid->by_row);
	hash_table_deinit(&grid->by_instruction);
	arena_deinit(&grid->arena);
}
