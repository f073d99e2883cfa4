/* The scripting languages: their names, and finding their plug-ins and scripts. */
#pragma once

#include "scripting/plugin.h"

struct language {
	const char *title; /* "Python" */
	const char *name; /* "python": of its folder and its plug-in */
	const char *extension; /* "py" */
	const char *packages; /* that the plug-in needs to be built */
};

enum { LANGUAGE_PERL, LANGUAGE_PYTHON, LANGUAGE_COUNT };
extern const struct language languages[LANGUAGE_COUNT];

/* By name or extension, in any case. */
MUST_USE struct error *language_find(const char *word, const struct language **out);

/* The text of `script -s lang`. */
void languages_describe(struct buffer *out);

/* Whether its plug-in and runtime load. Nothing stays loaded, for two plug-ins define the same symbol. */
bool language_is_available(const struct language *language);

/* The plug-in stays loaded: neither runtime can be unloaded safely. */
MUST_USE struct error *language_load_plugin(const struct language *language,
					    const struct script_language **out);

/* The folder that holds scripts/, which scripts know as $PERF_EXEC_PATH. The caller frees it. */
MUST_USE struct error *scripts_companion_folder(char **out);

/*
 * Reads "[LANGUAGE:]FILE". A file without a folder that is not in the current one is looked for among
 * the scripts that come with brisk. The caller frees the path.
 */
MUST_USE struct error *script_locate(const char *text, const struct language **language, char **path);
