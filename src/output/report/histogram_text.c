#include "output/report/histogram_text.h"

#include "analysis/histogram/access_kinds.h"
#include "output/report/call_graph_text.h"

enum { SHARE_WIDTH = 8, ACCESS_WIDTH = 7, COUNT_WIDTH = 12, LEVEL_INDENT = 3, PLAIN_LINES_IN_A_PIECE = 512 };

struct table_line {
	const struct histogram_entry *entry; /* NULL for the note on a level without rows */
	size_t depth;
};

struct writer {
	const struct histogram *histogram;
	const struct layout *layout;
	const struct histogram_text_options *options;
	const struct table_style *style;
	struct columns columns; /* those that are shown; in a hierarchy, the measures first */
	struct table_columns shapes; /* by column */
	size_t measure_count; /* in a hierarchy */
	size_t rows_left;
	VECTOR(struct table_line) lines;
	VECTOR(size_t) piece_starts; /* in `lines`, and last their count */
	struct call_graph_printer **graphs; /* by thread, made on first use */
	struct buffer *out;
};

size_t histogram_text_measure_width(const struct measure *measure)
{
	if (measure->field)
		return ACCESS_WIDTH;
	return MAXIMUM(measure->is_share ? (size_t)SHARE_WIDTH : (size_t)COUNT_WIDTH, strlen(measure->title));
}

size_t histogram_text_add_measure(struct buffer *out, const struct histogram *histogram,
				  const struct histogram_entry *entry, const struct measure *measure,
				  size_t width, const struct table_style *style)
{
	int digits = style->separator ? 0 : (int)MAXIMUM(width, 2U) - 1;
	size_t shown = 0;

	for (size_t i = 0; i < histogram->events.count; i++) {
		uint64_t value = measure_value(measure, &entry->counts[i]);
		double percent = histogram_share(histogram, i, measure, entry);
		bool is_coloured = measure->is_share && table_begin_colour(out, percent, style);
		size_t start = out->size;

		buffer_add_char(out, ' ');
		if (measure->is_share)
			buffer_add_fixed(out, percent, MAXIMUM(digits - 1, 0), measure->field ? 1 : 2);
		else if (measure->details)
			buffer_add_fixed(out, (double)value / 10, digits, 1);
		else
			buffer_add_unsigned(out, value, digits);
		if (measure->is_share)
			buffer_add_char(out, '%');
		shown += out->size - start;
		table_end_colour(out, is_coloured);
	}
	return shown;
}

static size_t key_width(const struct histogram *histogram, size_t index)
{
	const struct sort_key *key = &histogram->options.layout->keys.items[index];
	size_t width = table_key_width(key);

	VECTOR_FOR_EACH (entry, &histogram->leaves) {
		size_t needed = table_cell_width(key, &(*entry)->cells[index]);

		width = MAXIMUM(width, needed);
	}
	return width;
}

static void add_column(struct writer *writer, struct column column)
{
	const struct column_widths *widths = &writer->options->widths;
	size_t position = writer->columns.count;
	struct table_column shape = {
		.title = layout_title(writer->layout, column),
		.width = position < widths->count ? widths->items[position] : 0,
		.aligns_right =
			column.measure || writer->layout->keys.items[column.key].flags & KEY_ALIGNS_RIGHT,
	};

	if (!shape.width)
		shape.width = column.measure ? histogram_text_measure_width(column.measure) :
					       key_width(writer->histogram, column.key);
	if (column.measure)
		shape.width *= writer->histogram->events.count;
	VECTOR_PUSH(&writer->columns, column);
	VECTOR_PUSH(&writer->shapes, shape);
}

static void choose_columns(struct writer *writer)
{
	const struct histogram *histogram = writer->histogram;

	VECTOR_FOR_EACH (column, &writer->layout->columns)
		if ((column->measure || !histogram->options.is_hierarchy) &&
		    histogram_shows(histogram, *column))
			add_column(writer, *column);
	if (!histogram->options.is_hierarchy)
		return;
	writer->measure_count = writer->columns.count;
	for (size_t key = 0; key < writer->layout->keys.count; key++)
		if (histogram_has_level(histogram, key))
			add_column(writer, (struct column){ .key = key });
}

static void add_value(struct writer *writer, const struct histogram_entry *entry, size_t position,
		      bool is_last)
{
	struct column column = writer->columns.items[position];
	size_t width = writer->shapes.items[position].width;

	if (!column.measure) {
		table_add_cell(writer->out, &writer->layout->keys.items[column.key],
			       &entry->cells[column.key], width, is_last, writer->style);
		return;
	}
	size_t shown = histogram_text_add_measure(writer->out, writer->histogram, entry, column.measure,
						  width / writer->histogram->events.count, writer->style);

	if (!is_last && shown < width)
		buffer_add_repeated(writer->out, ' ', width - shown);
}

/* The kinds of one field stand together, under one title. */
static const struct access_field *field_at(const struct writer *writer, size_t position)
{
	const struct measure *measure =
		position < writer->columns.count ? writer->columns.items[position].measure : NULL;

	return measure && !writer->style->separator ? measure->field : NULL;
}

static bool continues_field(const struct writer *writer, size_t position)
{
	return position && field_at(writer, position) &&
	       field_at(writer, position) == field_at(writer, position - 1);
}

static void add_field_title(struct buffer *out, const char *title, size_t width)
{
	size_t dashes = width - MINIMUM(width, strlen(title) + 2);

	if (!*title || dashes < 2) {
		buffer_add_padded(out, title, (int)width);
		return;
	}
	buffer_add_repeated(out, '-', dashes / 2);
	buffer_printf(out, " %s ", title);
	buffer_add_repeated(out, '-', dashes - dashes / 2);
}

static void add_header_with_fields(struct writer *writer)
{
	struct table_columns joined = { 0 };
	AUTO_STRING_LIST titles = { 0 };

	for (size_t first = 0, end; first < writer->columns.count; first = end) {
		const struct access_field *field = field_at(writer, first);
		struct table_column shape = writer->shapes.items[first];
		AUTO_BUFFER title = { 0 };

		for (end = first; field && field_at(writer, end) == field; end++)
			buffer_add_padded(&title, writer->shapes.items[end].title,
					  (int)writer->shapes.items[end].width);
		if (field) {
			string_list_add(&titles, buffer_string(&title));
			shape = (struct table_column){ VECTOR_LAST(&titles), title.size };
		} else {
			end++;
		}
		VECTOR_PUSH(&joined, shape);
		buffer_add_string(writer->out, first ? "  " : "# ");
		add_field_title(writer->out, field ? field->title : "", shape.width);
	}
	buffer_add_char(writer->out, '\n');
	table_add_header(writer->out, &joined, writer->style);
	VECTOR_DEINIT(&joined);
}

static void add_flat_row(struct writer *writer, const struct histogram_entry *entry)
{
	for (size_t i = 0; i < writer->columns.count; i++) {
		if (!continues_field(writer, i))
			table_add_gap(writer->out, !i, writer->style);
		add_value(writer, entry, i, i + 1 == writer->columns.count);
	}
}

/* Hierarchies */

/* The room that the deepest level's indentation takes. */
static size_t hierarchy_indent(const struct writer *writer)
{
	size_t levels = writer->columns.count - writer->measure_count;

	return writer->style->separator ? 0 : LEVEL_INDENT * (levels - 1);
}

static void add_hierarchy_header(struct writer *writer)
{
	const char *separator = writer->style->separator;
	const struct table_column *shapes = writer->shapes.items;
	struct buffer *out = writer->out;
	size_t keys_width = 0;

	buffer_add_string(out, "# ");
	buffer_add_repeated(out, ' ', hierarchy_indent(writer));
	for (size_t i = 0; i < writer->measure_count; i++) {
		buffer_add_padded(out, shapes[i].title, (int)shapes[i].width);
		table_add_gap(out, false, writer->style);
	}
	for (size_t i = writer->measure_count, depth = 0; i < writer->columns.count; i++, depth++) {
		buffer_printf(out, "%s%s", depth ? " / " : "",
			      shapes[i].title + strspn(shapes[i].title, " "));
		keys_width = MAXIMUM(keys_width, LEVEL_INDENT * depth + shapes[i].width);
	}
	buffer_add_string(out, "\n# ");
	buffer_add_repeated(out, '.', hierarchy_indent(writer));
	for (size_t i = 0; i < writer->measure_count; i++) {
		buffer_add_repeated(out, '.', shapes[i].width);
		buffer_add_string(out, separator ? separator : i + 1 < writer->measure_count ? ".." : "  ");
	}
	buffer_add_repeated(out, '.', keys_width);
	buffer_add_string(out, "\n#\n");
}

static void add_hierarchy_row(struct writer *writer, const struct histogram_entry *entry, size_t depth)
{
	size_t position = writer->measure_count + depth, index = writer->columns.items[position].key;
	struct sort_key key = writer->layout->keys.items[index];
	struct cell cell = entry->cells[index];

	buffer_add_repeated(writer->out, ' ', LEVEL_INDENT * depth);
	for (size_t i = 0; i < writer->measure_count; i++) {
		table_add_gap(writer->out, !i, writer->style);
		add_value(writer, entry, i, false);
	}
	buffer_add_repeated(writer->out, ' ', hierarchy_indent(writer));
	table_add_gap(writer->out, !writer->measure_count, writer->style);
	key.flags &= ~(unsigned)KEY_ALIGNS_RIGHT;
	cell.text += strspn(cell.text, " ");
	table_add_cell(writer->out, &key, &cell, writer->shapes.items[position].width, true, writer->style);
}

static void add_empty_level(struct writer *writer, size_t depth)
{
	size_t indent = LEVEL_INDENT * depth + hierarchy_indent(writer) + 2;

	for (size_t i = 0; i < writer->measure_count; i++)
		indent += writer->shapes.items[i].width + 2;
	buffer_add_repeated(writer->out, ' ', indent);
	buffer_printf(writer->out, "no entry >= %.2f%%\n", writer->options->percent_limit);
}

/* Both */

static void list_lines(struct writer *writer, const struct entry_list *entries, size_t depth)
{
	size_t before = writer->lines.count;

	VECTOR_FOR_EACH (entry, entries) {
		if (!writer->rows_left ||
		    (*entry)->counts[writer->histogram->options.ordering_event].inclusive.samples <
			    writer->options->least_samples ||
		    histogram_percent(writer->histogram, *entry) < writer->options->percent_limit)
			continue;
		writer->rows_left--;
		VECTOR_PUSH(&writer->lines, (struct table_line){ *entry, depth });
		list_lines(writer, &(*entry)->children, depth + 1);
	}
	if (writer->lines.count == before && depth && entries->count && writer->rows_left)
		VECTOR_PUSH(&writer->lines, (struct table_line){ NULL, depth });
}

/* A piece ends where its graphs make up a hundredth of the samples, which stands for the work of building them. */
static void cut_into_pieces(struct writer *writer)
{
	const struct histogram *histogram = writer->histogram;
	double percent = 0;

	VECTOR_PUSH(&writer->piece_starts, 0);
	for (size_t i = 1; i <= writer->lines.count; i++) {
		const struct histogram_entry *entry = writer->lines.items[i - 1].entry;

		percent += entry && histogram->options.keeps_stacks ? histogram_percent(histogram, entry) : 0;
		if (percent < 1 && i - VECTOR_LAST(&writer->piece_starts) < PLAIN_LINES_IN_A_PIECE &&
		    i < writer->lines.count)
			continue;
		VECTOR_PUSH(&writer->piece_starts, i);
		percent = 0;
	}
}

static struct error *write_piece(void *context, struct piece *piece)
{
	struct writer writer = *(const struct writer *)context;
	const struct histogram_text_options *options = writer.options;
	struct call_graph_printer **graphs = &writer.graphs[piece->thread];

	writer.out = &piece->text;
	if (writer.histogram->options.keeps_stacks && !*graphs)
		*graphs = call_graph_printer_create(writer.histogram, &options->call_graph, &options->style,
						    options->names_symbol_first);
	for (size_t i = writer.piece_starts.items[piece->index];
	     i < writer.piece_starts.items[piece->index + 1]; i++) {
		struct table_line line = writer.lines.items[i];

		if (!line.entry) {
			add_empty_level(&writer, line.depth);
			continue;
		}
		if (writer.histogram->options.is_hierarchy)
			add_hierarchy_row(&writer, line.entry, line.depth);
		else
			add_flat_row(&writer, line.entry);
		buffer_add_char(writer.out, '\n');
		if (*graphs)
			TRY(call_graph_print(*graphs, line.entry, piece));
	}
	return NULL;
}

struct error *histogram_text_write(const struct histogram *histogram,
				   const struct histogram_text_options *options, struct buffer *out,
				   struct sink *sink)
{
	unsigned jobs = options->jobs ?: 1;
	AUTO_FREE struct call_graph_printer **graphs = NEW_ARRAY(struct call_graph_printer *, jobs);
	/* The table has escaped its names, and has colour codes of its own. */
	struct sink unescaped = *sink;
	struct writer writer = {
		.histogram = histogram,
		.layout = histogram->options.layout,
		.options = options,
		.style = &options->style,
		.rows_left = options->most_rows ? options->most_rows : SIZE_MAX,
		.out = out,
		.graphs = graphs,
	};

	unescaped.is_terminal = false;
	choose_columns(&writer);
	if (!options->style.is_quiet && histogram->options.is_hierarchy)
		add_hierarchy_header(&writer);
	else if (!options->style.is_quiet && histogram->accesses && !options->style.separator)
		add_header_with_fields(&writer);
	else if (!options->style.is_quiet)
		table_add_header(out, &writer.shapes, writer.style);
	list_lines(&writer, &histogram->entries, 0);
	cut_into_pieces(&writer);
	struct error *error =
		sink_flush(&unescaped, out) ?:
			pieces_write(jobs, writer.piece_starts.count - 1, write_piece, &writer, &unescaped);

	for (unsigned i = 0; i < jobs; i++)
		call_graph_printer_destroy(graphs[i]);
	VECTOR_DEINIT(&writer.lines);
	VECTOR_DEINIT(&writer.piece_starts);
	VECTOR_DEINIT(&writer.columns);
	VECTOR_DEINIT(&writer.shapes);
	return error;
}
