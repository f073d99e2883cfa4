/* Filling a profile from the text that `perf script` prints. */
#pragma once

#include "analysis/profile/line_reader.h"
#include "analysis/profile/profile.h"
#include "base/notes.h"

/* Whether the line can hardly be from any other kind of text. */
bool script_text_recognises(struct slice line);

/* Lines that belong to no sample, such as perf's warnings, are left out with a note. */
MUST_USE struct error *script_text_read(struct line_reader *lines, struct profile *profile,
					struct notes *notes);
