/* The system calls that an I/O chart shows. */
#pragma once

#include "analysis/timechart/lanes.h"

struct io_call {
	const char *name;
	enum shade shade;
	bool returns_bytes;
};

/* Ends with a NULL name. */
extern const struct io_call io_calls[];
