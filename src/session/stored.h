/* Private to the session: what summaries and texts can and cannot answer. */
#pragma once

#include "session/reader.h"

/* Once such an input is loaded: refuses what needs more than it has, and notes what it lacks. */
MUST_USE struct error *stored_input_accept(struct reader *reader, const struct reader_settings *settings,
					   const struct ledger_options *naming);
