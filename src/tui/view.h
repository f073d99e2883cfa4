/*
 * Private to the browser. It is a stack of views, of which the last shows. A view is a list of rows
 * behind one table of operations; scrolling, searching, help and printing are written once, over that.
 */
#pragma once

#include "tui/browser.h"

struct view;

struct binding {
	uint32_t keys[3];
	const char *label, *help; /* a NULL label ends a table */
	void (*act)(struct view *view);
	bool (*is_offered)(const struct view *view); /* optional */
};

/* Code and a thread. It points into no snapshot, so it stays valid. Any member may be NULL. */
struct selection {
	struct binary *binary;
	const struct symbol *symbol;
	const char *binary_name, *comm;
	bool is_kernel;
	bool has_tid; /* otherwise it is all threads named `comm` */
	int32_t tid;
};

struct view_operations {
	const struct binding *bindings; /* or NULL; they come before the common ones */
	const char *hint; /* for the bottom line */
	bool shows_profile; /* so the keys for zooming, events and the like apply */
	bool marks_own_cursor;

	void (*add_title)(struct view *view, struct line *line);
	void (*add_row)(struct view *view, size_t row, struct line *line);
	void (*destroy)(struct view *view);

	/* The rest are optional. */
	void (*add_header)(struct view *view, struct line *line);
	/* The browser has a new histogram. The old one lives until this returns. */
	void (*refresh)(struct view *view);
	void (*select)(struct view *view, struct selection *out);
};

/* The first member of every view. */
struct view {
	const struct view_operations *operations;
	struct browser *browser;
	size_t row_count, cursor, top;
	size_t shift; /* columns that are scrolled out on the left */
	size_t width, height; /* of the rows, when they were last drawn */
	bool may_abbreviate; /* rows are being drawn, and are not scrolled sideways */
};

struct prompt {
	const char *question; /* NULL unless one is being answered */
	void (*take)(struct view *view, const char *answer);
	struct buffer answer;
};

struct browser {
	struct browser_options options; /* the keys change these */
	struct browser_state state;
	size_t table;
	bool has_chosen_table;
	struct profile *snapshot;
	struct histogram *histogram;
	VECTOR(struct histogram_zoom) earlier_zooms;

	VECTOR(struct view *) views;
	uint32_t key; /* that is being handled */
	struct prompt prompt;
	struct string_list messages;
	const char *sought; /* or NULL */
	bool seeks_backwards;
	struct string_pool texts; /* of selections and answers */
};

void browser_push(struct browser *browser, struct view *view);
/* Destroys the last view. Without the first, the browser ends. */
void browser_pop(struct browser *browser);
void browser_ask(struct browser *browser, const char *question,
		 void (*take)(struct view *view, const char *answer));
/* Shows the error's message, and destroys it. Says whether there was one. */
bool browser_complain(struct browser *browser, struct error *error);
/* Makes the histogram anew from the same snapshot, after a change of the options. */
void browser_rebuild(struct browser *browser);
/* A copy that lives as long as the browser. NULL stays NULL. */
const char *browser_keep(struct browser *browser, const char *text);

/* keys.c */
void view_press(struct view *view, uint32_t key);
void view_ask_for_search(struct view *view);
/* Puts the cursor on a row, and that in the middle unless it shows already. */
void view_jump(struct view *view, size_t row);

/* profile_actions.c: what the views of a profile share. */
extern const struct binding profile_bindings[];
void add_profile_title(struct view *view, struct line *line);
void selection_set_place(struct selection *selection, struct browser *browser,
			 const struct profile_frame *place);
void view_open_menu(struct view *view);
void view_zoom_out(struct view *view);

/* outside.c: what reaches beyond the profile. */
void open_waits(struct browser *browser);
void open_scripts(struct browser *browser, const struct selection *selection);
void open_files(struct browser *browser, const struct selection *selection);
void open_symbols(struct browser *browser, const struct selection *selection);
void open_header(struct view *view);
void view_print(struct view *view);

/* views/ */
void open_table(struct browser *browser);
void open_flame_graph(struct view *view);
void open_annotation(struct browser *browser, const struct selection *selection);
