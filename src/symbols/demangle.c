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

#define FORTRAN_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* The end of the Fortran name that starts there. Compilers write them in lower case. */
static const char *skip_fortran_name(const char *text)
{
	return islower((uint8_t)*text) ? text + strspn(text, FORTRAN_LETTERS) : text;
}

/* "__m_MOD_f", or "__m.sub_MOD_f" in a submodule. What the compiler appends, as in "f._omp_fn.0", stays. */
static char *demangle_gnu_fortran(const char *name)
{
	const char *module = name + strlen("__"), *mark = strstr(module, "_MOD_");

	if (!mark || !islower((uint8_t)*module) || module + strspn(module, FORTRAN_LETTERS ".") != mark + 1 ||
	    !mark[strlen("_MOD_")])
		return NULL;
	return format_string("%.*s::%s", (int)(mark - module), module, mark + strlen("_MOD_"));
}

/* "m_mp_f_". Many C functions have "_mp_" too, but hardly with the last underscore. */
static char *demangle_intel_fortran(const char *name)
{
	const char *mark = strstr(name, "_mp_"), *end = skip_fortran_name(name);

	if (!mark || end < mark + strlen("_mp_f_") || end[-1] != '_' || (*end && *end != '.'))
		return NULL;
	const char *procedure = mark + strlen("_mp_");

	return format_string("%.*s::%.*s%s", (int)(mark - name), name, (int)(end - 1 - procedure), procedure,
			     end);
}

/* "_QMmPf": after "_Q", each module, submodule or host, and then the procedure, follows its capital letter. */
static char *demangle_flang(const char *name)
{
	const char *next = name + strlen("_Q");
	AUTO_BUFFER shown = { 0 };

	while (*next && strchr("MSFP", *next)) {
		const char *end = skip_fortran_name(next + 1);

		buffer_add(&shown, next + 1, (size_t)(end - next - 1));
		if (*next == 'P' && end > next + 1) {
			buffer_add_string(&shown, end);
			return buffer_take_string(&shown);
		}
		if (end > next + 1)
			buffer_add_string(&shown, "::");
		next = end;
	}
	return NULL;
}

char *demangle_fortran(const char *name)
{
	if (text_starts_with(name, "_Q"))
		return demangle_flang(name);
	return text_starts_with(name, "__") ? demangle_gnu_fortran(name) : demangle_intel_fortran(name);
}

size_t length_without_clone_suffix(const char *name)
{
	static const char *const marks[] = { ".constprop", ".isra",	".part",       ".cold",
					     ".llvm",	   ".lto_priv", ".specialized" };

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; dot > name && i < COUNT_OF(marks); i++) {
			const char *rest = text_starts_with(dot, marks[i]) ? dot + strlen(marks[i]) : NULL;
			bool is_cold = text_equal(marks[i], ".cold");

			/* A method of Go or Java may have such a name, but no number after it. */
			if (rest && ((*rest == '.' && isdigit((uint8_t)rest[1])) ||
				     (is_cold && (!*rest || *rest == ']'))))
				return (size_t)(dot - name) -
				       (dot - name > 8 && text_starts_with(dot - 8, " [clone ") ? 8 : 0);
		}
	}
	return strlen(name);
}
