/* Which of a recording's events tell about scheduling, and where their fields lie. */
#pragma once

#include "tracefmt/catalog.h"

enum task_state {
	TASK_UNKNOWN, /* not seen yet, or events were lost since */
	TASK_RUNNING,
	TASK_WOKEN, /* these three wait for a CPU */
	TASK_PREEMPTED,
	TASK_YIELDED, /* left its CPU at a point of its own choice, but is still runnable */
	TASK_SLEEPING,
	TASK_BLOCKED, /* sleeps uninterruptibly, mostly for I/O */
	TASK_DEAD,
	TASK_STATE_COUNT,
};

/* The state in which a task leaves its CPU, and the letter that ps shows for it. */
struct departure {
	enum task_state state;
	char letter;
};

enum sched_event_kind { SCHED_UNRELATED, SCHED_SWITCH, SCHED_WAKEUP, SCHED_MIGRATION, SCHED_RUNTIME };

struct sched_source {
	enum sched_event_kind kind;
	const struct trace_format *format;
	const struct trace_field *flags, *tid, *comm; /* in a switch, of the task that leaves */
	const struct trace_field *state, *priority, *next_tid, *next_comm;
	const struct trace_field *runtime, *from_cpu, *to_cpu, *success;
};

struct sched_sources {
	struct sched_source *by_event; /* by the event's index */
	bool has_switches, has_wakeups, has_runtimes; /* the tracepoints */
	bool has_switch_records; /* from --switch-events; used only without the tracepoint */
	bool keeps_old_delays; /* it has sched_wakeup, and is from a perf that took no preemption for a delay */
	bool wakeups_come_early; /* sched_waking, which may precede the task's leaving its CPU */

	const struct trace_catalog *catalog;
	struct hash_table departures;
};

/*
 * The kernel reports a wake-up when it begins (sched_waking) and when the task is queued
 * (sched_wakeup). If both were recorded, the one that is not preferred counts as SCHED_UNRELATED.
 */
void sched_sources_init(struct sched_sources *sources, const struct recording *recording,
			const struct trace_catalog *catalog, bool prefers_waking);
void sched_sources_deinit(struct sched_sources *sources);

struct departure sched_sources_departure(struct sched_sources *sources, const struct sched_source *source,
					 struct span raw);

enum preemption_choice { PREEMPTIONS_AS_USUAL, PREEMPTIONS_COUNTED, PREEMPTIONS_LEFT_OUT };

/* Whether the wait of a preempted task is a delay. */
static inline bool sched_sources_count_preemptions(const struct sched_sources *sources,
						   enum preemption_choice choice)
{
	return choice ? choice == PREEMPTIONS_COUNTED : !sources->keeps_old_delays;
}
