/* Where in the source code a place in a binary is. Thread-safe and lazy, as in binary.h. */
#pragma once

#include "symbols/binary.h"

enum { SOURCE_MOST_FRAMES = 64 };

/* Strings live as long as the binary's store. */
struct source_frame {
	const char *function; /* as shown; NULL in the last frame, which the symbol names */
	const char *file; /* the full path, or NULL if it is not known */
	uint32_t line; /* or 0 */
};
