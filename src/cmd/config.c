#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "base/input_stream.h"
#include "cmd/support/command.h"

struct config_settings {
	bool lists, is_system, is_user;
};

#define SETTINGS struct config_settings
static const struct option options[] = {
	OPTION_FLAG('l', "list", SETTINGS, lists, "print every setting (the default without a name)"),
	OPTION_FLAG(0, "system", SETTINGS, is_system, "use only " CONFIG_SYSTEM_PATH),
	OPTION_FLAG(0, "user", SETTINGS, is_user, "use only ~/.perfconfig"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

static struct error *choose_file(const struct config_settings *settings, char **path)
{
	const char *only = settings->is_user ? NULL : getenv("PERF_CONFIG"), *home = getenv("HOME");

	if (!settings->is_system && !only && !home)
		return error_create("HOME is not set, so there is no ~/.perfconfig");
	*path = settings->is_system ? copy_string(CONFIG_SYSTEM_PATH) :
		only		    ? copy_string(only) :
				      format_string("%s/.perfconfig", home);
	return NULL;
}

static struct error *check_key(const char *key)
{
	const char *dot = strchr(key, '.');
	bool is_valid = dot && dot != key && dot[1];

	for (const char *next = key; *next; next++)
		is_valid &= isalnum((unsigned char)*next) || strchr("._-", *next);
	return is_valid ? NULL : error_usage("'%s' is not SECTION.NAME, such as report.children", key);
}

static struct error *change_file(const char *path, const char *key, const char *value)
{
	AUTO_BUFFER text = { 0 };
	AUTO_SINK file = { 0 };

	if (!access(path, F_OK) || errno != ENOENT)
		TRY(file_read_text(path, CONFIG_MOST_BYTES, &text));
	config_text_set(&text, key, value);
	TRY(sink_open(&file, path, 0666));
	TRY(sink_flush(&file, &text));
	return sink_finish(&file);
}

static void add_line(struct buffer *out, const struct config *config, const char *key)
{
	const char *value = config_string(config, key);

	if (value)
		buffer_printf(out, "%s=%s\n", key, value);
}

static void add_all(struct buffer *out, const struct config *config)
{
	for (size_t i = 0; i < config->keys.count; i++)
		if (config_string(config, config->keys.items[i]) == config->values.items[i])
			add_line(out, config, config->keys.items[i]);
}

static struct error *show_or_change(const struct config_settings *settings, const struct config *config,
				    const char *word, struct buffer *out)
{
	AUTO_FREE char *key = copy_string_part(word, strcspn(word, "="));
	const char *rest = word + strlen(key);
	AUTO_FREE char *path = NULL;

	TRY(check_key(key));
	if (!*rest) {
		add_line(out, config, key);
		return NULL;
	}
	if (!rest[1])
		return error_usage("'%s' lacks the value", word);
	TRY(choose_file(settings, &path));
	return change_file(path, key, rest + 1);
}

static struct error *run(void *context, struct invocation *invocation)
{
	const struct config_settings *settings = context;
	CLEANUP(config_deinit) struct config one_file = { .notes = invocation->notes };
	const struct config *config = invocation->config;
	AUTO_FREE char *path = NULL;
	AUTO_BUFFER text = { 0 };

	if (settings->is_system && settings->is_user)
		return error_usage("choose one of --system and --user");
	if (settings->lists && invocation->arguments.count)
		return error_usage("--list takes no names");
	if (settings->is_system || settings->is_user) {
		TRY(choose_file(settings, &path));
		TRY(config_load_file(&one_file, path));
		config = &one_file;
	}
	if (!invocation->arguments.count)
		add_all(&text, config);
	for (int i = 0; i < invocation->arguments.count; i++)
		TRY(show_or_change(settings, config, invocation->arguments.words[i], &text));
	return sink_flush(invocation_output(invocation), &text);
}

static const struct command config_command = {
	.name = "config",
	.summary = "print or change the settings in ~/.perfconfig",
	.usage = "[OPTIONS] [SECTION.NAME[=VALUE]...]",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct config_settings),
	.run = run,
};
REGISTER_COMMAND(config_command);
