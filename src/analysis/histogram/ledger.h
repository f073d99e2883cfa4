/*
 * A ledger counts samples by everything that tells them apart: event, thread, place, stack, and the
 * details that the sort keys ask for. Histograms are made from a snapshot of it, as often as wanted
 * and with any zoom, without reading the recording again:
 *
 *     pipeline or named stacks -> ledger -> snapshot -> histogram -> call trees
 *
 * Every function may be called from any thread while the pipeline runs. Rows point to binaries and
 * thread names of the replay, which must outlive their use.
 */
#pragma once

#include <regex.h>

#include "analysis/histogram/place.h"
#include "base/hash_table.h"
#include "replay/filter.h"
#include "tracefmt/catalog.h"

enum ledger_mode {
	LEDGER_SAMPLES,
	LEDGER_BRANCHES, /* each recorded branch counts 1, at its target */
	LEDGER_MEMORY, /* each sample counts its weight */
};

enum ledger_detail {
	DETAIL_CPU,
	DETAIL_TIME, /* rounded down to the quantum */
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
	enum ledger_mode mode;
	unsigned details; /* DETAIL_BITs */
	bool keeps_stacks;
	bool adds_branches; /* after each stack's first place: their targets and sources, the latest first */
	bool forgets_addresses; /* a named function has one place, which makes for far fewer rows */
	uint64_t time_quantum; /* in nanoseconds, with DETAIL_TIME */
	const struct trace_catalog *catalog; /* or NULL; for DETAIL_TRACE_TEXT */
	bool shows_raw_trace; /* that text lists the fields instead */

	/* What the next three leave out is marked as filtered, and still counts towards the totals. */
	const struct filter *filter; /* or NULL; without times and CPUs, which are for the pipeline */
	const char *symbol_part; /* or NULL */
	bool requires_parent;

	bool drops_unnamed; /* samples and callers without a symbol do not count at all */
	const regex_t *parent; /* or NULL */
	const regex_t *ignored_callees; /* or NULL: a matching function takes the samples of its callees */
};

union detail_value {
	uint64_t number;
	const struct place *place;
	struct binary *binary;
	const char *bytes; /* pooled: see pooled_length */
};

/* One kind of sample. It never changes. */
struct ledger_row {
	const struct place *place;
	const struct call_path *path; /* or NULL */
	const char *comm, *process_comm;
	uint32_t event; /* its index */
	uint32_t thread_number;
	int32_t pid, tid;

	uint32_t number;
	bool is_filtered; /* by thread or parent; see also the place */
	union detail_value details[]; /* use ledger_row_detail */
};

struct ledger_counts {
	uint64_t samples, period;
	double period_squares; /* for the sampling error */
};

struct counted_row {
	const struct ledger_row *row;
	struct ledger_counts counts;
	const char *comm; /* the row's, or the thread's first name if it had none yet */
	const char *last_comm; /* the thread's latest name */
};

/* The counts after some whole number of batches. Destroy it before its ledger. */
struct ledger_snapshot {
	VECTOR(struct counted_row) rows; /* in the order of their first samples */
	unsigned details;
	uint32_t place_count, function_count; /* beyond the numbers in the rows' places */
	struct hash_table cgroup_paths; /* by id */

	struct ledger *ledger; /* private */
	struct ledger_store *store; /* private */
};

/* `detail` must be among the options' details. */
static inline union detail_value ledger_row_detail(const struct ledger_row *row, unsigned details,
						   enum ledger_detail detail)
{
	return row->details[__builtin_popcount(details & ((1U << detail) - 1))];
}

/* The innermost function on the stack that matches --parent, or NULL. */
const struct place *ledger_row_parent(const struct ledger_row *row);

struct ledger *ledger_create(const struct ledger_options *options);
void ledger_destroy(struct ledger *ledger);

/* What fills the ledger from the pipeline. */
struct consumer ledger_consumer(struct ledger *ledger);

struct named_frame {
	const char *binary_name, *name; /* either may be NULL */
	uint64_t offset;
	uint8_t cpu_mode;
	bool is_inlined;
};

/* Samples that were counted and named elsewhere. */
struct named_stack {
	uint32_t event;
	const char *comm;
	int32_t pid, tid;
	const struct named_frame *frames; /* the innermost first; at least one */
	uint32_t frame_count;
	uint64_t samples, period;
};

/* Copies what it keeps. The ledger's options must ask for no details. */
void ledger_add_named(struct ledger *ledger, const struct named_stack *stack);

/*
 * Scales every count by `kept` / `whole`, which is below 1, and forgets the rows that reach zero,
 * so that memory stays flat. Earlier snapshots stay valid.
 */
void ledger_decay(struct ledger *ledger, uint32_t kept, uint32_t whole);

struct ledger_snapshot *ledger_snapshot_create(struct ledger *ledger);
void ledger_snapshot_destroy(struct ledger_snapshot *snapshot);
