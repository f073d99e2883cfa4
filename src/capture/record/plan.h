/* The events of one recording: those that were asked for, and those that we add for our own needs. */
#pragma once

#include "base/hash_table.h"
#include "capture/event_open.h"
#include "capture/record/options.h"
#include "perfdata/heap.h"
#include "perfdata/off_cpu.h"

enum event_role {
	/* These five are stored in the file. */
	ROLE_SAMPLED,
	ROLE_WAITS, /* samples context switches, which become the samples of --off-cpu */
	ROLE_MADE, /* is never opened: --off-cpu makes its samples */
	ROLE_HEAP, /* is never opened: --heap makes its samples */
	ROLE_TRACKING, /* reports tasks and mappings where the first event would miss some */
	/* The others are not. */
	ROLE_WAKES, /* tells --off-cpu when a thread became ready, and who woke it */
	ROLE_COUNTED,
	ROLE_TWIN, /* counts a sampled event for each thread: see planned_event_needs_own_ring */
	ROLE_CLOCK, /* counts CPU time */
	ROLE_WATCH, /* wakes us when code is mapped */
	ROLE_ANCHOR, /* is not inherited: see plan_init */
};

struct planned_event {
	enum event_role role;
	struct event_request *request;
	struct planned_event *leader; /* itself, outside a group */
	const struct planned_event *original; /* of a twin */
	const char *cgroup; /* or NULL */
	struct call_graph call_graph;
	struct perf_event_attr attribute;

	/* The rest is set by plan_open. */
	struct opened_event opened;
	struct event *written; /* as the kernel writes it */
	struct event *stored; /* as the file has it, or NULL */
};

struct plan {
	const struct record_options *options;
	const struct target *target;
	const struct runtimes *runtimes; /* or NULL */
	struct notes *notes;
	VECTOR(struct planned_event *) events; /* in the order of their roles */
	struct cpu_list online_cpus;
	int clock_id;
	bool inherits; /* the default, for events that do not say */
	bool starts_at_exec;
	bool has_default_event;
	bool has_final_counts; /* each thread sends its counts as it ends */
	bool has_counts_by_cpu; /* the events that send them are opened for each CPU */
	bool needs_order; /* records must be handled in order of time */

	/* With --off-cpu. */
	const struct planned_event *stretch_events[STRETCH_LIMIT]; /* the last only with a clock */
	const struct planned_event *clock, *wakes; /* or NULL */
	uint32_t woken_tid_offset; /* in the raw data of `wakes` */
	bool samples_switches; /* otherwise we may not, and the event with ROLE_WAITS is not opened */

	const struct planned_event *heap_events[HEAP_KINDS]; /* with --heap */

	/* Set by plan_open. */
	VECTOR(struct event *) stored;
	struct hash_table by_id;

	/* Private. */
	struct event_list own_requests;
	struct string_list cgroups;
};

/* Decides every attribute. The target need not have its threads yet. May add to the options' events. */
MUST_USE struct error *plan_init(struct plan *plan, struct record_options *options,
				 const struct target *target, struct notes *notes);
void plan_deinit(struct plan *plan);

/* Whether counts are collected for each thread, through events that every new thread inherits. */
bool plan_counts_inherited_threads(const struct plan *plan);

/* Whether one descriptor serves a thread on all CPUs. Every descriptor is one more event that a new thread copies. */
bool plan_opens_on_any_cpu(const struct plan *plan, const struct planned_event *event);

/* Opens every event. Where there is no PMU, cycles becomes cpu-clock. The target is the plan's, and may gain threads. */
MUST_USE struct error *plan_open(struct plan *plan, struct target *target);

static inline bool planned_event_is_stored(const struct planned_event *event)
{
	return event->role <= ROLE_TRACKING;
}

/* Whether its samples go the way to the file, if not into it. */
static inline bool planned_event_is_sampled(const struct planned_event *event)
{
	return event->role <= ROLE_WAKES;
}

static inline bool planned_event_is_stretch(const struct planned_event *event)
{
	return event->role == ROLE_WAITS || event->role == ROLE_MADE;
}

/*
 * A thread that ends writes its final counts from its own CPU, whichever ring they go to. But only one CPU at a
 * time may write to a ring: otherwise records are torn, or the kernel stops publishing them without a word.
 * The kernel does take the counts of one event in turn, so such an event is safe in a ring of its own.
 */
static inline bool planned_event_needs_own_ring(const struct planned_event *event)
{
	return event->attribute.inherit_stat && !planned_event_is_stored(event);
}

/* Those that --delay and --control switch, unlike those that must not miss anything. */
static inline bool planned_event_measures(const struct planned_event *event)
{
	return event->role == ROLE_SAMPLED || event->role == ROLE_WAITS || event->role == ROLE_WAKES ||
	       event->role == ROLE_COUNTED || event->role == ROLE_TWIN;
}

/* The stored event that wrote a sample or another record, or NULL. */
static inline struct planned_event *plan_event_of(const struct plan *plan, const struct record *record)
{
	const struct event *first = plan->events.items[0]->written;

	if (plan->stored.count == 1)
		return plan->events.items[0];

	/* All have one layout, or else the id is the first word of a sample and the last of the rest. */
	size_t offset = record->type == PERF_RECORD_SAMPLE ?
				first->offsets.id :
				record_body_size(record) - first->trailer_size + first->trailer.id;
	return hash_table_get(&plan->by_id, load_u64(record->body + offset));
}
