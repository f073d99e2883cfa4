/*
 * A line of the screen, column by column. All text reaches the terminal through line_add, which
 * spells out whatever a terminal would obey or could not show. Widths follow the thread's locale.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

/* A look is any of these, and with LOOK_BOX a background colour as 0xRRGGBB. */
enum {
	LOOK_PLAIN = 0,
	LOOK_BOX = 1 << 24,
	LOOK_HOT = 1 << 25,
	LOOK_WARM = 1 << 26,
	LOOK_SOURCE = 1 << 27,
	LOOK_BOLD = 1 << 28,
	LOOK_REVERSED = 1 << 29,
};

struct glyph {
	uint32_t character; /* 0 in the second column of a wide one */
	uint32_t mark; /* a combining character, or 0 */
	uint32_t look;
};

/* A zeroed line is empty. Its count is its width. */
struct line {
	struct glyph *items;
	size_t count, capacity;
};

void line_add(struct line *line, uint32_t look, const char *text);
PRINTF_LIKE(3) void line_printf(struct line *line, uint32_t look, const char *format, ...);

/* The same as line_add, and empties the buffer. */
void line_take(struct line *line, uint32_t look, struct buffer *text);

/* Appends the columns of another line, from `first` on. */
void line_add_line(struct line *line, const struct line *other, size_t first);

/* Cuts the line, or pads it with spaces. Half a wide character becomes a space. */
void line_fit(struct line *line, size_t width, uint32_t look);

/* Adds the look to every column from `first` on. */
void line_mark(struct line *line, size_t first, uint32_t look);

/* Appends the line as UTF-8, without the spaces at its end. */
void line_text(const struct line *line, struct buffer *out);

void line_deinit(struct line *line);
#define AUTO_LINE CLEANUP(line_deinit) struct line

/* The columns that line_add gives the text. */
size_t line_measure(const char *text);

uint32_t look_of_share(double percent);
void add_character(struct buffer *out, uint32_t character);
