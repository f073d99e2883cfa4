#include "scripting/languages.h"

#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/linkage.h"
#include "base/subprocess.h"

const struct language languages[LANGUAGE_COUNT] = {
	[LANGUAGE_PERL] = { "Perl", "perl", "pl", "libperl-dev" },
	[LANGUAGE_PYTHON] = { "Python", "python", "py", "python3-dev" },
};

static const struct language *language_named(const char *word)
{
	for (const struct language *language = languages; language < languages + LANGUAGE_COUNT; language++)
		if (!strcasecmp(word, language->name) || !strcasecmp(word, language->extension))
			return language;
	return NULL;
}

struct error *language_find(const char *word, const struct language **out)
{
	*out = language_named(word);
	return *out ? NULL : error_usage("unknown language '%s'; choose python, py, perl or pl", word);
}

void languages_describe(struct buffer *out)
{
	buffer_add_string(out, "Languages, as in -s LANGUAGE:FILE or -s FILE.LANGUAGE:\n");
	for (const struct language *language = languages; language < languages + LANGUAGE_COUNT; language++)
		buffer_printf(out, "  %-42s [%s]\n  %-42s [%s]\n", language->title, language->title,
			      language->extension, language->title);
}

static struct error *require_dynamic(void)
{
	return linkage_require_dynamic("run Python or Perl scripts");
}

static char *plugin_name(const struct language *language)
{
	return format_string("plugins/%s/%s.so", language->name, language->name);
}

bool language_is_available(const struct language *language)
{
	AUTO_FREE char *name = plugin_name(language);
	AUTO_FREE char *path = companion_path(name);
	struct shared_library *library;

	if (!path || error_discard(shared_library_open(path, LIBRARY_PLUGIN, &library)))
		return false;
	shared_library_close(library);
	return true;
}

struct error *language_load_plugin(const struct language *language, const struct script_language **out)
{
	AUTO_FREE char *name = plugin_name(language);
	AUTO_FREE char *path = companion_path(name);
	struct shared_library *library;

	TRY(require_dynamic());
	if (!path)
		return error_create("this brisk has no %s plug-in (%s); install %s and build brisk again",
				    language->title, name, language->packages);
	struct error *error = shared_library_open(path, LIBRARY_RUNTIME, &library);

	if (error)
		return error_append(error_prefix(error, "cannot load the %s plug-in", language->title),
				    "; install %s with its shared library", language->title);
	if (!(*out = shared_library_find(library, SCRIPT_LANGUAGE_SYMBOL)))
		return error_create("%s is no plug-in of brisk; install brisk again", path);
	if (!text_equal((*out)->version, BRISK_VERSION))
		return error_create("%s belongs to brisk %s, not " BRISK_VERSION "; install brisk again",
				    path, (*out)->version);
	return NULL;
}

struct error *scripts_companion_folder(char **out)
{
	static const char inner[] = "/scripts/python";
	AUTO_FREE char *path = companion_path(inner + 1);

	TRY(require_dynamic());
	*out = path ? copy_string_part(path, strlen(path) - strlen(inner)) : NULL;
	return path ? NULL :
		      error_create(
			      "the scripts/ folder is neither beside brisk nor in ../lib/brisk; install brisk again");
}

static char *find_file(const char *file, const struct language *language)
{
	AUTO_FREE char *name = format_string("scripts/%s/%s", language->name, file);

	return (strchr(file, '/') || !access(file, F_OK) ? NULL : companion_path(name)) ?: copy_string(file);
}

struct error *script_locate(const char *text, const struct language **language, char **path)
{
	const char *colon = strchr(text, ':'), *dot = strrchr(path_base_name(text), '.');
	AUTO_FREE char *prefix = colon ? copy_string_part(text, (size_t)(colon - text)) : NULL;
	AUTO_CLOSE int descriptor = -1;

	*language = prefix ? language_named(prefix) : NULL;
	if (*language)
		text = colon + 1;
	else if (!dot || !(*language = language_named(dot + 1)))
		return error_usage(
			"cannot tell the language of '%s'; end its name in .py or .pl, or put python: or perl: before it",
			text);
	TRY(require_dynamic());
	*path = find_file(text, *language);
	return file_open_regular(*path, &descriptor);
}
