/*
 * record --kcore. As in perf, the recording becomes a folder: the file `data`, and `kcore_dir` with the
 * kernel's `kallsyms` and `modules`, and its code in the ELF file `kcore`.
 */
#pragma once

#include "base/error.h"

/* Whether the copy can be made, so that nobody learns otherwise after the run. */
MUST_USE struct error *kernel_copy_check(void);

/* Turns a finished recording into such a folder. If that fails, the file is as it was. */
MUST_USE struct error *kernel_copy_add(const char *path);

/* Does for such a folder, at the path or at PATH.old, what a sink does for an earlier file. */
MUST_USE struct error *recording_folder_set_aside(const char *path);
