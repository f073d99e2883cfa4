/* Menus and pages of text: rows that never change, and that may do something when they are chosen. */
#pragma once

#include "tui/view.h"

struct list_item {
	char *text;
	/* Optional. The list is gone by the time that this runs. */
	void (*act)(struct browser *browser, const struct selection *selection);
	/* The same, for an item that has a word of its own, from browser_keep. */
	void (*act_on_word)(struct browser *browser, const struct selection *selection, const char *word);
	const char *word;
	struct selection selection;
};

struct list_view *open_list(struct browser *browser, const char *title);

/* The item may be filled in until the next one is added. */
PRINTF_LIKE(2) struct list_item *list_add(struct list_view *list, const char *format, ...);

/* Adds a row for each line. */
void list_add_text(struct list_view *list, const char *text, size_t size);
