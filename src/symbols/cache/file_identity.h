/*
 * How a recording names the exact file that was mapped.
 *
 * A file's id is its GNU build-id, or the XXH128 digest of its contents if it has none. An id
 * reaches the reader in one of three ways, of which the first that is there counts:
 *
 *  1. in the MMAP2 record;
 *  2. in a row of the build-id table named by file_identity_row_name, for one inode at one path;
 *  3. in a row named by the plain path, as perf writes them.
 *
 * The digest of an ELF file belongs in the second kind of row only: perf passes over those rows, but
 * would refuse a file that lacks the build-id which it expects.
 */
#pragma once

#include "base/build_id.h"

/* `is_digest`, which may be NULL, says that the file has no build-id. Any regular file will do. */
MUST_USE struct error *file_identify(int descriptor, const char *name, struct build_id *id, bool *is_digest);

/* Whether the file at the path can be read and has the id. */
bool file_has_id(const char *path, const struct build_id *id);

/* "PATH (inode MAJOR:MINOR INODE GENERATION)", with the numbers of the MMAP2 record. */
MUST_USE char *file_identity_row_name(const char *path, uint32_t major, uint32_t minor, uint64_t inode,
				      uint64_t generation);

/* The path in a row's name of either kind. The caller frees it. */
MUST_USE char *file_identity_row_path(const char *row_name);

/* The digest of a text, as an id. */
struct build_id file_identity_of_text(const char *text);
