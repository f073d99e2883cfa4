/* Answers --help, --list-opts, --list-refused and --list-cmds: the invocation's `given.question`. */
#pragma once

#include "cmd/support/command.h"

MUST_USE struct error *question_answer(struct invocation *invocation, const struct command *command);

/* For the options that precede a command. The program's subcommands are the registered commands. */
MUST_USE struct error *question_answer_for_program(struct invocation *invocation,
						   const struct command *program);
