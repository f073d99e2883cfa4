#pragma once

#include "perfdata/side_band.h"

/*
 * A 32-bit process has another vDSO than ours, which only its memory holds. Reads that, and copies it to the
 * cache unless `cache_folder` is NULL. The id has size 0 if the process has gone or may not be read.
 */
struct build_id other_vdso_keep(const struct mmap_record *mapping, const char *cache_folder);
