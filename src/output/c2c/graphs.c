/* Visits become the rows of a second profile over the same stacks, so that `report` can draw their call graphs. */
#include "output/c2c/parts.h"
#include "output/report/call_graph_text.h"

struct row_graphs {
	struct profile profile;
	struct layout layout;
	struct histogram *histogram;
	struct table_style style;
	const struct call_graph_options *options;
	const struct cache_line *line;
	struct call_graph_printer *printer; /* for that line */
	struct hash_table entries; /* by the row's number */
	struct arena arena;
};

static void describe_nothing(UNUSED const struct key_subject *subject, UNUSED struct buffer *out)
{
}

/* The number of the line's row is the one detail of these rows. Any numeric detail serves to hold it. */
static const struct sort_key row_key = { "row", "", describe_nothing, .flags = KEY_IS_NUMERIC,
					 .details = DETAIL_BIT(CPU) };

static void add_line(struct row_graphs *graphs, const struct cache_line *line)
{
	VECTOR_FOR_EACH (each, &line->visits) {
		const struct visit *visit = *each;
		union detail_value key = { visit->row->number };
		struct profile_row row = {
			.place = visit->source->place,
			.details = arena_copy(&graphs->arena, &key, sizeof(key)),
			.thread = visit->source->thread,
			.stack = visit->source->stack,
			.number = graphs->profile.row_limit++,
			.tally = visit->tally,
		};

		VECTOR_PUSH(&graphs->profile.rows, arena_copy(&graphs->arena, &row, sizeof(row)));
	}
}

struct row_graphs *row_graphs_create(const struct sharing *sharing, const struct call_graph_options *options)
{
	if (!sharing->options.keeps_stacks || !sharing->lines.count)
		return NULL;
	const struct profile *whole = sharing->profile;
	struct row_graphs *graphs = NEW(struct row_graphs);
	struct histogram_options plan = { &graphs->layout, .call_order = options->order,
					  .keeps_stacks = true };

	graphs->profile = (struct profile){ .own_event_count = 1,
					    .threads = whole->threads,
					    .frames = whole->frames,
					    .stacks = whole->stacks,
					    .function_limit = whole->function_limit,
					    .details = row_key.details };
	VECTOR_PUSH(&graphs->profile.events, (struct profile_event){ "", .has_stacks = true });
	VECTOR_FOR_EACH (line, &sharing->lines)
		add_line(graphs, *line);
	VECTOR_PUSH(&graphs->layout.keys, row_key);
	graphs->histogram = histogram_create(&graphs->profile, &(uint32_t){ 0 }, 1, &plan);
	VECTOR_FOR_EACH (entry, &graphs->histogram->entries)
		hash_table_add(&graphs->entries, (*entry)->row->details[0].number, *entry);
	graphs->options = options;
	return graphs;
}

void row_graphs_destroy(struct row_graphs *graphs)
{
	if (!graphs)
		return;
	call_graph_printer_destroy(graphs->printer);
	histogram_destroy(graphs->histogram);
	layout_deinit(&graphs->layout);
	hash_table_deinit(&graphs->entries);
	VECTOR_DEINIT(&graphs->profile.events);
	VECTOR_DEINIT(&graphs->profile.rows);
	arena_deinit(&graphs->arena);
	free(graphs);
}

/* Shares, and so the threshold, are of the line. */
static void turn_to_line(struct row_graphs *graphs, const struct cache_line *line)
{
	struct tally total = { 0 };

	VECTOR_FOR_EACH (visit, &line->visits)
		tally_add(&total, (*visit)->tally);
	graphs->histogram->events.items[0].all = total;
	graphs->line = line;
	call_graph_printer_destroy(graphs->printer);
	graphs->printer =
		call_graph_printer_create(graphs->histogram, graphs->options, &graphs->style, false);
}

struct error *row_graphs_print(struct row_graphs *graphs, const struct line_row *row, struct piece *piece)
{
	if (row->line != graphs->line)
		turn_to_line(graphs, row->line);
	return call_graph_print(graphs->printer, hash_table_get(&graphs->entries, row->number), piece);
}
