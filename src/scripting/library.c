#include "scripting/library.h"

#include <unistd.h>

#include "base/folder.h"
#include "base/input_stream.h"

enum { LARGEST_SCRIPT = 16 << 20 };

static char *header_value(const char *text, const char *key)
{
	AUTO_FREE char *start = format_string("\n# %s: ", key);
	const char *value = strstr(text, start);

	value = value ? value + strlen(start) : "";
	return copy_string_part(value, strcspn(value, "\n"));
}

static void add_script(struct script_library *library, const char *folder, const char *file)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, file);
	AUTO_BUFFER contents = { 0 };

	buffer_add_char(&contents, '\n');
	if (error_discard(file_read_text(path, LARGEST_SCRIPT, &contents)))
		return;
	const char *text = buffer_string(&contents);
	AUTO_FREE char *description = header_value(text, "description"),
		       *options = header_value(text, "record");

	if (!*description)
		return;
	VECTOR_PUSH(library,
		    (struct listed_script){ copy_string_part(file, (size_t)(strrchr(file, '.') - file)),
					    TAKE(path), TAKE(description), header_value(text, "args") });
	string_list_split(&VECTOR_LAST(library).record_options, options, " ");
}

struct error *script_library_read(struct script_library *library)
{
	AUTO_FREE char *root = NULL;

	TRY(scripts_companion_folder(&root));
	for (const struct language *language = languages; language < languages + LANGUAGE_COUNT; language++) {
		AUTO_FREE char *folder = format_string("%s/scripts/%s", root, language->name);
		AUTO_FREE char *ending = format_string(".%s", language->extension);
		AUTO_STRING_LIST files = { 0 };

		folder_list(folder, &files);
		VECTOR_FOR_EACH (file, &files)
			if (text_ends_with(*file, ending))
				add_script(library, folder, *file);
	}
	return NULL;
}

/* Between "perf record" and the user's own arguments. The shell script is not run, since it would run perf. */
static void read_record_options(const char *path, struct string_list *options)
{
	static const char command[] = "perf record";
	AUTO_BUFFER contents = { 0 };

	if (error_discard(file_read_text(path, LARGEST_SCRIPT, &contents)))
		return;
	const char *start = strstr(buffer_string(&contents), command);

	if (!start)
		return;
	start += strlen(command);
	AUTO_FREE char *words = copy_string_part(start, strcspn(start, "$"));

	string_list_split(options, words, " \t\n\\\"'");
}

static void add_perfs_script(struct script_library *library, const char *folder, const char *name,
			     const char *extension)
{
	AUTO_FREE char *path = format_string("%s/%s.%s", folder, name, extension);
	AUTO_FREE char *reporter = format_string("%s/bin/%s-report", folder, name);
	AUTO_FREE char *recorder = format_string("%s/bin/%s-record", folder, name);
	AUTO_BUFFER contents = { 0 };

	if (access(path, R_OK) || error_discard(file_read_text(reporter, LARGEST_SCRIPT, &contents)))
		return;
	const char *text = buffer_string(&contents);

	VECTOR_PUSH(library,
		    (struct listed_script){ copy_string(name), TAKE(path), header_value(text, "description"),
					    header_value(text, "args") });
	read_record_options(recorder, &VECTOR_LAST(library).record_options);
}

static void add_perfs_scripts(struct script_library *library, const char *root,
			      const struct language *language)
{
	static const char ending[] = "-report";
	AUTO_FREE char *folder = format_string("%s/scripts/%s", root, language->name);
	AUTO_FREE char *shell_folder = format_string("%s/bin", folder);
	AUTO_STRING_LIST files = { 0 };

	folder_list(shell_folder, &files);
	VECTOR_FOR_EACH (file, &files) {
		if (!text_ends_with(*file, ending))
			continue;
		(*file)[strlen(*file) - strlen(ending)] = '\0';
		add_perfs_script(library, folder, *file, language->extension);
	}
}

void script_library_add_perfs(struct script_library *library)
{
	const char *const roots[] = { getenv("PERF_EXEC_PATH"), "/usr/lib/perf-core",
				      "/usr/libexec/perf-core" };

	for (size_t i = 0; i < COUNT_OF(roots); i++)
		for (size_t language = 0; roots[i] && language < LANGUAGE_COUNT; language++)
			add_perfs_scripts(library, roots[i], &languages[language]);
}

void script_library_deinit(struct script_library *library)
{
	VECTOR_FOR_EACH (script, library) {
		free(script->name);
		free(script->path);
		free(script->description);
		free(script->arguments);
		string_list_deinit(&script->record_options);
	}
	VECTOR_DEINIT(library);
}

struct error *script_library_find(const struct script_library *library, const char *name,
				  const struct listed_script **out)
{
	AUTO_STRING_LIST names = { 0 };

	VECTOR_FOR_EACH (script, library) {
		*out = script;
		if (text_equal(script->name, name) || text_equal(path_base_name(script->path), name))
			return NULL;
		string_list_add(&names, script->name);
	}
	return error_suggest(
		error_usage(
			"no script is named '%s' (`brisk script -l` lists them; -s runs a file, and -i reads one)",
			name),
		name, &names);
}

void script_library_describe(const struct script_library *library, struct buffer *out)
{
	buffer_add_string(out, "List of available trace scripts:\n");
	VECTOR_FOR_EACH (script, library) {
		AUTO_FREE char *usage = format_string("%s %s", script->name, script->arguments);

		buffer_printf(out, "  %-36s %s\n", usage, script->description);
	}
}

size_t listed_script_required_arguments(const struct listed_script *script)
{
	size_t count = 0;

	for (const char *next = script->arguments; (next = strchr(next, '<')); next++)
		count++;
	return count;
}
