/* Opening the very file that a process mapped, and no other that has its name by now. */
#pragma once

#include <sys/stat.h>

#include "perfdata/side_band.h"

struct found_file {
	int descriptor; /* or -1 */
	struct stat status;
};

/* `mapped_at` is the time of day in nanoseconds, or 0 for a mapping that was read from /proc. */
struct found_file mapped_file_find(const struct mmap_record *mapping, uint64_t mapped_at);

/*
 * Opens the debug file of a mapped ELF file, if the process has a root of its own and the debug file is
 * there. Otherwise returns -1.
 */
int mapped_file_open_debug_file(const struct mmap_record *mapping, int descriptor);
