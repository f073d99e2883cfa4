#include "tui/curses.h"

#include "base/linkage.h"

struct error *curses_load(struct curses *curses)
{
	struct shared_library *library;
	struct error *error = shared_library_open(CURSES_LIBRARY, LIBRARY_OF_SYSTEM, &library);

#define LOAD(name)                                                           \
	if (!error && !(curses->name = shared_library_find(library, #name))) \
		error = error_create(CURSES_LIBRARY " lacks " #name);
	CURSES_SYMBOLS(LOAD)
#undef LOAD
	return error_append(error, "; install ncursesw (libncursesw6 on Debian)");
}
