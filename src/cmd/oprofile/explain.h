/* --explain and --version, which every command of OProfile's has. */
#pragma once

#include "cmd/support/subcommand.h"

#define OPTION_EXPLAIN(structure, field) \
	OPTION_FLAG(0, "explain", structure, field, "print the equivalent native command, and run nothing")
#define OPTION_VERSION \
	OPTION_ROW(CALLBACK, 'v', "version", 0, NULL, "print the version", .callback = print_version)

/* Ends the command, with success. */
option_callback print_version;

/* Prints "brisk WORDS", quoted for a shell. */
MUST_USE struct error *explain_command(struct invocation *invocation, const struct string_list *words);

/* Adds "--" and the invocation's arguments, if it has any. */
void words_add_workload(struct string_list *words, const struct invocation *invocation);

/* Adds an option with the items joined by commas, unless there are none. */
void words_add_list(struct string_list *words, const char *option, const struct string_list *items);

/* Adds a note for each of these long options, separated by spaces, that was given. */
void explain_omitted(struct invocation *invocation, const char *names);

/* The command line as typed, quoted for a shell. The caller frees it. */
MUST_USE char *typed_command_line(const struct invocation *invocation);
