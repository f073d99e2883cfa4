/*
 * A library that was mapped from inside a zip file, as Android's loader and some launchers do. It is named
 * "ARCHIVE!/MEMBER", and its offsets are its own.
 */
#pragma once

#include "base/buffer.h"
#include "perfdata/side_band.h"

#define ZIP_MEMBER_MARK "!/"

/* Whether the mapping is of code in a file that is named like a zip. */
bool zip_may_hold_mapping(const struct mmap_record *mapping);

/* Given the open archive, changes the path and the offset to the member's. The caller frees the result, or has NULL. */
MUST_USE char *zip_enter_member(int archive, struct mmap_record *mapping);

/* The archive's part of a member's name, or NULL for any other path. The caller frees it. */
MUST_USE char *zip_archive_path(const char *path);

/* Reads the member that `path` names from its open archive. */
MUST_USE struct error *zip_read_member(int archive, const char *path, struct buffer *out);
