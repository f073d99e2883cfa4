#include "analysis/sched/history.h"

static bool is_chosen(const struct number_ranges *ranges, int64_t number)
{
	return !ranges->count || number_ranges_contain(ranges, (uint32_t)number);
}

static bool accepts_task(const struct history_options *options, const struct sched_task *task)
{
	return is_chosen(&options->pids, task->pid < 0 ? task->tid : task->pid) &&
	       is_chosen(&options->tids, task->tid);
}

/* Of the task that leaves, is woken or is moved. */
static int32_t priority_of(const struct history *history, const struct sched_event *event)
{
	if (!history->options->wants_priorities || !item_is_sample(event->item))
		return 0;
	return (int32_t)trace_field_integer(
		history->tracker.sources.by_event[event->item->event->index].priority,
		event->item->sample.raw);
}

static void show(const struct history *history, const struct history_entry *entry, struct buffer *output)
{
	if (history->show)
		history->show(history->show_context, entry, output);
}

static bool cause_matches(const void *value, const void *wanted)
{
	const struct idle_cause *a = value, *b = wanted;

	return a->cpu == b->cpu && a->stack == b->stack;
}

static struct idle_cause *find_cause(struct history *history, const struct sched_event *event)
{
	history->scratch.size = 0;
	sched_stack_describe(event->item, &history->scratch);

	struct idle_cause wanted = { event->cpu, string_pool_add_string(&history->stacks,
									buffer_string(&history->scratch)) };
	uint64_t key = hash_pointer(wanted.cpu, wanted.stack);
	struct idle_cause *cause = hash_table_find(&history->causes_by_key, key, cause_matches, &wanted);

	if (!cause) {
		cause = copy_bytes(&wanted, sizeof(wanted));
		hash_table_add(&history->causes_by_key, key, cause);
		VECTOR_PUSH(&history->idle_causes, cause);
	}
	return cause;
}

static void note_arrival(struct history *history, const struct sched_event *event)
{
	const struct sched_task *task = event->other;
	struct task_history *kept = history_of(event->other);
	bool was_ready =
		task->state == TASK_WOKEN ||
		((task->state == TASK_PREEMPTED || task->state == TASK_YIELDED) &&
		 !sched_task_is_idle(task) &&
		 sched_sources_count_preemptions(&history->tracker.sources, history->options->preemptions));

	kept->last_wait = time_between(task->left_at, event->time);
	kept->last_wait_state = task->left_as;
	kept->last_delay = was_ready ? time_between(task->since, event->time) : 0;
	kept->last_delay_before_migration = was_ready ? time_between(task->since, kept->migrated_at) : 0;
	if (history->options->idle_only && sched_task_is_idle(task)) {
		kept->predecessor = event->task;
		kept->cause = history->options->wants_stacks ? find_cause(history, event) : NULL;
	}
}

static void count_run(struct task_history *kept, const struct history_entry *entry)
{
	spread_add(&kept->runs, entry->run);
	kept->waits[kept->last_wait_state] += entry->wait;
	kept->delay += entry->delay;
	if (kept->predecessor)
		spread_add(&history_of(kept->predecessor)->runs, entry->run);
	if (kept->cause) {
		kept->cause->time += entry->run;
		kept->cause->count++;
	}
}

static void take_departure(struct history *history, const struct sched_event *event, struct buffer *output)
{
	const struct history_options *options = history->options;
	struct task_history *kept = history_of(event->task);
	uint64_t start = event->task->since; /* 0 if we did not see it arrive */
	struct history_entry entry = { event, MINIMUM(event->time, options->window.last),
				       .priority = priority_of(history, event) };

	if (event->time < options->window.first || (start ? start : event->time) > options->window.last)
		return;
	if (!history->first_time)
		history->first_time =
			options->window.first && start ? MAXIMUM(start, options->window.first) : entry.time;
	history->last_time = MAXIMUM(history->last_time, entry.time);
	if (!is_chosen(&options->cpus, event->cpu) || !accepts_task(options, event->task) ||
	    !is_chosen(&options->priorities, entry.priority))
		return;
	history->has_chosen_switch = true;
	if (options->idle_only && !sched_task_is_idle(event->task)) {
		if (sched_task_is_idle(event->other))
			show(history, &entry, output);
		return;
	}
	if (start) {
		entry.wait = kept->last_wait;
		entry.delay = kept->last_delay;
		entry.delay_before_migration = kept->last_delay_before_migration;
		entry.run = time_between(MAXIMUM(start, options->window.first), entry.time);
	} else {
		kept->predecessor = NULL;
		kept->cause = NULL;
	}
	if (options->wants_totals)
		count_run(kept, &entry);
	show(history, &entry, output);
}

static struct error *take_event(void *context, const struct sched_event *event, struct buffer *output)
{
	struct history *history = context;
	const struct history_options *options = history->options;

	if (event->kind == SCHED_SWITCH) {
		if (event->task)
			take_departure(history, event, output);
		if (event->other)
			note_arrival(history, event);
		return NULL;
	}
	if (event->kind == SCHED_MIGRATION)
		history_of(event->task)->migrated_at = event->time;
	if (options->idle_only || event->time < options->window.first || event->time > options->window.last ||
	    !is_chosen(&options->cpus, event->cpu) ||
	    !is_chosen(&options->priorities, priority_of(history, event)))
		return NULL;
	if (event->kind == SCHED_MIGRATION)
		history_of(event->task)->migrations++;
	if (accepts_task(options, event->task) || accepts_task(options, event->other))
		show(history, &(struct history_entry){ event, event->time }, output);
	return NULL;
}

struct error *history_init(struct history *history, const struct history_options *options,
			   const struct recording *recording, const struct trace_catalog *catalog)
{
	*history = (struct history){ .options = options };
	sched_tracker_init(&history->tracker, recording, catalog,
			   &(struct sched_listener){
				   history, sizeof(struct task_history), .prefers_waking = true,
				   .wants_migrations = options->wants_migrations || options->wants_totals,
				   .event = take_event });
	if (options->cpus.count && !history->tracker.has_cpu_numbers)
		return error_create("%s has no CPU numbers; record with --sample-cpu", recording->name);
	if (options->wants_priorities && history->tracker.sources.has_switch_records)
		return error_create("%s has no priorities; record with 'brisk sched record COMMAND'",
				    recording->name);
	return sched_tracker_require_switches(&history->tracker);
}

void history_note_omissions(const struct history *history, struct notes *notes)
{
	if (!history->has_chosen_switch)
		notes_add(notes, "%s has no context switch of the chosen tasks, CPUs and times",
			  history->tracker.recording->name);
	if (!history->tracker.sources.has_wakeups)
		notes_add(
			notes,
			"%s has no wake-ups, so the delays after a sleep are not known and show as 0; 'brisk sched record' records them",
			history->tracker.recording->name);
}

void history_deinit(struct history *history)
{
	sched_tracker_deinit(&history->tracker);
	VECTOR_DEINIT(&history->idle_causes);
	hash_table_deinit_freeing(&history->causes_by_key);
	string_pool_deinit(&history->stacks);
	buffer_deinit(&history->scratch);
}
