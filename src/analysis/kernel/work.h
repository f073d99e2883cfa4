/*
 * The work that the kernel does outside of any task's own code: interrupts, soft interrupts and work queues. A
 * piece of work is raised (which no tracepoint tells of an interrupt), enters, and exits.
 *
 * A duration is known only if both its ends were seen and no event was lost between them.
 */
#pragma once

#include "analysis/kernel/hits.h"
#include "analysis/kernel/ranking.h"
#include "base/number_ranges.h"
#include "base/string_pool.h"

enum work_family { WORK_INTERRUPT, WORK_SOFT_INTERRUPT, WORK_QUEUE, WORK_SCHEDULER, WORK_FAMILY_COUNT };
enum work_step { WORK_RAISED, WORK_ENTERS, WORK_EXITS, WORK_STEP_COUNT };

/* The kind of a hit. A context switch is the scheduler's entry. */
#define WORK_KIND(family, step) (1 + (family)*4 + (step))
enum { WORK_SWITCH_TID, WORK_SWITCH_COMM, WORK_SWITCH_NEXT_TID };

static inline enum work_family work_family_of(const struct hit *hit)
{
	return (enum work_family)((hit->kind - 1) / 4);
}

static inline enum work_step work_step_of(const struct hit *hit)
{
	return (enum work_step)((hit->kind - 1) % 4);
}

/* `steps` has a bit for each, the entry among them. Says whether the recording has the family. */
bool work_want_steps(struct hit_reader *reader, enum work_family family, unsigned steps);

struct work_family_description {
	const char *name;
	const struct hit_rule *rules; /* the entry comes first */
};

extern const struct work_family_description work_families[WORK_FAMILY_COUNT];

enum work_figure {
	WORK_TOTAL,
	WORK_COUNT,
	WORK_AVERAGE,
	WORK_LONGEST,
	WORK_FAMILY,
	WORK_CPU, /* on which it entered */
	WORK_ID, /* the interrupt's number, or the address of the queue's item */
	WORK_APPEARANCE,
	WORK_FIGURE_COUNT,
};

extern const struct figure_name work_runtime_names[], work_delay_names[];

struct work {
	uint64_t figures[WORK_FIGURE_COUNT]; /* of its runs or of its delays */
	uint64_t longest_start;
	uint64_t function;
	const char *name; /* "RCU", or NULL; both are pooled */
	const char *label; /* "(s)RCU:9" */
	bool is_wanted;
	struct buffer text; /* where a listener may keep what it derives; freed with the work */
};

struct work_run {
	struct work *work;
	uint64_t start, end, delay;
	bool has_delay;
	struct buffer stack; /* "inner <- outer" at its entry, if that was asked for */
};

struct work_options {
	unsigned families; /* a bit for each */
	bool measures_delays; /* from being raised to entering, in place of runs */
	bool lists_runs, wants_stacks; /* for a listener */
	const char *name; /* or NULL */
	struct number_ranges cpus;
};

struct works {
	struct hit_reader reader;
	VECTOR(struct work *) rows;
	uint64_t first_time, last_time; /* of the entries and exits that count */
	uint64_t skipped[WORK_STEP_COUNT]; /* events that found no partner */

	/* Optional, for the caller to set: hears of each run as it ends. */
	void (*listener)(void *context, const struct work_run *run);
	void *listener_context;

	const struct work_options *options;
	struct notes *notes;
	struct hash_table slots, by_identity;
	struct string_pool names;
	struct arena arena;
	uint32_t *losses; /* by CPU, and then of all */
};

/* Do not move it. Deinitialise it also after an error. */
MUST_USE struct error *works_init(struct works *works, const struct work_options *options,
				  const struct recording *recording, const struct trace_catalog *catalog,
				  struct notes *notes);
void works_deinit(struct works *works);

static inline uint64_t works_span(const struct works *works)
{
	return works->last_time - MINIMUM(works->first_time, works->last_time);
}

/* Leaves the rows that have figures, in order. An empty ranking gives the usual one. */
void works_finish(struct works *works, struct ranking ranking);
