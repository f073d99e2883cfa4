/* perf's archive: a tar file, compressed with bzip2, that holds entries of the cache and their links. */
#pragma once

#include "base/notes.h"
#include "symbols/archive/manifest.h"

/* The file gets its name only once it is whole. */
MUST_USE struct error *bundle_write(const char *path, const struct manifest *manifest);

/*
 * Adds the files of an archive, ours or perf's, to the cache, and counts them. No path or link in
 * it is followed: each file is stored by its id. One that is not fit for the cache is an error,
 * after the others have been added.
 */
MUST_USE struct error *bundle_unpack(const char *path, const char *cache_folder, struct notes *notes,
				     size_t *count);
