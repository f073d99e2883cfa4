/* Filling a ledger from folded stacks: lines such as "main;parse;read_[k] 12". */
#pragma once

#include "base/notes.h"
#include "profile/ledger.h"
#include "profile/text/line_reader.h"

/* Whether the line has the shape of a folded stack. */
bool folded_text_recognises(struct slice line);

/* A bad line is an error, but all the others are read first. `start` is the preview. */
MUST_USE struct error *folded_text_read(struct line_reader *lines, struct slice start,
					struct ledger_writer *writer, struct notes *notes);
