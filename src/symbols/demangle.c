#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>

#include "base/text.h"

/* OCaml writes "camlList__map_12" for List.map_12, and "$2b" for a plus sign. */
static char *demangle_ocaml(const char *name)
{
	AUTO_BUFFER shown = { 0 };

	for (const char *next = name + strlen("caml"); *next;) {
		if (text_starts_with(next, "__")) {
			buffer_add_char(&shown, '.');
			next += 2;
		} else if (next[0] == '$' && isxdigit((uint8_t)next[1]) && isxdigit((uint8_t)next[2])) {
			buffer_add_char(&shown, (char)strtoul((char[]){ next[1], next[2], 0 }, NULL, 16));
			next += 3;
		} else {
			buffer_add_char(&shown, *next++);
		}
	}
	return buffer_take_string(&shown);
}

static char *demangle_whole(const char *name)
{
	if (text_starts_with(name, "caml") && isupper((uint8_t)name[4]))
		return demangle_ocaml(name);
	if (name[0] != '_')
		return NULL;
	return cplus_demangle(name, name[1] == 'D' ? DMGL_DLANG : DMGL_AUTO);
}

/* What the demangler would drop, although it tells different code apart: a stub, or one of OpenMP's regions. */
static const char *find_suffix(const char *name)
{
	if (text_ends_with(name, "@plt"))
		return name + strlen(name) - strlen("@plt");
	return text_starts_with(name, "_Z") ? strstr(name, "._omp_") ?: strstr(name, ".omp_") : NULL;
}

char *demangle(const char *name)
{
	const char *suffix = find_suffix(name);

	if (!suffix)
		return demangle_whole(name);
	AUTO_FREE char *target = copy_string_part(name, (size_t)(suffix - name));
	AUTO_FREE char *shown = demangle_whole(target);

	return shown ? format_string("%s%s", shown, suffix) : NULL;
}
