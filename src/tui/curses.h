/* ncursesw, loaded on demand, so that commands without a browser neither need it nor wait for it. */
#pragma once

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <ncurses.h>

#include "base/memory.h"

#define CURSES_LIBRARY "libncursesw.so.6"

/* clang-format off */
#define CURSES_FUNCTIONS(X) \
	X(newterm) X(endwin) X(delscreen) X(cbreak) X(noecho) X(keypad) X(nodelay) X(set_escdelay) X(curs_set) \
	X(start_color) X(use_default_colors) X(init_pair) X(tigetnum) X(tigetstr) X(resize_term) X(getmaxx) \
	X(getmaxy) X(werase) X(wmove) X(setcchar) X(wadd_wch) X(clearok) X(wrefresh) X(wget_wch)
#define CURSES_SYMBOLS(X) CURSES_FUNCTIONS(X) X(setupterm) X(del_curterm) X(cur_term) X(stdscr)
/* clang-format on */

struct curses {
#define DECLARE(name) __typeof__(name) *(name);
	CURSES_FUNCTIONS(DECLARE)
#undef DECLARE
	int (*setupterm)(const char *name, int descriptor, int *status);
	int (*del_curterm)(void *description);
	void **cur_term;
	WINDOW **stdscr;
};

/* The library stays loaded. */
MUST_USE struct error *curses_load(struct curses *curses);
