/* The keys that every view has, and finding a key's binding. The same tables give the help. */
#include "tui/views/list.h"

enum { SHIFT_STEP = 16, MOST_TABLES = 3 };

void view_jump(struct view *view, size_t row)
{
	view->cursor = row;
	if (row < view->top || row >= view->top + view->height)
		view->top = row - MINIMUM(row, view->height / 2);
}

static void move_by(struct view *view, size_t rows, bool is_down)
{
	size_t last = view->row_count ? view->row_count - 1 : 0;

	view->cursor =
		is_down ? MINIMUM(view->cursor + rows, last) : view->cursor - MINIMUM(view->cursor, rows);
}

static void move_by_row(struct view *view)
{
	move_by(view, 1, view->browser->key == PRESS_DOWN);
}

static void move_by_page(struct view *view)
{
	bool is_down = view->browser->key != PRESS_PAGE_UP;

	move_by(view, view->height, is_down);
	view->top = is_down ? view->top + view->height : view->top - MINIMUM(view->top, view->height);
}

static void move_to_end(struct view *view)
{
	move_by(view, view->row_count, view->browser->key == PRESS_END);
}

static void move_sideways(struct view *view)
{
	if (view->browser->key == PRESS_RIGHT)
		view->shift += SHIFT_STEP;
	else
		view->shift -= MINIMUM(view->shift, (size_t)SHIFT_STEP);
}

static bool row_contains(struct view *view, size_t row, const char *part)
{
	AUTO_LINE line = { 0 };
	AUTO_BUFFER text = { 0 };

	view->operations->add_row(view, row, &line);
	line_text(&line, &text);
	return strstr(buffer_string(&text), part);
}

static void seek(struct view *view, bool is_backwards)
{
	const char *sought = view->browser->sought;

	for (size_t step = 1; sought && step <= view->row_count; step++) {
		size_t row =
			(view->cursor + (is_backwards ? view->row_count - step : step)) % view->row_count;

		if (row_contains(view, row, sought)) {
			view_jump(view, row);
			return;
		}
	}
	if (sought)
		browser_say(view->browser, "No row contains '%s'", sought);
}

static void seek_again(struct view *view)
{
	seek(view, view->browser->seeks_backwards != (view->browser->key == 'N'));
}

static void take_search(struct view *view, const char *answer)
{
	view->browser->sought = *answer ? answer : NULL;
	seek(view, view->browser->seeks_backwards);
}

void view_ask_for_search(struct view *view)
{
	view->browser->seeks_backwards = view->browser->key == '?';
	browser_ask(view->browser,
		    view->browser->seeks_backwards ? "Search backwards:" : "Search:", take_search);
}

static void go_back(struct view *view)
{
	browser_pop(view->browser);
}

static void open_help(struct view *view);

static const struct binding common_bindings[] = {
	{ { PRESS_UP, PRESS_DOWN }, "Up Down", "move by a row", move_by_row },
	{ { PRESS_PAGE_UP, PRESS_PAGE_DOWN, ' ' }, "PgUp PgDn Space", "move by a page", move_by_page },
	{ { PRESS_HOME, PRESS_END }, "Home End", "go to the first or the last row", move_to_end },
	{ { PRESS_LEFT, PRESS_RIGHT }, "Left Right", "scroll sideways", move_sideways },
	{ { '/', '\\' }, "/ \\", "search the rows", view_ask_for_search },
	{ { 'n', 'N' }, "n N", "go to the next or the previous match", seek_again },
	{ { 'P' }, "P", "write all rows to a new file, perf.hist.N", view_print },
	{ { 'h', PRESS_F1, '?' }, "h F1 ?", "show this help", open_help },
	{ { 'q', PRESS_ESCAPE }, "q Esc", "go back, or quit", go_back },
	{ { 0 } },
};

/* Calls `visit` for each binding that the view offers, the strongest first, until that returns true. */
static const struct binding *find_binding(const struct view *view,
					  bool (*visit)(const struct binding *binding, void *context),
					  void *context)
{
	const struct binding *tables[MOST_TABLES] = { view->operations->bindings,
						      view->operations->shows_profile ? profile_bindings :
											NULL,
						      common_bindings };

	for (size_t i = 0; i < MOST_TABLES; i++)
		for (const struct binding *binding = tables[i]; binding && binding->label; binding++)
			if ((!binding->is_offered || binding->is_offered(view)) && visit(binding, context))
				return binding;
	return NULL;
}

/* A binding for '0' stands for all digits. */
static bool has_key(const struct binding *binding, void *context)
{
	uint32_t key = *(uint32_t *)context;

	for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++)
		if (binding->keys[i] == (key >= '0' && key <= '9' ? '0' : key))
			return true;
	return false;
}

void view_press(struct view *view, uint32_t key)
{
	const struct binding *binding = find_binding(view, has_key, &key);

	if (binding)
		binding->act(view);
}

struct help {
	const struct view *view;
	struct list_view *list;
};

/* A label has a word for each key. Those that a stronger binding has are left out. */
static bool describe_binding(const struct binding *binding, void *context)
{
	const struct help *help = context;
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER label = { 0 };

	string_list_split(&names, binding->label, " ");
	for (size_t i = 0; i < names.count; i++) {
		uint32_t key = binding->keys[i];

		if (find_binding(help->view, has_key, &key) == binding)
			buffer_printf(&label, "%s ", names.items[i]);
	}
	if (label.size)
		list_add(help->list, "  %-17s %s", buffer_string(&label), binding->help);
	return false;
}

static void open_help(struct view *view)
{
	struct help help = { view, open_list(view->browser, "Keys") };

	find_binding(view, describe_binding, &help);
}
