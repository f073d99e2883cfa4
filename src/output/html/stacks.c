/* Long lists go column by column and as differences, which deflate packs far better than rows. */
#include "output/html/stacks.h"

#include "output/flame/style.h"
#include "output/html/data.h"
#include "output/html/sources.h"

/* A cell packs into at most about five bytes. */
enum { MOST_CELLS = 500000 };

enum series_column { SERIES_EVENT, SERIES_THREAD, SERIES_NODE, SERIES_CELLS, SERIES_COLUMNS };
enum cell_column { CELL_STEP, CELL_SAMPLES, CELL_EXCESS, CELL_COLUMNS };

static const char *const series_keys[SERIES_COLUMNS] = { "event", "thread", "node", "cells" };
static const char *const cell_keys[CELL_COLUMNS] = { "step", "samples", "excess" };

static void write_threads(const struct profile *profile, struct buffer *out)
{
	data_open(out, "threads", '[');
	VECTOR_FOR_EACH (thread, &profile->threads) {
		data_open(out, NULL, '{');
		data_text(out, "name", (*thread)->comm);
		if ((*thread)->tid != PROFILE_NO_ID)
			buffer_printf(out, "\"tid\":%d,", (*thread)->tid);
		data_close(out, '}');
	}
	data_close(out, ']');
}

static void write_labels(struct flame_tree *tree, struct buffer *out)
{
	struct string_pool briefs = { 0 };

	data_open(out, "labels", '[');
	VECTOR_FOR_EACH (each, &tree->labels) {
		const struct flame_label *label = *each;
		struct flame_caption caption = flame_caption_of(label, &briefs);

		data_open(out, NULL, '{');
		data_text(out, "name", label->name);
		data_text(out, "brief", caption.brief);
		data_text(out, "tail", caption.unqualified);
		data_text(out, "binary", label->binary);
		data_text(out, "kind", flame_kind_name(label->kind));
		buffer_printf(out, "\"colour\":\"#%06x\"", flame_colour(label));
		data_close(out, '}');
	}
	data_close(out, ']');
	string_pool_deinit(&briefs);
}

/* Writes the columns as one object, and frees them. */
static void write_columns(const char *key, const char *const *keys, struct buffer *columns, size_t count,
			  struct buffer *out)
{
	data_open(out, key, '{');
	for (size_t i = 0; i < count; i++) {
		data_open(out, keys[i], '[');
		buffer_add(out, columns[i].data, columns[i].size);
		data_close(out, ']');
		buffer_deinit(&columns[i]);
	}
	data_close(out, '}');
}

/* Parents first and left to right. Fills in each node's place in that order. */
static void write_nodes(const struct flame_tree *tree, uint32_t *places, struct buffer *out)
{
	static const char *const keys[] = { "label", "rise" };
	struct buffer columns[COUNT_OF(keys)] = { 0 };
	uint32_t next_place = 0, next_depth = 0;

	for (const struct flame_node *node = tree->root; node; node = flame_node_next(node, 0)) {
		places[node->number] = next_place++;
		data_number(&columns[0], NULL, node->label->number);
		data_number(&columns[1], NULL, next_depth - node->depth);
		next_depth = node->depth + 1;
	}
	write_columns("nodes", keys, columns, COUNT_OF(keys), out);
}

/* A cell's weight is its excess plus this for each sample. With a fixed period, every excess is 0. */
static uint64_t *least_periods(const struct html_report *report)
{
	const struct time_grid *grid = report->grid;
	uint64_t *periods = NEW_ARRAY(uint64_t, report->profile->events.count);

	memset(periods, 0xff, report->profile->events.count * sizeof(*periods));
	VECTOR_FOR_EACH (cell, &grid->cells) {
		uint64_t *period = &periods[grid->series.items[cell->series]->entry->event->number];

		*period = MINIMUM(*period, cell->tally.weight / (cell->tally.samples ?: 1));
	}
	return periods;
}

static void add_cells(const struct time_grid *grid, const struct grid_series *series, uint64_t period,
		      struct buffer columns[CELL_COLUMNS])
{
	int64_t bucket = 0;

	for (size_t i = 0; i < series->cell_count; i++) {
		const struct grid_cell *cell = &grid->cells.items[series->first_cell + i];

		buffer_add_signed(&columns[CELL_STEP], cell->bucket - bucket, 0);
		buffer_add_char(&columns[CELL_STEP], ',');
		data_number(&columns[CELL_SAMPLES], NULL, cell->tally.samples);
		data_number(&columns[CELL_EXCESS], NULL, cell->tally.weight - cell->tally.samples * period);
		bucket = cell->bucket;
	}
}

static void write_grid(const struct html_report *report, const struct hash_table *nodes,
		       const uint32_t *places, struct buffer *out)
{
	const struct time_grid *grid = report->grid;
	struct buffer columns[SERIES_COLUMNS] = { 0 }, cell_columns[CELL_COLUMNS] = { 0 };
	AUTO_FREE uint64_t *periods = least_periods(report);

	VECTOR_FOR_EACH (each, &grid->series) {
		const struct grid_series *series = *each;
		const struct profile_entry *entry = series->entry;

		if (series->is_dropped)
			continue;
		const struct flame_node *node = hash_table_get(nodes, (uintptr_t)entry);

		data_number(&columns[SERIES_EVENT], NULL, entry->event->number);
		data_number(&columns[SERIES_THREAD], NULL, entry->thread->number);
		/* Counted from 1, and 0 for an instruction. */
		data_number(&columns[SERIES_NODE], NULL, series->symbol ? 0 : places[node->number] + 1);
		data_number(&columns[SERIES_CELLS], NULL, series->cell_count);
		add_cells(grid, series, periods[entry->event->number], cell_columns);
	}
	write_columns("series", series_keys, columns, SERIES_COLUMNS, out);
	write_columns("cells", cell_keys, cell_columns, CELL_COLUMNS, out);
	data_open(out, "periods", '[');
	for (size_t i = 0; i < report->profile->events.count; i++)
		data_number(out, NULL, periods[i]);
	data_close(out, ']');
	data_number(out, "bucketCount", time_grid_bucket_count(grid));
	data_number(out, "bucketWidth", UINT64_C(1) << grid->shift);
}

void stacks_write(const struct html_report *report, struct buffer *out)
{
	CLEANUP(hash_table_deinit) struct hash_table nodes = { 0 };
	AUTO_FLAME_TREE tree = { 0 };

	flame_tree_add_all_events(&tree, report->profile, &nodes);
	flame_tree_lay_out(&tree);

	AUTO_FREE uint32_t *places = NEW_ARRAY(uint32_t, tree.nodes.count);

	write_threads(report->profile, out);
	write_labels(&tree, out);
	write_nodes(&tree, places, out);
	sources_write(report, &nodes, &(struct json){ out });
	buffer_add_char(out, ',');
	time_grid_finish(report->grid, MOST_CELLS);
	write_grid(report, &nodes, places, out);
}
