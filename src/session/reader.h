/*
 * A reader is one session with one input: it opens it, applies the filters, and runs consumers over it or
 * gives its profile. It takes plain values, and neither prints nor exits, so anything can stand on it.
 *
 *     reader_open_any(&reader, &settings, &host, &options);
 *     reader_profile(&reader, &options, &profile);
 */
#pragma once

#include "profile/collector.h"
#include "profile/events.h"
#include "profile/summary/reduction.h"
#include "replay/replay.h"

/* They must outlive the reader. */
struct reader_settings {
	const char *input; /* NULL: standard input if that is a pipe, otherwise perf.data */
	int jobs; /* 0: as many as the CPUs that we may use */
	struct symbol_options symbols;
	struct stack_options stacks;
	struct filter filter;
	const char *times;
	struct gate_options gate;
	struct number_ranges sockets; /* narrow the filter's CPUs */
	bool keeps_file_order, stitches_branches;
	bool is_verbose; /* notes say what was read, and where names came from */
};

/* Gives zeroed settings their defaults. */
void reader_settings_init(struct reader_settings *settings);
void reader_settings_deinit(struct reader_settings *settings);

/* The path that the settings name, or "-". */
const char *reader_input_path(const struct reader_settings *settings);
unsigned reader_jobs(const struct reader_settings *settings);

/* Whoever uses the reader. */
struct reader_host {
	struct notes *notes;
	const char *cache_folder; /* NULL for ~/.debug */

	/* Optional: as in replay_options, and then once when the reading is over. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void (*end_progress)(void *context);
	void *progress_context;
	download_display *show_downloads; /* optional */
};

enum input_kind { INPUT_RECORDING, INPUT_SUMMARY, INPUT_SCRIPT_TEXT, INPUT_FOLDED };

/* Do not move it. */
struct reader {
	const char *name; /* for messages */
	enum input_kind kind;
	struct recording *recording; /* NULL for the other kinds */
	struct reduction stored; /* of those: a summary, or only the profile of a text */
	struct replay_options options; /* may be changed before the run */
	struct replay *replay; /* made by the run */
	struct ledger *ledger; /* made by reader_prepare */
	struct sample_collector collector; /* by the same; its `receive` may then be set */
	struct wall_rows wall_rows; /* set by counting, if the options add wall time */
	struct reader_host host;
	bool hide_progress; /* for commands that own the terminal */
	bool is_verbose;
	bool ends_process; /* so what takes long to free is left to the kernel */
	bool hide_findings; /* no closing note on what the recording lacks */

	/* Private. */
	struct filter early_filter; /* shares its lists with the settings */
	struct error *damage; /* of a text */
};

/* Each fills a zeroed reader, which must be deinitialised also on error. This one takes the recording over. */
MUST_USE struct error *reader_take_recording(struct reader *reader, struct recording *recording,
					     struct reader_settings *settings,
					     const struct reader_host *host);

/*
 * Opens a recording, a summary, `perf script` text or folded stacks, compressed or not, and refuses filters that
 * need more than it has. Of `naming`, the grain and what goes with it say how much of a text is kept.
 */
MUST_USE struct error *reader_open_any(struct reader *reader, struct reader_settings *settings,
				       const struct reader_host *host, const struct ledger_options *naming);

/* Safe on a zeroed reader. */
void reader_deinit(struct reader *reader);
#define AUTO_READER CLEANUP(reader_deinit) struct reader

/* A usage error "WHAT needs a recording, and NAME is a summary", unless the input is one. */
MUST_USE struct error *reader_needs_recording(const struct reader *reader, const char *what);

/* An error unless the input, whose recording may be NULL, tells how many threads ran at each sample. */
MUST_USE struct error *check_switches(const struct recording *recording, const char *name);

/* For the commands that add up samples, of which a file from `stat record` has none. */
MUST_USE struct error *reader_refuse_counts(const struct reader *reader);

/*
 * Runs consumers over a recording. Binaries, symbols and names stay valid until reader_deinit. If the recording
 * is damaged, the consumers have seen what precedes the damage: write their results, then return the error.
 */
MUST_USE struct error *reader_run(struct reader *reader, const struct consumer *consumer);

/*
 * The two steps of counting any input. The first makes the ledger, with its events and the reader's filter. The
 * second fills it, in the same pass as `others`, which may be NULL and only see a recording. Errors are as above.
 */
void reader_prepare(struct reader *reader, const struct ledger_options *options);
MUST_USE struct error *reader_count(struct reader *reader, const struct consumer *others);

/* Whether a ledger with `adds_wall_time` gets that event, after the recording's own. */
bool reader_adds_wall_time(const struct reader *reader);

/* Counts a prepared reader and gives the profile, also after an error. */
MUST_USE struct error *reader_profile(struct reader *reader, const struct consumer *others,
				      struct profile **out);

/*
 * The event of that name. If `name` is NULL it is the one that the user named first, or wall-time if there are
 * waits to add that from, for which the profile is replaced; a note names any others. NO_EVENT without samples.
 */
MUST_USE struct error *reader_choose_event(struct reader *reader, struct profile **profile, const char *name,
					   uint32_t *out);

/*
 * Fills a zeroed reduction from a recording, unless that is damaged. `rank` may be NULL; otherwise it stands in
 * for the recording's. The second also refuses one that is truncated, for callers that give no one the choice.
 */
MUST_USE struct error *reduce_recording(struct reader *reader, const struct rank *rank,
					struct reduction *out);
MUST_USE struct error *reduce_whole_recording(struct reader *reader, const struct rank *rank,
					      struct reduction *out);
