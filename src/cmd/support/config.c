#include "cmd/support/config.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input_stream.h"

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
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
	size_t length = strcspn(line, " \t=#;");
	const char *rest = skip_spaces(line + length);

	if (!*section || !length || (*rest && !strchr("=#;", *rest)))
		return false;
	VECTOR_PUSH(&config->keys, format_string("%s.%.*s", *section, (int)length, line));
	VECTOR_PUSH(&config->values, *rest == '=' ? read_value(skip_spaces(rest + 1)) : copy_string("true"));
	return true;
}

struct error *config_load_file(struct config *config, const char *path)
{
	AUTO_BUFFER text = { 0 };
	AUTO_FREE char *section = NULL;
	struct stat status;

	if (stat(path, &status) || S_ISCHR(status.st_mode))
		return NULL;
	/* It can name programs to run, and sudo may keep another user's HOME. */
	if (status.st_uid && status.st_uid != geteuid()) {
		notes_add(config->notes, "%s is ignored because it belongs to another user", path);
		return NULL;
	}
	/* Nothing that this user does can mend the system's file. */
	if (status.st_uid != geteuid() && access(path, R_OK)) {
		notes_add(config->notes, "%s is ignored because you may not read it", path);
		return NULL;
	}
	TRY(file_read_text(path, CONFIG_MOST_BYTES, &text));
	char *rest = (char *)buffer_string(&text);

	for (unsigned number = 1; rest; number++)
		if (!parse_line(config, strsep(&rest, "\n"), &section))
			notes_add(config->notes, "%s: line %u is ignored: expected [SECTION] or NAME = VALUE",
				  path, number);
	return NULL;
}

struct error *config_load(struct config *config, struct notes *notes)
{
	const char *only = getenv("PERF_CONFIG"), *home = getenv("HOME");

	*config = (struct config){ .notes = notes };
	if (only)
		return config_load_file(config, only);
	if (!getenv("PERF_CONFIG_NOSYSTEM"))
		TRY(config_load_file(config, CONFIG_SYSTEM_PATH));
	AUTO_FREE char *path = home ? format_string("%s/.perfconfig", home) : NULL;

	return path && !getenv("PERF_CONFIG_NOGLOBAL") ? config_load_file(config, path) : NULL;
}

static void add_setting(struct buffer *out, const char *name, const char *value)
{
	bool needs_quotes = strpbrk(value, "#; \r");

	buffer_printf(out, "\t%s = %s", name, needs_quotes ? "\"" : "");
	for (; *value; value++) {
		if (strchr("\"\\\n\t", *value))
			buffer_add_char(out, '\\');
		buffer_add_char(out, (char)(*value == '\n' ? 'n' : *value == '\t' ? 't' : *value));
	}
	buffer_add_string(out, needs_quotes ? "\"\n" : "\n");
}

/* The offsets of a line that a new setting replaces; or where it goes, if they are equal. */
struct setting_place {
	size_t start, end;
	bool has_section;
};

static struct setting_place find_place(const char *text, const char *section, const char *key)
{
	struct setting_place place = { strlen(text), strlen(text) };
	CLEANUP(config_deinit) struct config seen = { 0 };
	AUTO_FREE char *current = NULL;

	for (size_t start = 0, end; text[start]; start = end) {
		AUTO_FREE char *line = copy_string_part(text + start, strcspn(text + start, "\n"));
		size_t count = seen.keys.count;

		end = start + strlen(line) + 1;
		if (!parse_line(&seen, line, &current) || !current || strcasecmp(current, section) != 0)
			continue;
		if (seen.keys.count > count && !strcasecmp(seen.keys.items[count], key))
			place = (struct setting_place){ start, end, true };
		else if (place.start == place.end && *skip_spaces(line))
			place = (struct setting_place){ end, end, true };
	}
	return place;
}

void config_text_set(struct buffer *text, const char *key, const char *value)
{
	AUTO_FREE char *section = copy_string_part(key, strcspn(key, "."));

	if (text->size && text->data[text->size - 1] != '\n')
		buffer_add_char(text, '\n');
	AUTO_FREE char *old = buffer_take_string(text);
	struct setting_place place = find_place(old, section, key);

	buffer_add(text, old, place.start);
	if (!place.has_section)
		buffer_printf(text, "[%s]\n", section);
	add_setting(text, key + strlen(section) + 1, value);
	buffer_add_string(text, old + place.end);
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
