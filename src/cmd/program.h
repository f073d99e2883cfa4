/* brisk itself as a command: the options that precede the name of a real one. */
#pragma once

#include "cmd/support/command.h"

struct main_settings {
	bool pager, shows_companions;
	int version;
	const char *cache_folder, *debugfs;
};

/* It has no `run`. */
extern const struct command brisk_program;
