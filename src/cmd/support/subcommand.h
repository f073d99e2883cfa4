/* Commands such as `sched latency`, and handing a command line over to another command. */
#pragma once

#include "cmd/support/reader.h"

/* Has either a command, whose options add to its parent's settings, or a function that gets all words. */
struct subcommand {
	const char *name; /* NULL ends a table */
	const struct command *command;
	struct error *(*run)(void *settings, struct invocation *invocation);
	const struct subcommand *inner; /* among which that function chooses, for listing them; or NULL */
};

/* The command whose options it takes: its own, or the one of its name, to which its function hands over. Or NULL. */
const struct command *subcommand_options_owner(const struct subcommand *subcommand);

/* As in perf, the first three letters of a name or more stand for it. Returns NULL if none matches. */
const struct subcommand *subcommand_find(const struct subcommand *table, const char *word);

/* Runs the one that the invocation's first argument names. */
MUST_USE struct error *subcommand_run(const struct subcommand *table, void *settings,
				      struct invocation *invocation);

/* Runs a registered command with `first`, followed by the invocation's arguments. */
MUST_USE struct error *command_hand_over(const char *name, const struct string_list *first,
					 struct invocation *invocation);

/* Serves -D, with the same input: `report` has the dump. */
MUST_USE struct error *dump_records(const struct reader_settings *settings, struct invocation *invocation);

/* Adds an option and its value, unless that is NULL. */
void words_add_option(struct string_list *words, const char *option, const char *value);

/* Adds what `input_options` have put into the settings. */
void words_add_input_options(struct string_list *words, const struct reader_settings *settings);

struct wanted_tracepoint {
	const char *name; /* NULL ends a table */
	const char *stand_in; /* for kernels that lack it, or NULL */
	/* The kernel option that provides it; NULL if we can do without it. */
	const char *required_option;
};

/* Adds "-e NAME" for each that the running kernel has. */
MUST_USE struct error *words_add_tracepoints(struct string_list *words,
					     const struct wanted_tracepoint *table);
