/* Lays out the screen: a title, a header, the rows that fit, and at the bottom a hint or messages. */
#include "tui/view.h"

static void add_to_screen(struct screen *screen, const struct line *line, size_t shift, uint32_t look)
{
	struct line shown = { 0 };

	if (screen->lines.count == screen->height)
		return;
	line_add_line(&shown, line, shift);
	line_fit(&shown, look ? screen->width : MINIMUM(shown.count, screen->width), LOOK_PLAIN);
	line_mark(&shown, 0, look);
	VECTOR_PUSH(&screen->lines, shown);
}

/* Where the part of a line that begins at `first` ends: after a space if there is one. */
static size_t wrapping_point(const struct line *line, size_t first, size_t width)
{
	if (line->count - first <= width)
		return line->count;
	for (size_t end = first + width; end > first + width / 2; end--)
		if (line->items[end - 1].character == ' ')
			return end;
	return first + width - (width > 1 && !line->items[first + width].character);
}

static void add_message(struct screen *footer, const char *message)
{
	AUTO_LINE line = { 0 };

	line_add(&line, LOOK_PLAIN, message);
	for (size_t first = 0, end; first < line.count; first = end) {
		end = wrapping_point(&line, first, footer->width);
		add_to_screen(footer, &(struct line){ line.items, end }, first, LOOK_BOLD);
	}
}

static void add_progress(const struct browser *browser, struct line *line)
{
	const struct browser_state *state = &browser->state;

	if (browser->options.is_live)
		line_add(line, LOOK_BOLD,
			 !state->is_loading ? "[ended] " :
			 state->is_frozen   ? "[frozen] " :
					      "");
	else if (state->is_loading && state->loaded_percent >= 0)
		line_printf(line, LOOK_BOLD, "[loading %.0f%%] ", state->loaded_percent);
	else if (state->is_loading)
		line_add(line, LOOK_BOLD, "[loading] ");
}

static void draw_footer(struct browser *browser, const struct view *view, struct screen *footer)
{
	AUTO_LINE line = { 0 };

	if (browser->prompt.question) {
		line_printf(&line, LOOK_BOLD, "%s ", browser->prompt.question);
		line_add(&line, LOOK_PLAIN, buffer_string(&browser->prompt.answer));
		line_add(&line, LOOK_REVERSED, " ");
		add_to_screen(footer, &line, line.count - MINIMUM(line.count, footer->width), LOOK_PLAIN);
		return;
	}
	footer->height--;
	VECTOR_FOR_EACH (message, &browser->messages)
		add_message(footer, *message);
	footer->height++;
	add_progress(browser, &line);
	line_add(&line, LOOK_PLAIN, view->operations->hint);
	add_to_screen(footer, &line, 0, LOOK_REVERSED);
}

static void scroll_to_cursor(struct view *view)
{
	size_t height = MAXIMUM(view->height, 1U);

	view->cursor = MINIMUM(view->cursor, view->row_count ? view->row_count - 1 : 0);
	view->top = MINIMUM(view->top, view->row_count - MINIMUM(view->row_count, height));
	view->top = MINIMUM(view->top, view->cursor);
	if (view->cursor >= view->top + height)
		view->top = view->cursor - height + 1;
}

static void draw_rows(struct view *view, struct screen *screen)
{
	scroll_to_cursor(view);
	view->may_abbreviate = !view->shift;
	for (size_t row = view->top; row < view->top + view->height; row++) {
		bool is_marked =
			row == view->cursor && row < view->row_count && !view->operations->marks_own_cursor;
		AUTO_LINE line = { 0 };

		if (row < view->row_count)
			view->operations->add_row(view, row, &line);
		add_to_screen(screen, &line, view->shift, is_marked ? LOOK_REVERSED : LOOK_PLAIN);
	}
	view->may_abbreviate = false;
}

void browser_draw(struct browser *browser, struct screen *screen)
{
	struct view *view = VECTOR_LAST(&browser->views);
	CLEANUP(screen_clear) struct screen footer = { screen->width, MAXIMUM(screen->height / 3, 1U) };
	AUTO_LINE title = { 0 };
	AUTO_LINE header = { 0 };

	screen_clear(screen);
	if (!screen->width)
		return;
	view->width = screen->width;
	draw_footer(browser, view, &footer);
	view->operations->add_title(view, &title);
	add_to_screen(screen, &title, 0, LOOK_REVERSED);
	if (view->operations->add_header)
		view->operations->add_header(view, &header);
	if (header.count)
		add_to_screen(screen, &header, view->shift, LOOK_BOLD);
	view->height = screen->height - MINIMUM(screen->height, screen->lines.count + footer.lines.count);
	draw_rows(view, screen);
	VECTOR_FOR_EACH (line, &footer.lines)
		add_to_screen(screen, line, 0, LOOK_PLAIN);
}
