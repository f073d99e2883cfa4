/* What commands that work on a whole profile share: reading it from whatever -i names. */
#pragma once

#include "analysis/cluster/reduction.h"
#include "cmd/support/reader.h"

/*
 * Reads a recording, a summary, `perf script` text or folded stacks, told apart by their first bytes,
 * and finishes the profile. After an error it holds what could be read: if it has entries, write the
 * results, then return the error.
 */
MUST_USE struct error *profile_input_load(struct profile *profile, struct reader_settings *settings,
					  struct invocation *invocation);

/* The same. If the input is a summary, it also fills the zeroed reduction, which then has sources. */
MUST_USE struct error *profile_input_load_with_ranks(struct profile *profile, struct reduction *reduction,
						     struct reader_settings *settings,
						     struct invocation *invocation);

/* The same from a recording that is already open, which it takes over. */
MUST_USE struct error *profile_input_adopt(struct profile *profile, struct recording *recording,
					   struct reader_settings *settings, struct invocation *invocation);

/* The path that will be read, or "-". Unlike other readers, these also take `COMMAND < FILE`. */
const char *profile_input_path(const struct reader_settings *settings);

/*
 * The event that --event-filter names. If `name` is NULL it is the first, or wall-time if there are
 * waits to add that from; a note names any others. It is NULL in a profile without samples.
 */
MUST_USE struct error *profile_input_choose_event(struct profile *profile, const char *name,
						  struct notes *notes, const struct profile_event **out);

#define OPTION_EVENT_FILTER(structure, field)                       \
	OPTION_STRING(0, "event-filter", structure, field, "EVENT", \
		      "use this event, not the first one sampled")
