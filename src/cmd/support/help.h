/* The text of --help, made from the command and option tables. */
#pragma once

#include "cmd/support/command.h"

void help_describe_command(struct buffer *out, const char *full_name, const struct command *command);
void help_list_commands(struct buffer *out);
