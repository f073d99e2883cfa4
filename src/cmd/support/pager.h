#pragma once

#include "cmd/support/config.h"

/* Sends standard output through the user's pager. Returns its pid, or 0 if there is none. */
int pager_start(const struct config *config);

/* Closes standard output and waits until the user leaves the pager. */
void pager_finish(int pid);
