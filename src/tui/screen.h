/* What passes between the browser and a terminal: keys one way, and a screen of lines the other. */
#pragma once

#include "tui/line.h"

/* A key is a character, or one of these. */
enum {
	PRESS_NOTHING = 0,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_BACKSPACE,
	PRESS_F1,
};

struct screen {
	size_t width, height;
	VECTOR(struct line) lines; /* at most `height`, and none wider than `width` */
};

static inline void screen_clear(struct screen *screen)
{
	VECTOR_FOR_EACH (line, &screen->lines)
		line_deinit(line);
	VECTOR_DEINIT(&screen->lines);
}
