/* Takes the options that precede the command, and runs the command. */

#include <signal.h>
#include <unistd.h>

#include "cmd/support/help.h"

struct main_settings {
	bool pager, version, list_commands;
	const char *cache_folder;
};

#define SETTINGS struct main_settings
static const struct option options[] = {
	OPTION_FLAG('v', "version", SETTINGS, version, "print the version"),
	OPTION_FLAG('p', "paginate", SETTINGS, pager, "use a pager on a terminal (the default)"),
	OPTION_FLAG(0, "pager", SETTINGS, pager, "with --no-pager, never use one"),
	OPTION_STRING(0, "buildid-dir", SETTINGS, cache_folder, "DIR",
		      "keep copies of binaries here, not in ~/.debug"),
	OPTION_FLAG(0, "list-cmds", SETTINGS, list_commands, "print the names of the commands"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

static const struct command brisk = {
	.name = "brisk",
	.summary = "a fast Linux profiler that reads and writes perf.data",
	.usage = "[OPTIONS] COMMAND [ARGUMENTS]",
	.groups = groups,
};

static void collect_command_names(struct string_list *names)
{
	size_t count;
	const struct command *const *commands = commands_all(&count);

	for (size_t i = 0; i < count; i++)
		string_list_add(names, commands[i]->name);
	string_list_sort(names);
}

static struct error *unknown_command(const char *name)
{
	AUTO_STRING_LIST names = { 0 };

	collect_command_names(&names);
	return error_suggest(error_create("'%s' is not a brisk command", name), name, &names);
}

static struct error *print_about(struct invocation *invocation, const struct main_settings *settings)
{
	AUTO_BUFFER text = { 0 };
	AUTO_STRING_LIST names = { 0 };

	if (settings->list_commands) {
		collect_command_names(&names);
		string_list_join(&names, " ", &text);
		buffer_add_char(&text, '\n');
	} else {
		help_describe_command(&text, "brisk", &brisk);
		help_list_commands(&text);
	}
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *run_named(struct invocation *invocation, const char *name, struct arguments rest)
{
	const struct command *command = command_find(name);
	AUTO_FREE char *pager_key = format_string("pager.%s", name);

	if (!command)
		return unknown_command(name);
	invocation->pager_allowed &= config_flag(invocation->config, pager_key, true);
	return command_run(command, invocation, rest);
}

static struct error *dispatch(struct invocation *invocation, const char *program, struct arguments arguments)
{
	struct main_settings settings = { .pager = true, .cache_folder = invocation->cache_folder };
	const struct command *linked = command_find(path_base_name(program));

	if (linked && linked->answers_to_link)
		return run_named(invocation, linked->name, arguments);
	TRY(options_parse(groups, OPTIONS_FIRST, &settings, &arguments, &invocation->given));
	bool wants_help = invocation->given.wants_help;

	invocation->pager_allowed = settings.pager;
	invocation->cache_folder = settings.cache_folder;
	/* Events that name an SDT look into the cache while a command's options are still being parsed. */
	if (settings.cache_folder)
		setenv("PERF_BUILDID_DIR", settings.cache_folder, true);
	const char *name = wants_help || !arguments.count ? "help" : arguments.words[0];

	if (settings.version)
		return run_named(invocation, "version", arguments);
	if (text_equal(name, "help") && !wants_help && arguments.count > 1)
		return run_named(invocation, arguments.words[1],
				 (struct arguments){ (char *[]){ (char[]){ "--help" }, NULL }, 1 });
	if (text_equal(name, "help") || settings.list_commands)
		return print_about(invocation, &settings);
	return run_named(invocation, name, (struct arguments){ arguments.words + 1, arguments.count - 1 });
}

/* A handler, unlike SIG_IGN, is not inherited by the programs that we start. */
static void let_the_write_fail(UNUSED int signal_number)
{
}

static void explain_vanished_page(UNUSED int signal_number)
{
	static const char message[] =
		"brisk: an input file shrank or became unreadable while it was being read; "
		"wait until its writer has finished, and try again\n";

	_exit(write(STDERR_FILENO, message, sizeof(message) - 1) < 0 ? 2 : 1);
}

int main(int argc, char **argv)
{
	struct notes notes;
	struct config config;

	if (argc < 1)
		return 1;
	signal(SIGPIPE, let_the_write_fail);
	signal(SIGXFSZ, let_the_write_fail);
	signal(SIGBUS, explain_vanished_page);
	notes_init(&notes);
	config_load(&config, &notes);
	/* Parsing rearranges the words, and recordings store them as typed. */
	AUTO_FREE char **words = copy_bytes(argv + 1, (size_t)argc * sizeof(*argv));
	struct invocation invocation = {
		.command_line = argv,
		.config = &config,
		.cache_folder = config_string(&config, "buildid.dir"),
		.notes = &notes,
		.pager_allowed = true,
	};

	buffer_add_string(&invocation.name, "brisk");
	int status = invocation_finish(&invocation,
				       dispatch(&invocation, argv[0], (struct arguments){ words, argc - 1 }));

	config_deinit(&config);
	notes_deinit(&notes);
	return status;
}
