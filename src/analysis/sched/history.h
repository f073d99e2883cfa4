/* Each run of each task: how long it had waited, how long for a CPU, and how long it ran. */
#pragma once

#include "analysis/sched/stacks.h"
#include "analysis/sched/tracker.h"
#include "analysis/spread.h"
#include "replay/filter.h"

struct history_options {
	struct number_ranges pids, tids, cpus, priorities; /* empty: all */
	struct time_range window;
	bool idle_only; /* switches to and from idle; idle time is charged to the task before it */
	enum preemption_choice preemptions;
	bool wants_priorities;
	bool wants_stacks, wants_totals, wants_migrations; /* totals include migrations */
};

struct history_entry {
	const struct sched_event *event;
	uint64_t time; /* the event's, or the window's end for a run that outlasts it */
	uint64_t wait, delay, run; /* of the task that leaves, in a switch */
	uint64_t delay_before_migration; /* the part of the delay until its last move */
	int32_t priority; /* if those are wanted */
};

/* What the tracker keeps for each task. */
struct task_history {
	struct spread runs;
	uint64_t waits[TASK_STATE_COUNT]; /* by the state in which it left its CPU */
	uint64_t delay, migrations;

	/* What preceded the run that is under way. */
	uint64_t last_wait, last_delay, last_delay_before_migration;
	uint64_t migrated_at;
	enum task_state last_wait_state;
	/* Of an idle task: who ran before it, and where that one stopped. */
	struct sched_task *predecessor;
	struct idle_cause *cause;
};

struct idle_cause {
	uint32_t cpu;
	const char *stack;
	uint64_t time, count;
};

struct history {
	struct sched_tracker tracker;
	const struct history_options *options;
	/* Gets switches, wake-ups and migrations that pass the filters. Optional. */
	void (*show)(void *context, const struct history_entry *entry, struct buffer *output);
	void *show_context;

	uint64_t first_time, last_time; /* of the switches in the window */
	bool has_chosen_switch;
	VECTOR(struct idle_cause *) idle_causes;
	struct hash_table causes_by_key;
	struct string_pool stacks;
	struct buffer scratch;
};

/* Deinitialise it also on error. */
MUST_USE struct error *history_init(struct history *history, const struct history_options *options,
				    const struct recording *recording, const struct trace_catalog *catalog);
/* Notes the columns that the recording cannot fill. */
void history_note_omissions(const struct history *history, struct notes *notes);
void history_deinit(struct history *history);

static inline struct task_history *history_of(struct sched_task *task)
{
	return (struct task_history *)task->data;
}
