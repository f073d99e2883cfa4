/* The header sections that say how CPUs, caches and memory are arranged. */
#pragma once

#include "perfdata/write/writer.h"

void topology_features_write(struct writer *writer);

/* Which node has each physical address. Large machines have thousands of blocks, so this is written on demand. */
void topology_features_write_memory(struct writer *writer);

/* How many of "cpu", "core", "package" or "numa" (nodes) are online. 0 for any other word. */
size_t topology_count(const char *unit);
