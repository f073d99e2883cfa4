/* Takes the options that precede the command, and runs the command. */

#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "base/leftovers.h"
#include "cmd/program.h"
#include "cmd/support/question.h"
#include "scripting/languages.h"

static const struct {
	const char *name, *advice;
} lacking_commands[] = {
	{ "daemon", "run 'brisk record --switch-output' as a service" },
	{ "iostat", "count the uncore_iio events with 'brisk stat -e'" },
	{ "test", "'brisk doctor' checks this machine" },
};

static struct error *unknown_command(const char *name)
{
	AUTO_STRING_LIST names = { 0 };

	for (size_t i = 0; i < COUNT_OF(lacking_commands); i++)
		if (text_equal(name, lacking_commands[i].name))
			return error_create("'%s' is a command of perf that brisk does not have; %s", name,
					    lacking_commands[i].advice);
	commands_collect_names(&names);
	/* Scripts look for perf's words, to learn whether a command exists. */
	return error_suggest(error_create("'%s' is not a %s", name,
					  stands_in_for_perf() ? "perf-command" : "brisk command"),
			     name, &names);
}

static struct error *print_companion_folder(struct invocation *invocation)
{
	AUTO_FREE char *folder = NULL;
	AUTO_BUFFER line = { 0 };

	TRY(scripts_companion_folder(&folder));
	buffer_printf(&line, "%s\n", folder);
	return sink_flush(invocation_output(invocation), &line);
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

static struct error *run_with_word(struct invocation *invocation, const char *name, const char *word)
{
	AUTO_FREE char *copy = copy_string(word);

	return run_named(invocation, name, (struct arguments){ (char *[]){ copy, NULL }, 1 });
}

static void apply_settings(struct invocation *invocation, const struct main_settings *settings)
{
	invocation->pager_allowed = settings->pager;
	invocation->cache_folder = settings->cache_folder;
	/* Events that name an SDT look into the cache while a command's options are still being parsed. */
	if (settings->cache_folder)
		setenv("PERF_BUILDID_DIR", settings->cache_folder, true);
	if (settings->debugfs) {
		AUTO_FREE char *tracefs = format_string("%s/tracing", settings->debugfs);

		setenv("TRACEFS_PATH", tracefs, true);
	}
}

static const struct command *command_behind_link(const char *name)
{
	size_t count;
	const struct command *const *commands = commands_all(&count);

	for (size_t i = 0; i < count; i++)
		if ((commands[i]->answers_to_link && text_equal(name, commands[i]->name)) ||
		    (commands[i]->link_name && text_equal(name, commands[i]->link_name)))
			return commands[i];
	return NULL;
}

static struct error *dispatch(struct invocation *invocation, const char *program, struct arguments arguments)
{
	struct main_settings settings = { .pager = true, .cache_folder = invocation->cache_folder };
	const struct command *linked = command_behind_link(path_base_name(program));

	if (linked)
		return run_named(invocation, linked->name, arguments);
	TRY(options_parse(brisk_program.groups, OPTIONS_FIRST, &settings, &arguments, &invocation->given));
	apply_settings(invocation, &settings);
	if (invocation->given.question)
		return question_answer_for_program(invocation, &brisk_program);
	if (settings.shows_companions)
		return print_companion_folder(invocation);
	if (settings.version)
		return settings.version > 1 ? run_with_word(invocation, "version", "--build-options") :
					      run_named(invocation, "version", arguments);
	if (arguments.count && !text_equal(arguments.words[0], "help"))
		return run_named(invocation, arguments.words[0],
				 (struct arguments){ arguments.words + 1, arguments.count - 1 });
	if (arguments.count > 1)
		return run_with_word(invocation, arguments.words[1], "--help");
	invocation->given.question = QUESTION_HELP;
	return question_answer_for_program(invocation, &brisk_program);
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

	leftovers_remove(); // NOLINT(bugprone-signal-handler): it is made for handlers
	_exit(write(STDERR_FILENO, message, sizeof(message) - 1) < 0 ? 2 : 1);
}

/*
 * Blocks of a huge page or more get mappings of their own, since aligning them inside the heap wastes as much again.
 * Smaller ones stay when they are freed, or the kernel would have to clear their pages anew.
 */
static void tune_allocator(void)
{
	mallopt(M_MMAP_THRESHOLD, 2000000);
	mallopt(M_TRIM_THRESHOLD, 16 << 20);
	mallopt(M_TOP_PAD, 1 << 20);
}

int main(int argc, char **argv)
{
	struct notes notes;
	struct config config;

	if (argc < 1)
		return 1;
	tune_allocator();
	leftovers_watch();
	signal(SIGPIPE, let_the_write_fail);
	signal(SIGXFSZ, let_the_write_fail);
	signal(SIGBUS, explain_vanished_page);
	notes_init(&notes);
	struct error *error = config_load(&config, &notes);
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
	error = error ?: dispatch(&invocation, argv[0], (struct arguments){ words, argc - 1 });
	int status = invocation_finish(&invocation, error);

	config_deinit(&config);
	notes_deinit(&notes);
	return status;
}
