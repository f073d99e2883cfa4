/* `sched stats`. */
#pragma once

#include "cmd/support/command.h"

extern const struct command sched_stats_command;
