/* Filling a profile from text, which its first lines show to be `perf script` output or folded stacks. */
#pragma once

#include "analysis/profile/line_reader.h"
#include "analysis/profile/profile.h"
#include "base/notes.h"

/* After an error the profile holds what could be read. Call profile_finish afterwards. */
MUST_USE struct error *profile_read_text(struct profile *profile, struct line_reader *lines,
					 struct notes *notes);
