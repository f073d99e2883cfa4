/* Long lists go column by column and as differences, which deflate packs far better than rows. */
#include "output/html/stacks.h"

#include "base/parallel.h"
#include "output/flame/style.h"
#include "output/html/overview.h"

/* A cell packs into at most about five bytes. */
enum { MOST_CELLS = 500000 };

enum { LABEL_PARTS = 6 };
enum data_column {
	NODE_LABEL,
	NODE_RISE,
	SERIES_EVENT,
	SERIES_THREAD,
	SERIES_NODE,
	SERIES_CELLS,
	CELL_STEP,
	CELL_SAMPLES,
	CELL_EXCESS,
	COLUMN_COUNT
};
enum part {
	PART_OVERVIEW,
	PART_SOURCES,
	PART_THREADS,
	FIRST_LABELS,
	FIRST_COLUMN = FIRST_LABELS + LABEL_PARTS
};

_Static_assert(FIRST_COLUMN + COLUMN_COUNT + 1 == PAGE_DATA_PARTS, "the last part follows the columns");

static void make_tree(struct page_data *data)
{
	const struct profile *profile = data->report->profile;

	flame_tree_init(&data->tree, profile,
			(struct flame_choice){ NO_EVENT,
					       .keeps_mangled_names = data->report->keeps_mangled_names,
					       .joins_clones = data->report->is_comparison });
	data->nodes = NEW_ARRAY(uint32_t, profile->row_limit);
	for (size_t i = 0; i < profile->rows.count; i++)
		data->nodes[profile->rows.items[i]->number] = data->tree.calls.ends[i];
}

/* A cell's weight is its excess plus its event's period for each sample. With a fixed one, every excess is 0. */
static void finish_grid(struct page_data *data)
{
	const struct profile *profile = data->report->profile;
	struct time_grid *grid = data->report->grid;

	html_number_events(profile, &data->events);
	renumber_threads(&data->threads, profile);
	time_grid_settle(grid);
	sources_choose(data->report, &data->functions);
	time_grid_finish(grid, MOST_CELLS);
	data->periods = memset(NEW_ARRAY(uint64_t, profile->events.count), 0xff,
			       profile->events.count * sizeof(uint64_t));
	VECTOR_FOR_EACH (cell, &grid->cells) {
		uint64_t *period = &data->periods[grid->series.items[cell->series]->row->event];

		*period = MINIMUM(*period, cell->tally.weight / (cell->tally.samples ?: 1));
	}
}

static void prepare(void *data, size_t task)
{
	(task ? make_tree : finish_grid)(data);
}

void page_data_init(struct page_data *data, const struct html_report *report)
{
	*data = (struct page_data){ report };
	parallel_for(report->jobs, 2, prepare, data);
}

void page_data_deinit(struct page_data *data)
{
	flame_tree_deinit(&data->tree);
	renumbering_deinit(&data->events);
	renumbering_deinit(&data->threads);
	free(data->nodes);
	free(data->periods);
}

static void write_threads(const struct page_data *data, struct json *json)
{
	json_open(json, "threads", '[');
	VECTOR_FOR_EACH (number, &data->threads.numbers) {
		const struct profile_thread *thread = &data->report->profile->threads.items[*number];

		json_open(json, NULL, '{');
		json_text(json, "name", thread->comm ?: "all");
		if (thread->tid != PROFILE_NO_ID)
			json_signed(json, "tid", thread->tid);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_labels(const struct flame_tree *tree, size_t part, struct json *json)
{
	size_t first = tree->labels.count * part / LABEL_PARTS,
	       end = tree->labels.count * (part + 1) / LABEL_PARTS;
	AUTO_BUFFER brief = { 0 };

	if (!part)
		json_open(json, "labels", '[');
	json->place = first ? JSON_AFTER_VALUE : JSON_AFTER_BRACKET;
	for (size_t i = first; i < end; i++) {
		const struct profile_frame *label = tree->labels.items[i];
		struct flame_caption caption = flame_caption_of(label, &brief);

		json_open(json, NULL, '{');
		json_text(json, "name", label->name);
		json_text(json, "brief", caption.brief);
		json_text(json, "tail", caption.unqualified);
		json_text(json, "binary", flame_binary_of(label));
		json_text(json, "kind", flame_kind_name(flame_kind_of(label)));
		buffer_printf(json_value(json, "colour"), "\"#%06x\"", flame_colour(label));
		json_close(json, '}');
	}
	if (part + 1 == LABEL_PARTS)
		json_close(json, ']');
}

static void write_series(const struct page_data *data, const struct grid_series *series,
			 enum data_column column, struct json *json)
{
	const struct grid_cell *cells = data->report->grid->cells.items + series->first_cell;

	if (column == SERIES_EVENT)
		json_unsigned(json, NULL, renumbered(&data->events, series->row->event));
	else if (column == SERIES_THREAD)
		json_unsigned(json, NULL, renumbered(&data->threads, series->row->thread));
	else if (column == SERIES_NODE)
		json_unsigned(json, NULL, series->symbol ? 0 : data->nodes[series->row->number] + 1);
	else if (column == SERIES_CELLS)
		json_unsigned(json, NULL, series->cell_count);
	for (size_t i = 0; column >= CELL_STEP && i < series->cell_count; i++) {
		struct tally tally = cells[i].tally;

		if (column == CELL_STEP)
			json_signed(json, NULL, (int64_t)cells[i].bucket - (i ? cells[i - 1].bucket : 0));
		else if (column == CELL_SAMPLES)
			json_unsigned(json, NULL, tally.samples);
		else
			json_unsigned(json, NULL,
				      tally.weight - tally.samples * data->periods[series->row->event]);
	}
}

static void write_column(const struct page_data *data, enum data_column column, struct json *json)
{
	static const struct {
		const char *object, *key; /* the object that the column begins, if any */
	} names[COLUMN_COUNT + 1] = {
		{ "nodes", "label" },  { NULL, "rise" },
		{ "series", "event" }, { NULL, "thread" },
		{ NULL, "node" },      { NULL, "cells" },
		{ "cells", "step" },   { NULL, "samples" },
		{ NULL, "excess" },    { "" },
	};
	const struct call_node *root = flame_root(&data->tree);

	if (names[column].object)
		json_open(json, names[column].object, '{');
	json_open(json, names[column].key, '[');
	if (column <= NODE_RISE) {
		VECTOR_FOR_EACH (node, &data->tree.calls.nodes)
			json_unsigned(json, NULL,
				      column == NODE_LABEL ? node->label :
				      node == root	   ? 0 :
							     node[-1].depth + 1 - node->depth);
	} else {
		VECTOR_FOR_EACH (series, &data->report->grid->series)
			if (!(*series)->is_dropped)
				write_series(data, *series, column, json);
	}
	json_close(json, ']');
	if (names[column + 1].object)
		json_close(json, '}');
}

static void write_rest(const struct page_data *data, struct json *json)
{
	json_open(json, "periods", '[');
	VECTOR_FOR_EACH (event, &data->events.numbers)
		json_unsigned(json, NULL,
			      *event < data->report->profile->own_event_count ? data->periods[*event] : 0);
	json_close(json, ']');
	json_unsigned(json, "bucketCount", time_grid_bucket_count(data->report->grid));
	json_unsigned(json, "bucketWidth", UINT64_C(1) << data->report->grid->shift);
	json_close(json, '}');
}

void page_data_write(struct page_data *data, size_t part, struct buffer *out)
{
	struct json json = { out, .place = part ? JSON_AFTER_VALUE : JSON_AT_VALUE, .depth = 2 };

	if (part == PART_OVERVIEW) {
		json_open(&json, NULL, '{');
		overview_write(data->report, &json);
	} else if (part == PART_SOURCES) {
		sources_write(data->report, &data->functions, &data->tree, &json);
	} else if (part == PART_THREADS) {
		write_threads(data, &json);
	} else if (part < FIRST_COLUMN) {
		write_labels(&data->tree, part - FIRST_LABELS, &json);
	} else if (part < FIRST_COLUMN + COLUMN_COUNT) {
		write_column(data, part - FIRST_COLUMN, &json);
	} else {
		write_rest(data, &json);
	}
}
