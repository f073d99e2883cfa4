/*
 * A reduction is the content of a summary (a .brisk file): the profile of one recording or of many, added up,
 * with the totals of each recording and each function's spread across them. Its size grows with stacks plus
 * recordings, never with their product. docs/cluster.md specifies the file.
 *
 *     recording -> analysis/cluster/reducer.h -+-> combiner.h -> encoding.h -> file
 *                           file -> encoding.h +-> its profile, or the ranks compared
 *
 * A zeroed reduction is empty. Its profile is only for a ledger to take in: one that was read from a file keeps
 * none of the invariants, other than that its numbers are valid and each stack comes after its caller's.
 */
#pragma once

#include "base/notes.h"
#include "perfdata/rank.h"
#include "profile/amount.h"
#include "profile/ledger.h"

/* How a ledger counts for a summary. */
#define SUMMARY_LEDGER_OPTIONS .finds_functions = true, .is_portable = true

struct source_event {
	struct tally sampled;
	struct amount counted;
};

/* See analysis/cluster/rank_parts.h. */
struct source_part {
	const char *name; /* from reduction_keep */
	uint64_t time;
};

/* One recording. */
struct reduced_source {
	uint64_t id; /* a digest of its samples */
	struct rank rank;
	const char *host; /* or NULL */
	uint32_t pid; /* of the process with the most samples, or 0 */
	uint64_t lost;
	bool is_cut_short; /* the recording was truncated or never finished */
	struct amount wall, cpu; /* nanoseconds */
	struct source_event *events; /* one for each of the reduction's */
	struct source_part *parts; /* in order of name */
	uint32_t part_count;
};

/* Of one weight for each source that has the function. */
struct moments {
	uint64_t sum, least, most;
	square_sum squares;
	uint32_t slowest; /* the first source with the most */
};

struct reduced_function {
	const char *name, *binary; /* either may be NULL; the binary without its folder */
	uint32_t event;
	uint32_t source_count;
	struct moments self, with_callees;
};

/* What a recording lacked for some of its samples: see analysis/findings.h. */
struct reduced_finding {
	const char *text; /* what follows "12.5% of samples " */
	uint64_t samples;
};

struct reduction {
	struct profile *profile; /* its events are among the next, by name */
	VECTOR(struct profile_event) events; /* in order of name; also those that were only counted */
	VECTOR(struct reduced_source) sources; /* by rank, those without one last */
	VECTOR(struct reduced_function *) functions;
	VECTOR(struct reduced_finding *) findings;

	/* Private. */
	struct arena arena;
	struct string_pool strings;
	struct hash_table function_index, finding_index;
};

void reduction_deinit(struct reduction *reduction);
#define AUTO_REDUCTION CLEANUP(reduction_deinit) struct reduction

/* A copy that lives as long as the reduction. NULL stays NULL. */
const char *reduction_keep(struct reduction *reduction, const char *text);

/* Each finds or adds one, and copies the texts. */
struct reduced_function *reduction_function(struct reduction *reduction, uint32_t event, const char *name,
					    const char *binary);
struct reduced_finding *reduction_finding(struct reduction *reduction, const char *text);

/* The index of the event of that name, or the number of events. */
uint32_t reduction_find_event(const struct reduction *reduction, const char *name);

static inline const char *reduction_event_name(const struct reduction *reduction, size_t event)
{
	return reduction->events.items[event].name;
}

static inline int source_compare(const struct reduced_source *a, const struct reduced_source *b)
{
	return COMPARE(a->rank.number, b->rank.number) ?: COMPARE(a->id, b->id);
}

/* Sums over all sources. */
struct tally reduction_total(const struct reduction *reduction, size_t event);
uint64_t reduction_lost(const struct reduction *reduction);

/* Appends "rank 3 on node7", or for a source without a rank "process 812 on node7". */
void reduction_describe_source(const struct reduced_source *source, struct buffer *out);

/* Appends the ranks that the job had and the reduction lacks, as "2,5-7". Returns their number. */
uint64_t reduction_list_missing_ranks(const struct reduction *reduction, struct buffer *out);

void reduction_note_missing_ranks(const struct reduction *reduction, const char *name, struct notes *notes);
/* Only if a source was cut short, or lost enough samples, to seem faster than it was. */
void reduction_note_losses(const struct reduction *reduction, const char *name, struct notes *notes);

/* Puts the sources, functions and findings in the one order that its contents decide. */
void reduction_sort(struct reduction *reduction);
