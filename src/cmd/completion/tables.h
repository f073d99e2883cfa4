/* The command and option tables as JSON, from which the manual pages are made. */
#pragma once

#include "cmd/support/command.h"

void command_tables_describe(struct buffer *out, const struct command *program);
