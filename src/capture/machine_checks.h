/* What this user can measure on this machine, what stands in the way of the rest, and each fix. */
#pragma once

#include "base/buffer.h"

/* Appends a line for each check. Returns false if not even one's own programs can be recorded. */
bool machine_checks_print(struct buffer *out, const char *cache_folder);
