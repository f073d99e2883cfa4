/* A command is a table in its own file. REGISTER_COMMAND is all that adds it to brisk. */
#pragma once

#include "base/notes.h"
#include "base/sink.h"
#include "cmd/support/config.h"
#include "cmd/support/options.h"
#include "cmd/support/progress.h"

/* One run of brisk. */
struct invocation {
	struct arguments arguments; /* what the options left */
	struct given_options given; /* for refusing those that do not apply to an input or a mode */
	char *const *command_line; /* as typed, ending with NULL */
	const struct config *config;
	const char *cache_folder; /* --buildid-dir or buildid.dir, or NULL for ~/.debug */
	struct notes *notes; /* printed to standard error at the end */
	int exit_status; /* used if the command returns no error */

	/* Private to src/cmd/support. */
	struct buffer name; /* "brisk sched latency" */
	bool pager_allowed;
	struct sink output;
	int pager_pid;
	struct progress progress;
};

struct subcommand;

struct command {
	const char *name;
	const char *summary; /* one line, lower case, no full stop */
	const char *usage; /* what follows the name; one line for each form */
	const char *description; /* more for --help, or NULL */
	const struct option_group *groups;
	const struct subcommand *subcommands; /* for listing them, or NULL; `run` chooses one */
	enum option_order order;
	bool takes_arguments; /* otherwise a word that is no option is an error */
	bool answers_to_link; /* a link to brisk with this name runs this command */
	const char *link_name; /* so does a link with this other name, or NULL; it is not installed */

	size_t settings_size; /* settings start zeroed */
	void (*set_defaults)(void *settings, const struct config *config); /* optional */
	struct error *(*run)(void *settings, struct invocation *invocation);
	void (*deinit)(void *settings); /* optional: frees what callbacks allocated */
};

#define REGISTER_COMMAND(table)                               \
	static const struct command *const registered_##table \
		__attribute__((used, section("brisk_commands"))) = &table

/* Parses the words as the command's options and runs it. Also for subcommands and shorthands. */
MUST_USE struct error *command_run(const struct command *command, struct invocation *invocation,
				   struct arguments arguments);

/* The same, for a subcommand whose options add to settings that its parent has begun to fill. */
MUST_USE struct error *command_run_with(const struct command *command, void *settings,
					struct invocation *invocation, struct arguments arguments);

/* All registered commands, in no order. */
const struct command *const *commands_all(size_t *count);

/* Adds their names, and sorts the list. */
void commands_collect_names(struct string_list *names);

/* Returns NULL if there is none of that name. */
const struct command *command_find(const char *name);

/* Whether we were started through a link named perf, and so perhaps by a tool that expects perf's words. */
bool stands_in_for_perf(void);

/* Standard output; on a terminal, through the pager, which starts at the first call. */
struct sink *invocation_output(struct invocation *invocation);

/* An error "--OPTION REASON" if an option of the table was given. */
MUST_USE PRINTF_LIKE(3) struct error *invocation_refuse_options(const struct invocation *invocation,
								const struct option *table,
								const char *reason_format, ...);

/* Prints "brisk: MESSAGE" to standard error now, with control characters escaped. */
PRINTF_LIKE(1) void print_message(const char *format, ...);

/* Prints the notes gathered so far. */
void invocation_print_notes(struct invocation *invocation);

/* Waits for the pager, prints the notes and the error, and returns the exit status. */
int invocation_finish(struct invocation *invocation, struct error *error);
