/* Where `operf` keeps its recordings: FOLDER/samples/SESSION/perf.data. docs/oprofile.md has the layout. */
#pragma once

#include "base/error.h"

#define SESSION_FOLDER "oprofile_data"
#define SESSION_CURRENT "current"
#define SESSION_RECORDING "perf.data"

/*
 * Finds the recording of a session's own folder, or the current one of a session folder or of an
 * archive. `path`, which the caller frees, is NULL if there is none. OProfile's samples are an error.
 */
MUST_USE struct error *session_folder_find(const char *folder, char **path);

/* An error if the file is one of OProfile's own sample files. */
MUST_USE struct error *refuse_oprofile_file(const char *path);
