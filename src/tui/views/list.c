#include "tui/views/list.h"

struct list_view {
	struct view view;
	char *title;
	VECTOR(struct list_item) items;
};

static void add_title(struct view *view, struct line *line)
{
	line_add(line, LOOK_PLAIN, ((struct list_view *)view)->title);
}

static void add_row(struct view *view, size_t row, struct line *line)
{
	line_add(line, LOOK_PLAIN, ((struct list_view *)view)->items.items[row].text);
}

static void destroy(struct view *view)
{
	struct list_view *list = (struct list_view *)view;

	VECTOR_FOR_EACH (item, &list->items)
		free(item->text);
	VECTOR_DEINIT(&list->items);
	free(list->title);
	free(list);
}

static void choose(struct view *view)
{
	struct list_view *list = (struct list_view *)view;
	struct browser *browser = view->browser;
	struct list_item item =
		view->cursor < list->items.count ? list->items.items[view->cursor] : (struct list_item){ 0 };

	browser_pop(browser);
	if (item.act)
		item.act(browser, &item.selection);
	else if (item.act_on_word)
		item.act_on_word(browser, &item.selection, item.word);
}

static const struct view_operations operations = {
	.bindings = (const struct binding[]){ { { PRESS_ENTER }, "Enter", "choose, or close", choose },
					      { { 0 } } },
	.hint = "Enter choose  / search  q back",
	.add_title = add_title,
	.add_row = add_row,
	.destroy = destroy,
};

struct list_view *open_list(struct browser *browser, const char *title)
{
	struct list_view *list = NEW(struct list_view);

	list->view.operations = &operations;
	list->title = copy_string(title);
	browser_push(browser, &list->view);
	return list;
}

struct list_item *list_add(struct list_view *list, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	VECTOR_PUSH(&list->items, (struct list_item){ format_string_v(format, arguments) });
	va_end(arguments);
	list->view.row_count++;
	return &VECTOR_LAST(&list->items);
}

void list_add_text(struct list_view *list, const char *text, size_t size)
{
	AUTO_BUFFER expanded = { 0 };

	for (size_t at = 0, length; at < size; at += length + 1) {
		const char *end = memchr(text + at, '\n', size - at);

		length = end ? (size_t)(end - text) - at : size - at;
		AUTO_FREE char *line = copy_string_part(text + at, length);

		expanded.size = 0;
		annotation_add_source(&expanded, line);
		list_add(list, "%s", buffer_string(&expanded));
	}
}
