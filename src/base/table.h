/* Columns of text that line up on a terminal, where a character may take two cells or none. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

/* The cells that UTF-8 text takes. It is the same in every locale. */
size_t display_width(const char *text, size_t length);

/* Cuts what the buffer holds from `start` on to at most `width` cells, and returns those that are left. */
size_t display_cut(struct buffer *out, size_t start, size_t width);

/* Like %*s, but in cells, and escaped for a terminal. */
void display_add_padded(struct buffer *out, const char *text, int width);

struct text_cell {
	char *text;
	size_t width;
	bool aligns_left;
};

/* Each column is as wide as its widest cell. The first row holds the titles. A zeroed table is empty. */
struct text_table {
	VECTOR(struct text_cell) cells; /* row by row */
	size_t columns;
};

/* These lengthen the first row, so they come before any other cell. */
void text_table_add_title(struct text_table *table, const char *title);
void text_table_add_titles(struct text_table *table, const char *separated_by_commas);
/* For the column of the last title. The others align right. */
void text_table_align_left(struct text_table *table);

/* The next cell. Its text is escaped for a terminal. */
PRINTF_LIKE(2) void text_table_add(struct text_table *table, const char *format, ...);

/* Two spaces go before each cell, but `margin` before the first title. Leaves the table empty. */
void text_table_finish(struct text_table *table, const char *margin, struct buffer *out);
