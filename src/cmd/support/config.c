#include "cmd/support/config.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { LARGEST_CONFIG = 1 << 20 };

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r");
}

/* Reads up to a comment, without the quotes and the spaces at its end. */
static char *read_value(const char *text)
{
	struct buffer value = { 0 };
	size_t kept = 0;

	for (bool quoted = false; *text && (quoted || !strchr("#;", *text)); text++) {
		if (*text == '"') {
			quoted = !quoted;
			continue;
		}
		if (*text == '\\' && text[1]) {
			text++;
			buffer_add_char(&value, (char)(*text == 't' ? '\t' : *text == 'n' ? '\n' : *text));
		} else {
			buffer_add_char(&value, *text);
		}
		if (quoted || !isspace((unsigned char)*text))
			kept = value.size;
	}
	value.size = kept;
	return buffer_take_string(&value);
}

static bool parse_line(struct config *config, const char *line, char **section)
{
	line = skip_spaces(line);
	if (!*line || strchr("#;", *line))
		return true;
	if (*line == '[') {
		free(*section);
		*section = copy_string_part(line + 1, strcspn(line + 1, "]"));
		return strchr(line, ']');
	}
	size_t length = strcspn(line, " \t\r=#;");
	const char *rest = skip_spaces(line + length);

	if (!*section || !length || (*rest && !strchr("=#;", *rest)))
		return false;
	VECTOR_PUSH(&config->keys, format_string("%s.%.*s", *section, (int)length, line));
	VECTOR_PUSH(&config->values, *rest == '=' ? read_value(skip_spaces(rest + 1)) : copy_string("true"));
	return true;
}

static void load_file(struct config *config, const char *path)
{
	AUTO_BUFFER text = { 0 };
	AUTO_FREE char *section = NULL;
	struct stat status;

	if (stat(path, &status) || S_ISCHR(status.st_mode))
		return;
	/* It can name programs to run, and sudo may keep another user's HOME. */
	if (status.st_uid && status.st_uid != geteuid()) {
		notes_add(config->notes, "%s is ignored because it belongs to another user", path);
		return;
	}
	notes_add_error(config->notes, file_read(path, LARGEST_CONFIG, &text));
	char *rest = (char *)buffer_string(&text);

	if (text_starts_with(rest, "\xef\xbb\xbf"))
		rest += 3;
	for (unsigned number = 1; rest; number++)
		if (!parse_line(config, strsep(&rest, "\n"), &section))
			notes_add(config->notes, "%s: line %u is ignored: expected [SECTION] or NAME = VALUE",
				  path, number);
}

void config_load(struct config *config, struct notes *notes)
{
	const char *only = getenv("PERF_CONFIG"), *home = getenv("HOME");

	*config = (struct config){ .notes = notes };
	if (only) {
		load_file(config, only);
		return;
	}
	if (!getenv("PERF_CONFIG_NOSYSTEM"))
		load_file(config, "/etc/perfconfig");
	if (home && !getenv("PERF_CONFIG_NOGLOBAL")) {
		AUTO_FREE char *path = format_string("%s/.perfconfig", home);

		load_file(config, path);
	}
}

void config_deinit(struct config *config)
{
	string_list_deinit(&config->keys);
	string_list_deinit(&config->values);
}

const char *config_string(const struct config *config, const char *key)
{
	for (size_t i = config->keys.count; i--;)
		if (!strcasecmp(config->keys.items[i], key))
			return config->values.items[i];
	return NULL;
}

bool config_flag(const struct config *config, const char *key, bool fallback)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
	const char *value = config_string(config, key);

	if (!value)
		return fallback;
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (!strcasecmp(value, words[i]))
			return i % 2;
	notes_add(config->notes, "the setting %s = %s is ignored: write true or false", key, value);
	return fallback;
}
