/* Things done with a file that is open already. */
#pragma once

#include "base/memory.h"

/* A path by which this process can open the file again, also if it is deleted. The caller frees it. */
MUST_USE char *descriptor_path(int descriptor);

/* Writes all of `input` and gives it the same time of modification. Returns errno, or 0. */
MUST_USE int descriptor_copy(int input, int output);

/* Opens a nameless copy with the same mode. */
MUST_USE struct error *descriptor_snapshot(int input, int *copy);
