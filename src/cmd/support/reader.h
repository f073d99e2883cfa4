/* What every command that reads a recording shares: its options, and opening it for the session. */
#pragma once

#include "cmd/support/command.h"
#include "session/reader.h"

/* Each takes a struct reader_settings. */
extern const struct option input_options[]; /* -i, -f, --jobs */
extern const struct option symbol_lookup_options[]; /* --symfs, -k, --kallsyms, --demangle */
extern const struct option stack_walk_options[]; /* --max-stack, --inline */
extern const struct option filter_options[]; /* -c, -C, -S, -p, --dsos, --pid, --tid, --time */
extern const struct option gate_options[]; /* --switch-on, --switch-off */

/* The callbacks of the filters, for commands that give them other letters. */
MUST_USE struct error *reader_parse_names(void *field, const char *value); /* a struct string_list */
MUST_USE struct error *reader_parse_numbers(void *field, const char *value); /* a struct number_ranges */

#define READER_GROUP(title, options, structure, field)                                 \
	{                                                                              \
		title, options, OPTION_FIELD(structure, field, struct reader_settings) \
	}
#define READER_GROUPS(structure, field)                                           \
	READER_GROUP("Input", input_options, structure, field),                   \
		READER_GROUP("Filters", filter_options, structure, field),        \
		READER_GROUP("Symbols", symbol_lookup_options, structure, field), \
		READER_GROUP("Stacks", stack_walk_options, structure, field)

#define GATE_OPTIONS(structure, field)                                            \
	OPTION_STRING(0, "switch-on", structure, field.opener, "EVENT",           \
		      "take samples only after one of this event"),               \
		OPTION_STRING(0, "switch-off", structure, field.closer, "EVENT",  \
			      "stop taking them after one of this event"),        \
		OPTION_FLAG(0, "show-on-off-events", structure, field.shows_both, \
			    "take those two events' samples too")

#define OPTION_VERBOSE(structure, field)                         \
	OPTION_FLAG('v', "verbose", structure, field.is_verbose, \
		    "say what was read, and from which files the names came")

#define OPTION_EVENT_FILTER(structure, field)                       \
	OPTION_STRING(0, "event-filter", structure, field, "EVENT", \
		      "use this event, not the one that was named first")

/* Opens a recording, with the command's notes, and a progress bar if reading takes long. */
MUST_USE struct error *reader_open(struct reader *reader, struct reader_settings *settings,
				   struct invocation *invocation);

/* The same for a recording that is already open, which the reader takes over. */
MUST_USE struct error *reader_adopt(struct reader *reader, struct recording *recording,
				    struct reader_settings *settings, struct invocation *invocation);

/* The same for any input that has a profile: see reader_open_any. */
MUST_USE struct error *reader_open_profile(struct reader *reader, struct reader_settings *settings,
					   const struct ledger_options *naming,
					   struct invocation *invocation);

/*
 * Opens such an input and counts it. After damage `out` holds what could be read: if it is set, write the results,
 * then return the error. Unlike other readers, this also takes `COMMAND < FILE`.
 */
MUST_USE struct error *reader_load_profile(struct reader *reader, struct reader_settings *settings,
					   const struct ledger_options *options,
					   struct invocation *invocation, struct profile **out);

/* The path that that will read, or "-". */
const char *profile_input_path(const struct reader_settings *settings);
