/* Filling a ledger from the text that `perf script` prints. */
#pragma once

#include "base/notes.h"
#include "profile/ledger.h"
#include "profile/text/line_reader.h"

/* Whether the line can hardly be from any other kind of text. */
bool script_text_recognises(struct slice line);

/* Lines that belong to no sample, such as perf's warnings, are left out with a note. `start` is the preview. */
MUST_USE struct error *script_text_read(struct line_reader *lines, struct slice start,
					struct ledger_writer *writer, struct notes *notes);
