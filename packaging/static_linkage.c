/* base/linkage.h for the static brisk. The libraries that brisk loads on demand are built in, or absent. */

#include <pwd.h>
#include <stdio.h>

#include "base/linkage.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "events/libpfm_functions.h"
#include "symbols/archive/library.h"
#include "tui/curses.h"

/* Last, for it defines common words as macros. */
#include <term.h>

struct built_in_symbol {
	const char *name; /* NULL ends a table */
	void *address;
};

struct shared_library {
	const char *name;
	const struct built_in_symbol *symbols;
};

#define SYMBOL(name) { #name, &(name) },
#define ARCHIVE_SYMBOL(name) SYMBOL(archive_##name)

/* clang-format off */
static const struct shared_library built_in[] = {
	{ ARCHIVE_LIBRARY, (const struct built_in_symbol[]){ ARCHIVE_FUNCTIONS(ARCHIVE_SYMBOL) { 0 } } },
	{ CURSES_LIBRARY, (const struct built_in_symbol[]){ CURSES_SYMBOLS(SYMBOL) { 0 } } },
	{ LIBPFM_LIBRARY, (const struct built_in_symbol[]){ LIBPFM_FUNCTIONS(SYMBOL) { 0 } } },
};
/* clang-format on */

bool linkage_is_static(void)
{
	return true;
}

struct error *linkage_require_dynamic(const char *action)
{
	return error_create("this static brisk cannot %s; use an installed brisk for that", action);
}

struct error *shared_library_open(const char *name, UNUSED enum library_kind kind,
				  struct shared_library **out)
{
	*out = NULL;
	for (size_t i = 0; i < COUNT_OF(built_in); i++)
		if (text_equal(built_in[i].name, name))
			*out = (struct shared_library *)&built_in[i];
	AUTO_FREE char *action = format_string("load %s", name);

	return *out ? NULL : linkage_require_dynamic(action);
}

void *shared_library_find(struct shared_library *library, const char *symbol)
{
	const struct built_in_symbol *row = library->symbols;

	while (row->name && !text_equal(row->name, symbol))
		row++;
	return row->address;
}

void shared_library_close(UNUSED struct shared_library *library)
{
}

/* The linker sends libdw's and SQLite's dlopen here. The real one would bring a second C library. */
void *load_nothing(const char *name, int flags) __asm__("__wrap_dlopen");

void *load_nothing(UNUSED const char *name, UNUSED int flags)
{
	return NULL;
}

/* Closes the stream, which may be NULL. */
static bool find_in_stream(FILE *stream, const char *name, uid_t *id, char **home)
{
	const struct passwd *user;

	if (!stream)
		return false;
	while ((user = fgetpwent(stream)) && !text_equal(user->pw_name, name))
		;
	if (user && id)
		*id = user->pw_uid;
	if (user && home)
		*home = copy_string(user->pw_dir);
	fclose(stream);
	return user;
}

/* A cluster's users are seldom in /etc/passwd. The machine's own getent can ask its name service. */
bool user_find(const char *name, uid_t *id, char **home)
{
	AUTO_BUFFER line = { 0 };

	if (find_in_stream(fopen("/etc/passwd", "re"), name, id, home))
		return true;
	if (error_discard(subprocess_capture((const char *[]){ "getent", "passwd", "--", name, NULL },
					     SUBPROCESS_DISCARD, &line)))
		return false;
	return line.size && find_in_stream(fmemopen(line.data, line.size, "r"), name, id, home);
}
