/* What may come next on a command line, worked out from the command and option tables. */
#pragma once

#include "cmd/support/command.h"

/*
 * `words` follow the program's name, and the last is the one being typed. The first line says what the
 * shell should offer if no other follows: files, folders, commands or nothing. Each further line is
 * a whole word, a tab and a description.
 */
void candidates_describe(struct buffer *out, const struct command *program, struct arguments words);
