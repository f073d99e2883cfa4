#include "profile/time_grid.h"

#include "base/buckets.h"

enum {
	MOST_BUCKETS = 512,
	MOST_SETTLED_CELLS = 1 << 19,
	MOST_LOOSE_CELLS = 1 << 19,
	/* No limit makes the buckets fewer than half of this. */
	FEW_BUCKETS = 32,
	/* With fewer, a plot shows the beat of the sampling and not the load. */
	SAMPLES_IN_A_BUCKET = 24,
};

static void widen(struct time_grid *grid)
{
	grid->shift++;
	VECTOR_FOR_EACH (cell, &grid->cells)
		cell->bucket >>= 1;
}

/* The cells must be sorted by series. */
static void join_cells(struct time_grid *grid)
{
	struct grid_cell *cells = grid->cells.items;
	size_t count = 0;

	for (size_t i = 0; i < grid->cells.count; i++) {
		struct grid_series *series = grid->series.items[cells[i].series];

		if (series->is_dropped)
			continue;
		if (!count || cells[count - 1].series != cells[i].series) {
			series->first_cell = (uint32_t)count;
			series->total = (struct tally){ 0 };
		}
		tally_add(&series->total, cells[i].tally);
		if (count > series->first_cell && cells[count - 1].bucket == cells[i].bucket)
			tally_add(&cells[count - 1].tally, cells[i].tally);
		else
			cells[count++] = cells[i];
		series->cell_count = (uint32_t)count - series->first_cell;
	}
	grid->settled_count = grid->cells.count = count;
}

void time_grid_settle(struct time_grid *grid)
{
	size_t count = grid->cells.count;
	AUTO_FREE struct grid_cell *loose = grid->cells.items;
	AUTO_FREE uint32_t *keys = allocate_to_fill(count * sizeof(*keys));

	for (size_t i = 0; i < count; i++)
		keys[i] = loose[i].series;
	AUTO_BUCKETS sorted = buckets_of(keys, count, grid->series.count);

	grid->cells.items = allocate_to_fill(count * sizeof(*loose));
	grid->cells.capacity = count;
	for (size_t i = 0; i < count; i++)
		grid->cells.items[i] = loose[sorted.order[i]];
	join_cells(grid);
}

static bool can_widen(const struct time_grid *grid)
{
	return time_grid_bucket_count(grid) > FEW_BUCKETS;
}

static uint32_t bucket_at(struct time_grid *grid, uint64_t time)
{
	grid->samples++;
	uint64_t elapsed = time > grid->start ? time - grid->start : 0;

	if (UNLIKELY(grid->cells.count > grid->settled_count + MOST_LOOSE_CELLS))
		for (time_grid_settle(grid); grid->cells.count > MOST_SETTLED_CELLS && can_widen(grid);
		     join_cells(grid))
			widen(grid);
	while (UNLIKELY(elapsed >> grid->shift >= MOST_BUCKETS))
		widen(grid);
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

static uint32_t series_of_row(struct time_grid *grid, const struct profile_row *row)
{
	if (row->number >= grid->by_row.count)
		VECTOR_RESIZE(&grid->by_row, (size_t)row->number + 1);
	if (!grid->by_row.items[row->number])
		grid->by_row.items[row->number] = add_series(grid, (struct grid_series){ row })->number + 1;
	return grid->by_row.items[row->number] - 1;
}

static bool same_instruction(const void *value, const void *wanted)
{
	const struct grid_series *a = value, *b = wanted;

	return a->symbol == b->symbol && a->offset == b->offset && a->thread == b->thread &&
	       a->event == b->event;
}

static uint32_t series_of_instruction(struct time_grid *grid, const struct profile_row *row,
				      const struct frame *frame)
{
	struct grid_series wanted = { row,	     frame->binary,	    frame->symbol,
				      frame->offset, .thread = row->thread, .event = row->event };
	uint64_t key = hash_combine(hash_pointer(row->thread, frame->symbol), frame->offset);
	struct grid_series *series = hash_table_find(&grid->by_instruction, key, same_instruction, &wanted);

	if (!series)
		hash_table_add(&grid->by_instruction, key, series = add_series(grid, wanted));
	return series->number;
}

static bool may_have_source(const struct frame *frame)
{
	return frame->symbol && binary_kind(frame->binary) != BINARY_JIT_MAP;
}

static void count(struct time_grid *grid, uint32_t series, uint32_t bucket, struct tally tally)
{
	VECTOR_PUSH(&grid->cells, (struct grid_cell){ series, bucket, tally });
}

/* The sample itself counts where it ends. */
static void spread(struct time_grid *grid, uint32_t series, uint64_t end, uint64_t length)
{
	uint64_t to = end > grid->start ? end - grid->start : 0, from = to - MINIMUM(to, length);

	for (uint64_t bucket = from >> grid->shift; bucket < to >> grid->shift; bucket++) {
		uint64_t part = ((bucket + 1) << grid->shift) - from;

		count(grid, series, (uint32_t)bucket, (struct tally){ 0, part });
		from += part;
		length -= part;
	}
	count(grid, series, (uint32_t)(to >> grid->shift), (struct tally){ 1, length });
}

struct error *time_grid_add_sample(void *context, const struct item *item, const struct profile_row *row,
				   uint64_t weight)
{
	struct time_grid *grid = context;
	bool is_stretch = event_is_stretch(item->event);

	if (!grid->samples)
		grid->start = item->sample.time - (is_stretch ? MINIMUM(weight, item->sample.time) : 0);
	uint32_t bucket = bucket_at(grid, item->sample.time);
	struct tally tally = { 1, weight };

	if (is_stretch) {
		spread(grid, series_of_row(grid, row), item->sample.time, weight);
		return NULL;
	}
	count(grid, series_of_row(grid, row), bucket, tally);
	if (grid->keeps_instructions && row->stack && may_have_source(item->stack->frames[0]))
		count(grid, series_of_instruction(grid, row, item->stack->frames[0]), bucket, tally);
	return NULL;
}

void time_grid_add_wall_time(struct time_grid *grid, const struct wall_rows *rows)
{
	for (size_t i = 0, cells = grid->cells.count; rows->count && i < cells; i++) {
		struct grid_cell cell = grid->cells.items[i];
		const struct grid_series *series = grid->series.items[cell.series];
		const struct profile_row *row = series->symbol ? NULL : rows->items[series->row->number];

		if (row)
			count(grid, series_of_row(grid, row), cell.bucket, cell.tally);
	}
}

void time_grid_add_profile(struct time_grid *grid, const struct profile *profile)
{
	VECTOR_FOR_EACH (row, &profile->rows)
		count(grid, series_of_row(grid, *row), 0, (*row)->tally);
}

void time_grid_finish(struct time_grid *grid, size_t most_cells)
{
	while (can_widen(grid) && grid->samples / time_grid_bucket_count(grid) < SAMPLES_IN_A_BUCKET)
		widen(grid);
	for (join_cells(grid); can_widen(grid) && grid->cells.count > most_cells; join_cells(grid))
		widen(grid);
}

void time_grid_deinit(struct time_grid *grid)
{
	VECTOR_DEINIT(&grid->series);
	VECTOR_DEINIT(&grid->cells);
	VECTOR_DEINIT(&grid->by_row);
	hash_table_deinit(&grid->by_instruction);
	arena_deinit(&grid->arena);
}
