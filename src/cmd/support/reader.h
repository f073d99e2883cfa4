/* What every command that reads a recording shares: its options, and running the pipeline. */
#pragma once

#include "cmd/support/command.h"
#include "replay/replay.h"

struct reader_settings {
	const char *input; /* NULL: standard input if that is a pipe, otherwise perf.data */
	int jobs; /* 0: as many as the CPUs that we may use */
	struct symbol_options symbols;
	struct stack_options stacks;
	struct filter filter;
	const char *times;
};

/* Each takes a struct reader_settings. */
extern const struct option input_options[]; /* -i, -f, --jobs */
extern const struct option symbol_lookup_options[]; /* --symfs, -k, --kallsyms, --demangle */
extern const struct option stack_walk_options[]; /* --max-stack, --inline */
extern const struct option filter_options[]; /* -c, -C, -S, -p, --dsos, --pid, --tid, --time */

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

/* Call these from the command's set_defaults and deinit. */
void reader_settings_init(struct reader_settings *settings);
void reader_settings_deinit(struct reader_settings *settings);

/* The path that the settings name, or "-". */
const char *reader_input_path(const struct reader_settings *settings);
unsigned reader_jobs(const struct reader_settings *settings);

struct reader {
	struct recording *recording;
	struct replay_options options; /* may be changed before reader_run */
	struct replay *replay; /* made by reader_run */
	struct invocation *invocation;
	bool hide_progress; /* for commands that own the terminal */
	bool hide_findings; /* no closing note on what the recording lacks */
};

MUST_USE struct error *reader_open(struct reader *reader, struct reader_settings *settings,
				   struct invocation *invocation);

/* The same for a recording that is already open, which the reader takes over. */
MUST_USE struct error *reader_adopt(struct reader *reader, struct recording *recording,
				    struct reader_settings *settings, struct invocation *invocation);

/*
 * Runs the consumer, with a progress bar if it takes long. Binaries, symbols and names stay valid
 * until reader_deinit. If the recording is damaged, the consumer has seen what precedes the damage:
 * write its results, then return the error.
 */
MUST_USE struct error *reader_run(struct reader *reader, const struct consumer *consumer);

/* For the commands that add up samples, of which a file from `stat record` has none. */
static inline MUST_USE struct error *reader_refuse_counts(const struct reader *reader)
{
	if (!reader->recording->features.present[FEATURE_STAT])
		return NULL;
	return error_create(
		"%s holds the counts of 'stat record', and no samples; read it with 'brisk stat report'",
		reader->recording->name);
}

/* Safe on a zeroed reader. */
void reader_deinit(struct reader *reader);

#define AUTO_READER CLEANUP(reader_deinit) struct reader
