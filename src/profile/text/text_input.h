/* Filling a ledger from text, which its first lines show to be `perf script` output or folded stacks. */
#pragma once

#include "base/notes.h"
#include "profile/ledger.h"
#include "profile/text/line_reader.h"

/* The ledger must have GRAIN_NAME. After an error it holds what could be read. */
MUST_USE struct error *ledger_read_text(struct ledger *ledger, struct line_reader *lines, struct notes *notes,
					bool *is_folded);
