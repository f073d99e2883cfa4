/* libarchive, loaded on demand: with the libraries that it needs it would slow every start of brisk. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/linkage.h"

#define ARCHIVE_LIBRARY "libarchive.so.13"

/* clang-format off */
#define ARCHIVE_FUNCTIONS(X) \
	X(error_string) X(entry_new) X(entry_free) X(entry_filetype) X(entry_pathname) X(entry_size) \
	X(entry_perm) X(entry_set_mode) X(entry_set_mtime) X(entry_set_pathname) X(entry_set_size) X(entry_set_symlink) \
	X(read_new) X(read_free) X(read_data) X(read_next_header) X(read_open_fd) \
	X(read_support_filter_bzip2) X(read_support_filter_gzip) X(read_support_filter_xz) \
	X(read_support_filter_zstd) X(read_support_format_tar) X(write_new) X(write_free) \
	X(write_add_filter_bzip2) X(write_close) X(write_data) X(write_header) X(write_open_fd) \
	X(write_set_format_gnutar) X(write_set_bytes_in_last_block) \
	X(read_support_format_zip_seekable) X(filter_bytes) X(format_name)
/* clang-format on */

/* Each function under its name without "archive_". */
struct archive_library {
	struct shared_library *handle;
#define DECLARE(name) __typeof__(archive_##name) *name;
	ARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* The library must be zeroed, and be closed also if this fails. */
MUST_USE struct error *archive_library_open(struct archive_library *library);
void archive_library_close(struct archive_library *library);
