/*
 * The profiles that this process has opened. The readers of each format add theirs, and every output
 * is held against them, so that no command can forget to.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* A pipe counts as readable by its owner alone. */
void input_files_add(int descriptor);

bool input_files_contain(const struct stat *file);

/* The mode bits that a file of this group may have, if nobody is to read more in it than in the inputs. */
unsigned input_files_mode_limit(gid_t group);
