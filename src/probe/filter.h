/* Shell patterns joined by !, & and |, with parentheses: "!_* & (get* | set*)". */
#pragma once

#include "base/memory.h"

MUST_USE struct error *name_filter_check(const char *filter);

/* The filter must have passed the check. A pattern may match either name; `alias` may be NULL. */
bool name_filter_accepts(const char *filter, const char *name, const char *alias);
