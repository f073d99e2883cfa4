/* The histogram as a table, with call trees that open. */
#include <inttypes.h>

#include "output/flame/style.h"
#include "tui/view.h"
#include "tui/views/outline.h"

enum { INDENT = 3, GAP = 2, LEVEL_WIDTH = 4 };

struct shown_column {
	struct column column;
	size_t width; /* of a measure: for one event */
};

struct table_view {
	struct view view;
	struct outline outline;
	VECTOR(struct shown_column) columns; /* in a hierarchy, only the measures */
	bool hides_header, names_binaries;
};

static struct table_view *table_of(struct view *view)
{
	return (struct table_view *)view;
}

static size_t cell_width(const struct sort_key *key, const struct cell *cell)
{
	return line_measure(cell->text) + (key->flags & KEY_HAS_LEVEL ? LEVEL_WIDTH : 0);
}

static size_t key_width(const struct table_view *table, const struct layout *layout, size_t index)
{
	const struct sort_key *key = &layout->keys.items[index];
	size_t width = table_key_width(key);

	VECTOR_FOR_EACH (row, &table->outline.rows) {
		size_t needed = row->place ? 0 : cell_width(key, &row->entry->cells[index]);

		width = MAXIMUM(width, needed);
	}
	return width;
}

static void choose_columns(struct table_view *table)
{
	const struct histogram *histogram = table->view.browser->histogram;
	const struct column_widths *widths = &table->view.browser->options.text.widths;
	const struct layout *layout = histogram->options.layout;

	table->columns.count = 0;
	VECTOR_FOR_EACH (column, &layout->columns) {
		size_t width = table->columns.count < widths->count ? widths->items[table->columns.count] : 0;

		if ((!column->measure && histogram->options.is_hierarchy) ||
		    !histogram_shows(histogram, *column))
			continue;
		if (!width)
			width = column->measure ? histogram_text_measure_width(column->measure) :
						  key_width(table, layout, column->key);
		VECTOR_PUSH(&table->columns, (struct shown_column){ *column, width });
	}
}

static const struct outline_row *current_row(const struct table_view *table)
{
	return table->view.cursor < table->outline.rows.count ?
		       &table->outline.rows.items[table->view.cursor] :
		       NULL;
}

/* Leaves the cursor on the row with that identity, or where it is if there is none. */
static void lay_out(struct table_view *table, uint64_t identity)
{
	struct view *view = &table->view;

	outline_build(&table->outline, view->browser->histogram, &view->browser->options.text);
	choose_columns(table);
	view->row_count = table->outline.rows.count;
	if (current_row(table) && current_row(table)->identity == identity)
		return;
	for (size_t row = 0; row < view->row_count; row++) {
		if (table->outline.rows.items[row].identity == identity) {
			view_jump(view, row);
			return;
		}
	}
	view->cursor = MINIMUM(view->cursor, view->row_count ? view->row_count - 1 : 0);
}

/* A cursor on the first row stays there, or a changing table would scroll its top away. */
static void refresh(struct view *view)
{
	const struct outline_row *row = current_row(table_of(view));

	lay_out(table_of(view), row && view->cursor ? row->identity : 0);
}

static void add_aligned(struct line *line, const char *text, size_t width, bool aligns_right)
{
	size_t end = line->count + width, needed = line_measure(text);

	if (aligns_right && needed < width)
		line_fit(line, end - needed, LOOK_PLAIN);
	line_add(line, LOOK_PLAIN, text);
	line_fit(line, end, LOOK_PLAIN);
	line_fit(line, end + GAP, LOOK_PLAIN);
}

static void add_header(struct view *view, struct line *line)
{
	const struct histogram *histogram = view->browser->histogram;
	const struct layout *layout = histogram->options.layout;
	const char *separator = "";

	if (table_of(view)->hides_header)
		return;
	line_add(line, LOOK_PLAIN, "  ");
	VECTOR_FOR_EACH (shown, &table_of(view)->columns) {
		struct column column = shown->column;

		add_aligned(line, layout_title(layout, column),
			    shown->width * (column.measure ? histogram->events.count : 1),
			    column.measure || layout->keys.items[column.key].flags & KEY_ALIGNS_RIGHT);
	}
	for (size_t key = 0; histogram->options.is_hierarchy && key < layout->keys.count; key++) {
		const char *title = layout->keys.items[key].title;

		if (histogram_has_level(histogram, key)) {
			line_printf(line, LOOK_PLAIN, "%s%s", separator, title + strspn(title, " "));
			separator = " / ";
		}
	}
}

static void add_measure(struct line *line, const struct histogram *histogram,
			const struct histogram_entry *entry, const struct shown_column *shown)
{
	const struct measure *measure = shown->column.measure;
	size_t event = histogram->options.ordering_event;
	double percent = histogram_share(histogram, event, measure, entry);
	AUTO_BUFFER text = { 0 };

	histogram_text_add_measure(&text, histogram, entry, measure, shown->width,
				   &(struct table_style){ 0 });
	buffer_add_repeated(&text, ' ', GAP);
	line_take(line, measure->is_share ? look_of_share(percent) : LOOK_PLAIN, &text);
}

/* The end of a long C++ name tells the most, so what is in its brackets gives way first. */
static void add_name(const struct view *view, const char *name, struct line *line)
{
	AUTO_BUFFER brief = { 0 };

	if (view->may_abbreviate && line->count + line_measure(name) > view->width)
		name = flame_caption_of(&(struct profile_frame){ name }, &brief).brief;
	line_add(line, LOOK_PLAIN, name);
}

static void add_key(const struct view *view, const struct histogram_entry *entry, struct shown_column shown,
		    bool is_last, struct line *line)
{
	const struct sort_key *key = &view->browser->histogram->options.layout->keys.items[shown.column.key];
	const struct cell *cell = &entry->cells[shown.column.key];
	size_t end = line->count + shown.width;

	if (!(key->flags & KEY_HAS_LEVEL)) {
		add_aligned(line, cell->text, shown.width, key->flags & KEY_ALIGNS_RIGHT);
		return;
	}
	line_printf(line, LOOK_PLAIN, "[%c] ", cell->level);
	if (is_last)
		add_name(view, cell->text, line);
	else
		line_add(line, LOOK_PLAIN, cell->text);
	line_fit(line, end, LOOK_PLAIN);
	line_fit(line, end + GAP, LOOK_PLAIN);
}

static void add_entry(struct table_view *table, const struct histogram_entry *entry, struct line *line)
{
	const struct histogram *histogram = table->view.browser->histogram;

	VECTOR_FOR_EACH (shown, &table->columns) {
		if (shown->column.measure)
			add_measure(line, histogram, entry, shown);
		else
			add_key(&table->view, entry, *shown, shown == &VECTOR_LAST(&table->columns), line);
	}
	if (!histogram->options.is_hierarchy)
		return;
	size_t width =
		cell_width(&histogram->options.layout->keys.items[entry->key], &entry->cells[entry->key]);

	add_key(&table->view, entry, (struct shown_column){ { .key = entry->key }, width }, true, line);
}

static void add_call(struct table_view *table, const struct outline_row *row, struct line *line)
{
	enum call_graph_value value = table->view.browser->options.text.call_graph.value;

	if (row->branch && value == CALL_VALUE_PERCENT)
		line_printf(line, look_of_share(row->percent), "%.2f%% ", row->percent);
	else if (row->branch)
		line_printf(line, look_of_share(row->percent), "%" PRIu64 " ",
			    value == CALL_VALUE_PERIOD ? row->branch->total.weight :
							 row->branch->total.samples);
	add_name(&table->view, row->label, line);
	if (table->names_binaries)
		line_printf(line, LOOK_SOURCE, "  %s", row->place->binary_name ?: "[unknown]");
}

static void add_row(struct view *view, size_t index, struct line *line)
{
	struct table_view *table = table_of(view);
	const struct outline_row *row = &table->outline.rows.items[index];

	line_fit(line, (size_t)INDENT * row->depth, LOOK_PLAIN);
	line_add(line, LOOK_PLAIN, row->fold == FOLD_OPEN ? "- " : row->fold == FOLD_CLOSED ? "+ " : "  ");
	if (row->place)
		add_call(table, row, line);
	else
		add_entry(table, row->entry, line);
}

/* Whether the row's samples agree in the key, so that its first sample speaks for all. */
static bool is_split_by(const struct layout *layout, const struct histogram_entry *entry, const char *name)
{
	int key = layout_find_key(layout, name);

	return key >= 0 && (size_t)key <= entry->key;
}

static void select_row(struct view *view, struct selection *out)
{
	const struct outline_row *row = current_row(table_of(view));
	const struct layout *layout = view->browser->histogram->options.layout;

	if (!row)
		return;
	const struct histogram_entry *entry = row->entry;
	bool is_of_code = row->place;

	for (size_t key = 0; key < layout->keys.count && key <= entry->key; key++)
		is_of_code |= layout->keys.items[key].scope != KEY_OF_SAMPLE;
	if (is_of_code)
		selection_set_place(out, view->browser, row->place ?: entry->place);
	if (!row->place && !is_split_by(layout, entry, "symbol") &&
	    !is_split_by(layout, entry, "symbol_to") && !is_split_by(layout, entry, "srcline"))
		out->symbol = NULL;
	out->comm = browser_keep(view->browser, row_thread(view->browser->snapshot, entry->row)->comm);
	out->has_tid = is_split_by(layout, entry, "pid");
	out->tid = row_thread(view->browser->snapshot, entry->row)->tid;
}

/* Keys */

static size_t entry_row_above(const struct table_view *table)
{
	size_t row = table->view.cursor;

	while (table->outline.rows.items[row].place)
		row--;
	return row;
}

static void toggle(struct table_view *table, size_t index, enum fold opened)
{
	struct outline_row row = table->outline.rows.items[index];

	if (row.fold == FOLD_NOTHING)
		return;
	outline_fold(&table->outline, index, row.fold == FOLD_OPEN ? FOLD_CLOSED : opened);
	table->view.cursor = index;
	lay_out(table, row.identity);
}

static void toggle_level(struct view *view)
{
	if (current_row(table_of(view)))
		toggle(table_of(view), view->cursor, FOLD_OPEN);
}

static void toggle_entry(struct view *view)
{
	if (current_row(table_of(view)))
		toggle(table_of(view), entry_row_above(table_of(view)), FOLD_ALL_OPEN);
}

static void fold_all(struct view *view)
{
	struct table_view *table = table_of(view);

	if (!current_row(table))
		return;
	outline_fold_all(&table->outline, view->browser->key == 'E');
	lay_out(table, table->outline.rows.items[entry_row_above(table)].identity);
}

static void enter(struct view *view)
{
	const struct outline_row *row = current_row(table_of(view));

	if (row && row->fold && (row->place || row->entry->children.count))
		toggle_level(view);
	else
		view_open_menu(view);
}

static void take_filter(struct view *view, const char *answer)
{
	struct browser *browser = view->browser;

	VECTOR_PUSH(&browser->earlier_zooms, browser->options.histogram.zoom);
	browser->options.histogram.zoom.symbol_part = *answer ? answer : NULL;
	view->cursor = 0;
	browser_rebuild(browser);
}

static void ask_for_filter(struct view *view)
{
	browser_ask(view->browser, "Only symbols that contain:", take_filter);
}

static void take_limit(struct view *view, const char *answer)
{
	struct histogram_text_options *text = &view->browser->options.text;
	AUTO_FREE char *number = copy_string_part(answer, strlen(answer) - text_ends_with(answer, "%"));
	double limit;

	if (!text_to_double(number, &limit) || !(limit >= 0 && limit <= 100)) {
		browser_say(view->browser, "'%s' is not a percentage from 0 to 100", answer);
		return;
	}
	text->percent_limit = text->call_graph.threshold = limit;
	refresh(view);
}

static void ask_for_limit(struct view *view)
{
	browser_ask(view->browser, "Hide rows below this percentage:", take_limit);
}

static void toggle_relative(struct view *view)
{
	bool *is_relative = &view->browser->options.histogram.is_relative;

	*is_relative ^= true;
	browser_rebuild(view->browser);
	browser_say(view->browser, "Shares are of %s",
		    *is_relative ? "the samples that are shown" : "all samples");
}

static void order_by_event(struct view *view)
{
	struct browser *browser = view->browser;
	size_t event = browser->key - '0';

	if (event >= browser->histogram->events.count) {
		browser_say(browser, "The events here are numbered from 0 to %zu",
			    browser->histogram->events.count - 1);
		return;
	}
	browser->options.histogram.ordering_event = event;
	browser_rebuild(browser);
}

static void toggle_header(struct view *view)
{
	table_of(view)->hides_header ^= true;
}

static void toggle_binaries(struct view *view)
{
	table_of(view)->names_binaries ^= true;
}

static bool is_group(const struct view *view)
{
	return view->browser->histogram->events.count > 1;
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER }, "Enter", "open the menu; on a branch, open or close it", enter },
	{ { '+' }, "+", "open or close one level", toggle_level },
	{ { 'e' }, "e", "open the entry's whole tree, or close it", toggle_entry },
	{ { 'E', 'C' }, "E C", "open or close all trees", fold_all },
	{ { 'g' }, "g", "show the flame graph", open_flame_graph },
	{ { '/' }, "/", "show only symbols that contain a text", ask_for_filter },
	{ { 'L' }, "L", "hide rows below a percentage", ask_for_limit },
	{ { 'F' }, "F", "take shares of what is shown, or of all samples", toggle_relative },
	{ { '0' }, "0-9", "order by that event of the group", order_by_event, is_group },
	{ { 'H' }, "H", "hide or show the titles of the columns", toggle_header },
	{ { 'V' }, "V", "name the DSOs in call trees", toggle_binaries },
	{ { 0 } },
};

static void destroy(struct view *view)
{
	outline_deinit(&table_of(view)->outline);
	VECTOR_DEINIT(&table_of(view)->columns);
	free(view);
}

static const struct view_operations operations = {
	.bindings = bindings,
	.hint = "Enter menu  + expand  a annotate  g flame graph  / filter  h help  q quit",
	.shows_profile = true,
	.add_title = add_profile_title,
	.add_row = add_row,
	.destroy = destroy,
	.add_header = add_header,
	.refresh = refresh,
	.select = select_row,
};

void open_table(struct browser *browser)
{
	struct table_view *table = NEW(struct table_view);

	table->view.operations = &operations;
	browser_push(browser, &table->view);
}
