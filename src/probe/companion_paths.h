/* libdw opens the files that debug data names, whatever they are, and would wait for ever on a FIFO. */
#pragma once

#include <elfutils/libdw.h>

#include "base/error.h"

/* Fails if libdw would look for a supplement or a split unit at something other than a regular file. */
MUST_USE struct error *companion_paths_check(Dwarf *dwarf, const char *holder_path);
