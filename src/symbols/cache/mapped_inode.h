/* The inode number that the kernel reports for a mapping of a file. */
#pragma once

#include "base/memory.h"

/* On overlayfs a file that was copied up keeps its old number in stat, and has another when it is mapped. */
bool is_on_overlay(int descriptor);

/* The number that /proc/PID/maps shows for the file, or 0 if that cannot be found out. */
uint64_t inode_when_mapped(int descriptor);
