/*
 * Follows every task and CPU through a recording's scheduler events, and tells a listener of each.
 *
 * A duration is known only if both its ends were seen and nothing was lost between them. After a
 * loss, tasks are TASK_UNKNOWN until their next event, so that a gap never counts as a long wait.
 */
#pragma once

#include "analysis/sched/sources.h"
#include "base/sink.h"
#include "base/string_pool.h"
#include "replay/consumer.h"

enum { SCHED_MOST_CPUS = 8192, RECENT_TASKS = 2048 };

/* Each CPU has its own idle task, with tid 0. A time is 0 where it is not known. */
struct sched_task {
	int32_t tid, pid, parent; /* the last two may be -1 */
	uint32_t number; /* its index in the tracker's `tasks` */
	const char *comm; /* lives as long as the tracker */
	uint32_t namings; /* how often it has renamed itself, as exec does */
	bool is_named; /* by a COMM record */
	bool has_exited;

	enum task_state state;
	uint64_t since;
	uint32_t cpu; /* where it runs or last ran */
	uint64_t left_at; /* when it last left a CPU */
	enum task_state left_as;
	bool was_woken_early; /* before it had left */

	uint32_t losses_seen;
	_Alignas(8) char data[]; /* for the listener; starts zeroed */
};

/* The tasks are as they were before the event. */
struct sched_event {
	enum sched_event_kind kind;
	const struct item *item;
	uint64_t time;
	uint32_t cpu; /* 0 if CPUs were not recorded */
	/*
	 * In a switch, `task` leaves and `other` arrives; one of them is NULL if only one program's
	 * switches were recorded. Otherwise `task` is the subject, and `other` had the CPU (not in a runtime).
	 */
	struct sched_task *task, *other;
	struct departure departure;
	uint64_t runtime;
	uint32_t from_cpu, to_cpu;
	bool is_from_interrupt;
};

/* Each function is optional. */
struct sched_listener {
	void *context;
	size_t task_data_size;
	bool prefers_waking; /* see sched_sources_init */
	bool wants_runtimes, wants_migrations;
	struct error *(*event)(void *context, const struct sched_event *event, struct buffer *output);
	/* Any other sample, and LOST records. */
	struct error *(*other)(void *context, const struct item *item, struct sched_task *current);
	/* A task's state, which began at task->since, ends. Not called for TASK_UNKNOWN. */
	void (*state_ends)(void *context, struct sched_task *task, uint64_t time);
};

struct sched_cpu {
	struct sched_task *idle, *current; /* or NULL */
};

struct sched_tracker {
	struct sched_sources sources;
	VECTOR(struct sched_task *) tasks; /* in order of appearance; a reused tid is a new task */
	VECTOR(struct sched_cpu) cpus;
	uint64_t first_time, last_time; /* of the events */
	uint64_t switches;
	bool has_cpu_numbers, saw_half_switch;
	struct sink *sink; /* for what the listener prints, or NULL */

	struct sched_listener listener;
	const struct recording *recording;
	bool *unwanted_events;
	struct hash_table tasks_by_tid;
	struct sched_task *recent_tasks[RECENT_TASKS]; /* by the tid's low bits */
	struct string_pool names;
	struct arena arena;
	uint32_t losses;
};

void sched_tracker_init(struct sched_tracker *tracker, const struct recording *recording,
			const struct trace_catalog *catalog, const struct sched_listener *listener);
void sched_tracker_deinit(struct sched_tracker *tracker);

/* An error that says what to record, unless the recording has context switches. */
MUST_USE struct error *sched_tracker_require_switches(const struct sched_tracker *tracker);

struct consumer sched_tracker_consumer(struct sched_tracker *tracker);

/* Ends each task's state at the last event's time. */
void sched_tracker_finish(struct sched_tracker *tracker);

static inline bool sched_task_is_idle(const struct sched_task *task)
{
	return task && task->tid == 0;
}

/* Recordings can be out of order, and a duration is never negative. */
static inline uint64_t time_between(uint64_t start, uint64_t end)
{
	return start && end > start ? end - start : 0;
}
