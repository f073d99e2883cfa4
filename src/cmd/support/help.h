/* The text of --help, made from the command and option tables. */
#pragma once

#include "cmd/support/command.h"

/* Not so if it is hidden or refused, or an earlier group has its name. */
bool help_shows_option(const struct option_group *groups, const struct option *option);

void help_describe_command(struct buffer *out, const char *full_name, const struct command *command);
void help_list_commands(struct buffer *out);
