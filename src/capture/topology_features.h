/* The header sections that say how CPUs, caches and memory are arranged. */
#pragma once

#include "perfdata/write/writer.h"

void topology_features_write(struct writer *writer);
