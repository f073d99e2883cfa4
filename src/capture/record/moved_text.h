/* Text that a running program has copied to anonymous memory at the same address, to have it on huge pages. */
#pragma once

#include "perfdata/side_band.h"

/*
 * `before` is the latest mapping of a file below `mapping`, which is executable and anonymous. If that file's
 * headers put its code there, this makes `mapping` one of the file, with the path of `before`.
 */
void moved_text_give_back(const struct mmap_record *before, struct mmap_record *mapping);
