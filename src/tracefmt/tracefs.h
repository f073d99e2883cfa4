/* The running kernel's tracepoints. Errors name the fix: what to mount, or which permission is missing. */
#pragma once

#include "base/text.h"

/* In the name of a system, starts a suffix that only keeps it apart from those of other processes. */
#define TRACEFS_TEMPORARY_MARK "__brisk_"

/*
 * Finds the mounted tracefs, or mounts it where it belongs if we may. $TRACEFS_PATH overrides the
 * search, as in perf. The caller frees the path. The functions below take it as `root`.
 */
MUST_USE struct error *tracefs_find(char **root);

/* Only looks, and mounts nothing. */
MUST_USE struct error *tracefs_check_mounted(void);

/* Explains errno `code` from an attempt to use `path`, which is inside tracefs. */
MUST_USE struct error *tracefs_error(const char *root, const char *path, int code);

/* Appends the file of that name, such as "printk_formats". */
MUST_USE struct error *tracefs_read(const char *root, const char *name, struct buffer *out);

/*
 * Adds "SYSTEM:NAME" for every tracepoint that matches the two shell patterns, in the kernel's order,
 * which is also perf's. No match is not an error.
 */
MUST_USE struct error *tracefs_list(const char *root, const char *system_pattern, const char *name_pattern,
				    struct string_list *out);

/* The same, but no match is an error that suggests near names. */
MUST_USE struct error *tracefs_match(const char *root, const char *system_pattern, const char *name_pattern,
				     struct string_list *out);

/* These take "SYSTEM:NAME". The id is the attribute's `config`. */
bool tracefs_has(const char *root, const char *tracepoint);
MUST_USE struct error *tracefs_read_id(const char *root, const char *tracepoint, uint64_t *id);
MUST_USE struct error *tracefs_read_format(const char *root, const char *tracepoint, struct buffer *out);
