/*
 * Hands an analysis the tracepoints that it names, in order, as hits: a time and a few integers. The fields are
 * read on all threads, so the serial part gets small records, and many at once to look ahead in.
 */
#pragma once

#include "replay/consumer.h"
#include "tracefmt/catalog.h"

enum { HIT_VALUES = 5, HIT_MOST_CPUS = 8192 };

/* The kind of a LOST record: its CPU dropped events just before. The kinds of rules count from 1. */
enum { HIT_LOSS };

struct hit_rule {
	const char *system, *name; /* NULL ends a table */
	uint32_t kind;
	const char *fields[HIT_VALUES]; /* one that the format lacks reads as 0 */
};

struct hit_source {
	uint32_t kind;
	const struct trace_format *format; /* NULL for an event that no rule names */
	const struct trace_field *fields[HIT_VALUES];

	/* Private: raw data of at least `least_size` gives each value without a branch, from the word that ends with it. */
	uint64_t least_size;
	struct {
		uint32_t word_at, shift;
		uint64_t mask;
	} shortcuts[HIT_VALUES];
};

/* What it points to is valid only while it is being taken. */
struct hit {
	uint32_t kind, cpu; /* 0 if CPUs were not recorded */
	uint64_t time;
	uint64_t values[HIT_VALUES]; /* of the rule's fields, without their signs */
	const struct thread_view *thread;
	const struct hit_source *source;
	const struct item *item; /* with `wants_stacks`; otherwise NULL */
	const uint8_t *raw;
	const unaligned_u64 *callchain;
	uint32_t raw_size, callchain_count;
};

struct hit_reader {
	/* For the analysis to set. */
	void *context;
	void (*take)(void *context, const struct hit *hits, size_t count);
	struct error *(*end_batch)(void *context); /* optional */
	bool wants_stacks; /* resolved ones, which costs much more than `callchain` */

	const struct recording *recording;
	const struct trace_catalog *catalog;
	struct hit_source *sources; /* by the event's index */
	bool *unwanted_events;
};

void hit_reader_init(struct hit_reader *reader, const struct recording *recording,
		     const struct trace_catalog *catalog);
void hit_reader_deinit(struct hit_reader *reader);

/* Adds a table of rules, and says whether the recording has the first of them. */
bool hit_reader_want(struct hit_reader *reader, const struct hit_rule *rules);

struct consumer hit_reader_consumer(struct hit_reader *reader);

static inline struct span hit_raw(const struct hit *hit)
{
	return (struct span){ hit->raw, hit->raw_size };
}

static inline struct span hit_text(const struct hit *hit, size_t field)
{
	return trace_field_text(hit->source->fields[field], hit_raw(hit));
}

/*
 * Starts to load what a table keeps under the first value of a later hit, and optionally what that points to.
 */
static inline void hit_prefetch(const struct hash_table *table, const struct hit *hit, const struct hit *end,
				bool follows)
{
	enum { AHEAD = 16 };

	if (end - hit <= AHEAD || !table->capacity)
		return;
	prefetch_line(&table->slots[hash_table_home(table, hit[AHEAD].values[0])]);
	if (follows)
		prefetch_line(table->slots[hash_table_home(table, hit[AHEAD / 2].values[0])].value);
}

/* Appends the words that the kernel's format makes of a field, or returns false. */
bool hit_describe(const struct hit_reader *reader, const struct hit *hit, size_t field, struct buffer *out);

/* Recordings can be out of order, and a duration is never negative. */
static inline uint64_t hit_time_since(const struct hit *hit, uint64_t start)
{
	return hit->time > start ? hit->time - start : 0;
}
