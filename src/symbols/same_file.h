/* The evidence on whether a file is the one that a recording mapped. */
#pragma once

#include "symbols/binary.h"
#include "symbols/elf/image.h"

/* Whether nothing shows that it is another. */
bool can_be_recorded_file(const struct binary *binary, const struct elf_image *image);

/* Whether this file, which is at the recorded path, was there during the run already. */
bool has_stayed_at_path(const struct binary *binary, const struct elf_image *image);

/* perf reads ids from the paths when the run is over, so after a rebuild it records the new file's. */
bool has_id_of_successor(const struct binary *binary);

/* Whether it has the marks of a file that a package manager installed. Those are never written in place. */
bool file_is_packaged(const char *path, const struct stat *status);
