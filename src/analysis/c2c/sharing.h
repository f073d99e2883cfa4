/*
 * The cache lines that cores take from each other, and who touches which part of them.
 *
 * Few lines are ever contended, but that is only known at the end. So accesses first go into a log, and
 * only those of contended lines are then added up.
 */
#pragma once

#include "analysis/c2c/access.h"
#include "analysis/c2c/nodes.h"
#include "analysis/spread.h"
#include "profile/profile.h"
#include "replay/consumer.h"
#include "replay/variables.h"

/* What tells a line's rows apart, beside the offset. */
enum row_key { ROWS_BY_PID = 1 << 0, ROWS_BY_TID = 1 << 1, ROWS_BY_CODE = 1 << 2, ROWS_BY_BINARY = 1 << 3 };

struct sharing_options {
	uint32_t ranking; /* the traits that count as contention */
	unsigned row_keys;
	uint32_t line_size; /* a power of two */
	bool shows_all; /* also the lines with a tiny share, or none */
	bool keeps_stacks;
};

/* Where the memory behind some accesses lay. */
struct homes {
	struct numbers nodes; /* in order */
	uint64_t changes; /* how often the physical address differed from the one before */
	uint64_t last_address;
};

/* Loads whose latencies are averaged apart. */
enum latency_kind {
	LATENCY_REMOTE_HITM,
	LATENCY_LOCAL_HITM,
	LATENCY_REMOTE_PEER,
	LATENCY_LOCAL_PEER,
	LATENCY_OTHER,
	LATENCY_LIMIT,
};

struct cpu_accesses {
	uint32_t cpu;
	uint64_t contended, stores;
};

/* Some accesses to one offset of a line, which share their thread, code and stack. */
struct visit {
	struct line_row *row;
	const struct profile_row *source;
	struct tally tally;
	uint64_t writes, contended;
	uint32_t offset;
	uint64_t actor; /* the thread; each CPU's idle thread counts as its own */
};

struct line_row {
	struct cache_line *line;
	uint32_t offset;
	const struct profile_row *example; /* of its first access */
	uint64_t ip; /* of the same */
	struct access_counts counts;
	uint64_t contended;
	struct spread latencies[LATENCY_LIMIT];
	struct homes homes;
	VECTOR(struct cpu_accesses) cpus; /* in order */
	uint64_t number; /* in order of first access */
};

/* Memory that processes share is known by its file. */
struct line_name {
	uint64_t owner; /* a pid, a binary, or the kernel */
	uint64_t start;
};

struct cache_line {
	struct line_name name;
	uint64_t address; /* in the first process that was seen to use it */
	struct data_place data; /* of its first byte */
	uint64_t contended;
	bool is_shared; /* contended by any measure */
	bool is_shown;

	/* The rest is only for lines that are shown. */
	struct access_counts counts;
	struct homes homes;
	VECTOR(struct line_row *) rows; /* by offset */
	VECTOR(struct visit *) visits; /* in order of first access */
};

struct sharing {
	struct sharing_options options;
	const struct profile *profile;
	struct node_map nodes;
	struct access_counts all, shared; /* the second of the lines that are shared */
	size_t shared_line_count;
	VECTOR(struct cache_line *) lines; /* those that are shown, the most contended first */

	/* Private. */
	struct hash_table all_lines, rows, visits;
	struct arena arena;
	struct buffer log;
	int spill; /* a temporary file with the log's start, or -1 */
};

/* Deinitialise it also on error. */
MUST_USE struct error *sharing_init(struct sharing *sharing, const struct sharing_options *options,
				    const struct features *features);
void sharing_deinit(struct sharing *sharing);

/* A collector's `receive`, for a ledger of GRAIN_INSTRUCTION. The context is the `sharing`. */
MUST_USE struct error *sharing_add_sample(void *context, const struct item *item,
					  const struct profile_row *row, uint64_t weight);

/* Adds up the log. The profile is that ledger's, and must outlive `sharing`. */
MUST_USE struct error *sharing_finish(struct sharing *sharing, const struct profile *profile);

static inline bool row_is_shown(const struct line_row *row)
{
	return row->contended || row->counts.of[TRAIT_STORE];
}
