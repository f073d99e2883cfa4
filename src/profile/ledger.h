/*
 * A ledger is where samples are counted. All threads write to the same one, so there is nothing to merge, and
 * a profile can be taken from it at any time:
 *
 *     recording (collector.h) --+
 *     text, or another profile -+--> ledger --> profile
 *
 * Its options say which samples are told apart. Every function may be called from any thread.
 */
#pragma once

#include <regex.h>

#include "base/shared_table.h"
#include "base/string_pool.h"
#include "profile/profile.h"
#include "replay/filter.h"
#include "tracefmt/catalog.h"

/* How finely frames are told apart. */
enum frame_grain {
	/*
	 * By the names of function and binary, and with what `script` prints, so that a recording and its text
	 * give the same profile: a tracepoint weighs 1, and has no frames unless its stack was recorded.
	 */
	GRAIN_NAME,
	GRAIN_FUNCTION, /* by symbol; without one, by address */
	GRAIN_INSTRUCTION,
};

enum ledger_mode {
	LEDGER_SAMPLES,
	LEDGER_BRANCHES, /* each recorded branch counts 1, at its target */
	LEDGER_MEMORY, /* each sample counts its weight */
};

enum ledger_detail {
	DETAIL_CPU,
	DETAIL_TIME, /* rounded down to the quantum */
	DETAIL_PARALLELISM,
	DETAIL_IP,
	DETAIL_WEIGHT,
	DETAIL_INSTRUCTION_LATENCY,
	DETAIL_PIPELINE_CYCLES,
	DETAIL_TRANSACTION,
	DETAIL_CGROUP,
	DETAIL_CGROUP_NAMESPACE,
	DETAIL_CODE_PAGE_SIZE,
	DETAIL_DATA_SOURCE,
	DETAIL_CACHE_LINE,
	DETAIL_PHYSICAL_ADDRESS,
	DETAIL_DATA_PAGE_SIZE,
	DETAIL_BRANCH_FLAGS,
	DETAIL_BRANCH_SOURCE, /* a place */
	DETAIL_DATA_PLACE, /* a place */
	DETAIL_RAW, /* bytes */
	DETAIL_TRACE_TEXT, /* bytes: what the print format makes of the raw data */
	DETAIL_PROGRAM, /* a binary or NULL: the executable of the process */
	DETAIL_LIMIT,
};

#define DETAIL_BIT(name) (1U << DETAIL_##name)

/* Whatever these point to must outlive the ledger. */
struct ledger_options {
	enum frame_grain grain;
	bool drops_stacks; /* a row's stack is its place alone */
	unsigned jobs; /* for its profiles */
	bool is_live; /* profiles are taken while it is filled */
	bool finds_functions; /* code without a symbol is named "[BINARY+0xSTART]" from the unwind tables */

	/* For GRAIN_NAME. */
	bool keeps_addresses; /* of code without a name, which is otherwise one frame for each binary */
	bool keeps_source_lines;
	bool keeps_source_paths; /* the same, with each file's folder, and no error for an input without lines */
	bool is_portable; /* for adding up many runs: it keeps processes' names, but JIT code is in "[JIT]" */
	bool forgets_thread_ids;

	/* For a recording. */
	bool adds_wall_time; /* if it has all that this takes: see wall_time.h */
	enum ledger_mode mode;
	bool weighs_latency; /* a sample weighs its period, divided by the threads that ran */
	unsigned details; /* DETAIL_BITs */
	bool adds_branches; /* after each stack's first frame: their targets and sources, the latest first */
	uint64_t time_quantum; /* in nanoseconds, with DETAIL_TIME */
	const struct trace_catalog *catalog; /* or NULL; for DETAIL_TRACE_TEXT */
	bool shows_raw_trace; /* that text lists the fields instead */

	/* What the next four leave out is dropped, unless it is to be marked and count towards the totals. */
	bool marks_filtered;
	const struct filter *filter; /* or NULL; only its threads and code */
	const char *symbol_part; /* or NULL */
	const struct number_ranges *parallelisms; /* or NULL; needs DETAIL_PARALLELISM */
	bool requires_parent;

	bool drops_unnamed; /* samples and callers without a symbol do not count at all */
	const regex_t *parent; /* or NULL */
	const regex_t *ignored_callees; /* or NULL: a matching function takes the samples of its callees */
};

/* `detail` must be among `details`, which are the profile's. */
static inline union detail_value row_detail(const struct profile_row *row, unsigned details,
					    enum ledger_detail detail)
{
	return row->details[__builtin_popcount(details & ((1U << detail) - 1))];
}

/* The wall time that the row stands for, if its event is a clock. 0 unless the profile has DETAIL_PARALLELISM. */
static inline uint64_t row_latency(const struct profile *profile, const struct profile_row *row)
{
	return profile->details & DETAIL_BIT(PARALLELISM) ?
		       row->tally.weight / row_detail(row, profile->details, DETAIL_PARALLELISM).number :
		       0;
}

struct ledger *ledger_create(const struct ledger_options *options);
void ledger_destroy(struct ledger *ledger);

static inline void ledger_destroy_variable(struct ledger **ledger)
{
	ledger_destroy(*ledger);
}
#define AUTO_LEDGER CLEANUP(ledger_destroy_variable) struct ledger

const struct ledger_options *ledger_options(const struct ledger *ledger);

/* Each returns the event's index. The second joins it with an event of the same name, if there is one. */
uint32_t ledger_add_event(struct ledger *ledger, struct profile_event event);
uint32_t ledger_event(struct ledger *ledger, struct profile_event event);

/* What a recording says beside its samples. A name must outlive the ledger; `when` orders the names. */
void ledger_name_thread(struct ledger *ledger, uint32_t life, const char *comm, uint64_t when);
void ledger_name_cgroup(struct ledger *ledger, uint64_t id, const char *path);

/* Adds the rows of a profile, as far as the options keep them. Events are joined by name. */
void ledger_add_profile(struct ledger *ledger, const struct profile *profile);

/* Frees what only counting needs, unless the ledger is live or may yet get wall time. Add nothing after it. */
void ledger_seal(struct ledger *ledger);

/* What has been counted so far. Unless the ledger is live, add nothing more to its rows. It may outlive it. */
struct profile *ledger_profile(struct ledger *ledger);

/* Zeroes each count of a live ledger as it takes it, so that a sample which comes meanwhile is in the next profile. */
struct profile *ledger_take_profile(struct ledger *ledger);

/*
 * Scales every count of a live ledger by `kept` / `whole`, which is at most 1, and forgets the rows that reach
 * zero, so that memory stays flat. Earlier profiles stay as they are.
 */
void ledger_decay(struct ledger *ledger, uint32_t kept, uint32_t whole);

/* Whether the event's samples are stretches of time, or wall time. */
bool ledger_event_has_waits(const struct ledger *ledger, uint32_t event);

/* One thread's way of writing. What it returns holds only for itself. */
struct ledger_writer {
	struct ledger *ledger;
	const struct ledger_options *options;

	/* Private. */
	struct ledger_store *store;
	struct shared_run stack_run, row_run;
};

void ledger_writer_init(struct ledger_writer *writer, struct ledger *ledger);
void ledger_writer_deinit(struct ledger_writer *writer);
#define AUTO_LEDGER_WRITER CLEANUP(ledger_writer_deinit) struct ledger_writer

/* Whether decay has moved the ledger on. Nothing is lost, but a new writer lets the old memory go. */
bool ledger_writer_is_stale(const struct ledger_writer *writer);

/* Each finds or adds one. The strings of threads and frames must come from the first two, which keep NULL. */
const char *ledger_text(struct ledger_writer *writer, const char *text, size_t length);
const char *ledger_string(struct ledger_writer *writer, const char *text);
uint32_t ledger_thread(struct ledger_writer *writer, struct profile_thread thread);
const struct profile_frame *ledger_frame(struct ledger_writer *writer, struct profile_frame frame);
uint32_t ledger_stack(struct ledger_writer *writer, uint32_t caller, const struct profile_frame *frame);
const union detail_value *ledger_details(struct ledger_writer *writer, const union detail_value *values);

/* Adds a frame of FRAME_STATE. */
uint32_t ledger_state(struct ledger_writer *writer, uint32_t caller, const char *name);

/* The same as ledger_stack for each frame's number in turn, the outermost first, but faster. It sets all of `stacks`. */
void ledger_stacks(struct ledger_writer *writer, uint32_t caller, const uint32_t *frames, size_t count,
		   uint32_t *stacks);

/*
 * The row with the key's place, details, event, thread and stack; or NULL if such samples do not count. A
 * key without a place gets the innermost real function of its stack. The place of a wait is always the call that
 * waited, so it must come with its stack even if those are dropped.
 */
struct profile_row *ledger_row(struct ledger_writer *writer, struct profile_row key);

/* Samples on their way to a row. */
struct row_increase {
	struct tally tally;
	square_sum squares;
	uint64_t first_seen;
};

static inline void ledger_count(struct profile_row *row, const struct row_increase *more)
{
	spin_lock(&row->is_locked);
	tally_add(&row->tally, more->tally);
	row->squares += more->squares;
	row->first_seen = MINIMUM(row->first_seen, more->first_seen);
	spin_unlock(&row->is_locked);
}

/* Both in one, for samples that are taken to weigh alike. */
void ledger_add(struct ledger_writer *writer, struct profile_row key, struct tally tally,
		uint64_t first_seen);
