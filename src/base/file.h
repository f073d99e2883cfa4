/* Reading files whose paths may come from a recording. */
#pragma once

#include "base/buffer.h"

/* Opens a regular file for reading. A FIFO, device or folder is an error and is never opened. */
MUST_USE struct error *file_open_regular(const char *path, int *descriptor);

/* Appends a whole regular file, also one in /proc or /sys, of at most `limit` bytes. */
MUST_USE struct error *file_read(const char *path, size_t limit, struct buffer *out);

/* The first line of a small file such as a sysfs attribute, or NULL. The caller frees it. */
MUST_USE PRINTF_LIKE(1) char *file_read_line(const char *path_format, ...);

/* Whether both paths lead to one regular file. */
bool file_is_same(const char *path, const char *other);

struct mapped_file {
	const uint8_t *data; /* NULL if the file is empty */
	size_t size;
};

MUST_USE struct error *mapped_file_open(struct mapped_file *file, const char *path);
MUST_USE struct error *mapped_file_from_descriptor(struct mapped_file *file, int descriptor,
						   const char *name);
void mapped_file_close(struct mapped_file *file);

/* Writes everything, across short writes and signals. Returns errno, or 0. */
MUST_USE int descriptor_write_all(int descriptor, const void *bytes, size_t size);

/* Creates a folder and its parents. */
MUST_USE struct error *folder_create(const char *path, unsigned mode);

/* Creates a private folder in $TMPDIR. The caller frees the path, also on error. */
MUST_USE struct error *folder_create_temporary(char **path);

/* Opens a nameless file in $TMPDIR. */
MUST_USE struct error *file_open_temporary(int *descriptor);

/* Closes the descriptor unless it is negative, and sets it to -1. */
void descriptor_close(int *descriptor);
#define AUTO_CLOSE CLEANUP(descriptor_close)
