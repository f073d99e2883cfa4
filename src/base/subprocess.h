/* Running another program, found on PATH and never through a shell. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum { SUBPROCESS_INHERIT = -1, SUBPROCESS_DISCARD = -2 };

/* Each is a descriptor or one of the two values above. */
struct subprocess_streams {
	int input, output, errors;
};

/* `arguments` ends with NULL. The child gets default signal handling. */
MUST_USE struct error *subprocess_start(const char *const *arguments, struct subprocess_streams streams,
					pid_t *pid);

/* Returns the exit status, or 128 plus the signal's number. */
int subprocess_wait(pid_t pid);

/* Runs a program to its end and appends its standard output. A non-zero status is an error. */
MUST_USE struct error *subprocess_capture(const char *const *arguments, int input, struct buffer *out);

/*
 * Finds a plug-in, script or other file that comes with brisk, in ../lib/brisk from the running
 * program or beside it. Returns NULL if it is in neither. The caller frees the path.
 */
MUST_USE char *companion_path(const char *name);
