#include "tui/curses.h"

#include <dlfcn.h>

struct error *curses_load(struct curses *curses)
{
	void *handle = dlopen("libncursesw.so.6", RTLD_LAZY | RTLD_NODELETE);
	bool is_whole = handle && (curses->standard_window = dlsym(handle, "stdscr"));

#define LOAD(name) is_whole = is_whole && (curses->name = dlsym(handle, #name));
	CURSES_FUNCTIONS(LOAD)
	LOAD(setupterm)
	LOAD(del_curterm)
	LOAD(cur_term)
#undef LOAD
	return is_whole ? NULL : error_create("%s; install ncursesw (libncursesw6 on Debian)", dlerror());
}
