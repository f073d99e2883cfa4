#include "analysis/sched/tracker.h"

#include "base/clock.h"

enum { FLAG_HARD_INTERRUPT = 0x08, FLAG_SOFT_INTERRUPT = 0x10 };

/* Two wakers can race for a task. A second wake-up much later shows that the task ran unseen. */
#define WAKEUP_RACE_WINDOW (10 * NANOSECONDS_PER_MILLISECOND)

void sched_tracker_init(struct sched_tracker *tracker, const struct recording *recording,
			const struct trace_catalog *catalog, const struct sched_listener *listener)
{
	*tracker = (struct sched_tracker){ .listener = *listener, .recording = recording };
	tracker->unwanted_events = NEW_ARRAY(bool, recording->events.count);
	sched_sources_init(&tracker->sources, recording, catalog, listener->prefers_waking);
	for (size_t i = 0; i < recording->events.count; i++) {
		enum sched_event_kind *kind = &tracker->sources.by_event[i].kind;

		if ((*kind == SCHED_RUNTIME && !listener->wants_runtimes) ||
		    (*kind == SCHED_MIGRATION && !listener->wants_migrations))
			*kind = SCHED_UNRELATED;
		tracker->unwanted_events[i] = *kind == SCHED_UNRELATED && !listener->other;
	}
	VECTOR_RESIZE(&tracker->cpus,
		      MINIMUM(MAXIMUM(recording->features.cpus_available, 1), SCHED_MOST_CPUS));
	VECTOR_FOR_EACH (event, &recording->events)
		tracker->has_cpu_numbers |= event_has(*event, PERF_SAMPLE_CPU);
}

void sched_tracker_deinit(struct sched_tracker *tracker)
{
	free(tracker->unwanted_events);
	sched_sources_deinit(&tracker->sources);
	VECTOR_DEINIT(&tracker->tasks);
	VECTOR_DEINIT(&tracker->cpus);
	hash_table_deinit(&tracker->tasks_by_tid);
	string_pool_deinit(&tracker->names);
	arena_deinit(&tracker->arena);
}

struct error *sched_tracker_require_switches(const struct sched_tracker *tracker)
{
	if (tracker->sources.has_switches || tracker->sources.has_switch_records)
		return NULL;
	return error_create("%s has no context switches; record them with 'brisk sched record COMMAND', or "
			    "without root with 'brisk record --switch-events COMMAND'",
			    tracker->recording->name);
}

static struct sched_task *create_task(struct sched_tracker *tracker, int32_t tid)
{
	struct sched_task *task =
		arena_allocate(&tracker->arena, sizeof(*task) + tracker->listener.task_data_size);

	task->tid = tid;
	task->pid = task->parent = -1;
	task->number = (uint32_t)tracker->tasks.count;
	task->losses_seen = tracker->losses;
	task->comm = tid ? "" : "swapper";
	VECTOR_PUSH(&tracker->tasks, task);
	if (tid) {
		hash_table_put(&tracker->tasks_by_tid, (uint32_t)tid, task);
		tracker->recent_tasks[(uint32_t)tid % RECENT_TASKS] = task;
	}
	return task;
}

static void forget_state(struct sched_task *task)
{
	task->state = task->left_as = TASK_UNKNOWN;
	task->since = task->left_at = 0;
	task->was_woken_early = false;
}

/* Whatever was lost may have concerned any task but those that still run on other CPUs. */
static void apply_losses(const struct sched_tracker *tracker, struct sched_task *task)
{
	if (task->state != TASK_RUNNING || tracker->cpus.items[task->cpu].current != task)
		forget_state(task);
	task->losses_seen = tracker->losses;
}

static struct sched_task *meet_task(struct sched_tracker *tracker, int32_t tid, uint32_t cpu)
{
	struct sched_task *task = create_task(tracker, tid);

	if (!tid) {
		task->cpu = cpu;
		tracker->cpus.items[cpu].idle = task;
	}
	return task;
}

static ALWAYS_INLINE struct sched_task *find_task(struct sched_tracker *tracker, int32_t tid, uint32_t cpu)
{
	struct sched_task *task =
		tid ? tracker->recent_tasks[(uint32_t)tid % RECENT_TASKS] : tracker->cpus.items[cpu].idle;

	if (UNLIKELY(!task || task->tid != tid)) {
		task = hash_table_get(&tracker->tasks_by_tid, (uint32_t)tid) ?: meet_task(tracker, tid, cpu);
		if (tid)
			tracker->recent_tasks[(uint32_t)tid % RECENT_TASKS] = task;
	}
	if (UNLIKELY(task->losses_seen != tracker->losses))
		apply_losses(tracker, task);
	return task;
}

/* COMM records have the longer names of kernel threads, so an event's name serves only without one. */
static ALWAYS_INLINE struct sched_task *task_in_fields(struct sched_tracker *tracker,
						       const struct sched_event *event,
						       const struct trace_field *tid,
						       const struct trace_field *comm)
{
	struct span raw = event->item->sample.raw;
	struct sched_task *task = find_task(tracker, (int32_t)trace_field_integer(tid, raw), event->cpu);

	if (UNLIKELY(!task->is_named && task->tid)) {
		struct span name = trace_field_text(comm, raw);

		task->comm = string_pool_add(&tracker->names, (const char *)name.data, name.size);
	}
	return task;
}

/* A task that has been reaped records its last events with the tid -1. */
static struct sched_task *sampled_task(struct sched_tracker *tracker, const struct item *item, uint32_t cpu)
{
	struct sched_task *current = tracker->cpus.items[cpu].current;

	if (item->sample.tid < 0 && current)
		return current;

	struct sched_task *task = find_task(tracker, item->sample.tid, cpu);

	if (UNLIKELY(task->pid < 0))
		task->pid = item->sample.pid;
	if (UNLIKELY(!task->comm[0] && item->thread))
		task->comm = string_pool_add_string(&tracker->names, item->thread->comm);
	return task;
}

static void enter_state(struct sched_tracker *tracker, struct sched_task *task, enum task_state state,
			uint64_t time)
{
	if (tracker->listener.state_ends && task->state != TASK_UNKNOWN)
		tracker->listener.state_ends(tracker->listener.context, task, time);
	task->state = state;
	task->since = time;
}

static struct error *announce(struct sched_tracker *tracker, const struct sched_event *event,
			      struct buffer *output)
{
	const struct sched_listener *listener = &tracker->listener;

	return listener->event ? listener->event(listener->context, event, output) : NULL;
}

/* A switch that does not fit what we know shows that events are missing. */
static void reconcile(const struct sched_tracker *tracker, const struct sched_event *event)
{
	struct sched_task *current = tracker->cpus.items[event->cpu].current;
	struct sched_task *leaving = event->task, *arriving = event->other;

	if (leaving && (leaving->state != TASK_RUNNING || (arriving && leaving != current)))
		forget_state(leaving);
	if (leaving && arriving && current && current != leaving && current->cpu == event->cpu &&
	    current->state == TASK_RUNNING)
		forget_state(current);
	if (arriving && (arriving->state == TASK_RUNNING || arriving->state == TASK_DEAD))
		forget_state(arriving);
}

static struct error *follow_switch(struct sched_tracker *tracker, const struct sched_event *event,
				   struct buffer *output)
{
	struct sched_task *leaving = event->task, *arriving = event->other;

	reconcile(tracker, event);
	TRY(announce(tracker, event, output));
	tracker->switches++;
	if (leaving) {
		enter_state(tracker, leaving, event->departure.state, event->time);
		leaving->left_at = event->time;
		leaving->left_as = event->departure.state;
	}
	if (arriving) {
		enter_state(tracker, arriving, TASK_RUNNING, event->time);
		arriving->cpu = event->cpu;
		arriving->was_woken_early = false;
	}
	tracker->cpus.items[event->cpu].current = arriving;
	return NULL;
}

static void follow_wakeup(struct sched_tracker *tracker, struct sched_task *task, uint64_t time)
{
	if (task->state == TASK_RUNNING) {
		task->was_woken_early = tracker->sources.wakeups_come_early;
		return;
	}
	if (task->state == TASK_WOKEN && time_between(task->since, time) > WAKEUP_RACE_WINDOW)
		forget_state(task);
	if (task->state != TASK_WOKEN)
		enter_state(tracker, task, TASK_WOKEN, time);
}

static struct error *take_sample(struct sched_tracker *tracker, struct sched_event *event,
				 struct buffer *output)
{
	const struct item *item = event->item;
	const struct sched_source *source = &tracker->sources.by_event[item->event->index];
	const struct sched_listener *listener = &tracker->listener;
	struct span raw = item->sample.raw;

	event->kind = source->kind;
	if (source->kind == SCHED_UNRELATED)
		return listener->other ? listener->other(listener->context, item,
							 sampled_task(tracker, item, event->cpu)) :
					 NULL;
	event->task = task_in_fields(tracker, event, source->tid, source->comm);
	switch (source->kind) {
	case SCHED_SWITCH:
		if (UNLIKELY(event->task->pid < 0))
			event->task->pid = item->sample.tid == event->task->tid ? item->sample.pid : -1;
		event->other = task_in_fields(tracker, event, source->next_tid, source->next_comm);
		event->departure = sched_sources_departure(&tracker->sources, source, raw);
		return follow_switch(tracker, event, output);
	case SCHED_WAKEUP:
		if (source->success && !trace_field_unsigned(source->success, raw))
			return NULL;
		event->other = sampled_task(tracker, item, event->cpu);
		event->is_from_interrupt = trace_field_unsigned(source->flags, raw) &
					   (FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT);
		TRY(announce(tracker, event, output));
		follow_wakeup(tracker, event->task, event->time);
		return NULL;
	case SCHED_RUNTIME:
		event->runtime = trace_field_unsigned(source->runtime, raw);
		return announce(tracker, event, output);
	default:
		event->other = sampled_task(tracker, item, event->cpu);
		event->from_cpu = (uint32_t)trace_field_unsigned(source->from_cpu, raw);
		event->to_cpu = (uint32_t)trace_field_unsigned(source->to_cpu, raw);
		return announce(tracker, event, output);
	}
}

static struct error *take_switch_record(struct sched_tracker *tracker, struct sched_event *event,
					struct buffer *output)
{
	const struct record *record = event->item->record;
	bool is_leaving = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool names_both = record->type == PERF_RECORD_SWITCH_CPU_WIDE && record_body_size(record) >= 8;

	if (names_both && !is_leaving)
		return NULL;
	event->kind = SCHED_SWITCH;
	*(is_leaving ? &event->task : &event->other) = sampled_task(tracker, event->item, event->cpu);
	if (names_both)
		event->other = find_task(tracker, (int32_t)load_u32(record->body + 4), event->cpu);
	tracker->saw_half_switch |= !names_both;
	event->departure = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ?
				   (struct departure){ TASK_PREEMPTED, 'R' } :
				   (struct departure){ TASK_SLEEPING, 'S' };
	return follow_switch(tracker, event, output);
}

static struct error *take_comm(struct sched_tracker *tracker, const struct sched_event *event)
{
	struct comm_record record;

	TRY(comm_record_decode(event->item->record, &record));
	if (!record.tid)
		return NULL;

	struct sched_task *task = find_task(tracker, record.tid, event->cpu);

	task->comm = string_pool_add_string(&tracker->names, record.comm);
	task->pid = record.pid;
	task->is_named = true;
	task->namings += event->item->sample.tid == record.tid;
	/* The recording of one program begins at its exec, in the middle of a run. */
	if (tracker->sources.has_switch_records && record.is_exec && event->time &&
	    task->state == TASK_UNKNOWN)
		enter_state(tracker, task, TASK_RUNNING, event->time);
	return NULL;
}

static struct error *take_fork(struct sched_tracker *tracker, const struct sched_event *event)
{
	struct task_record record;

	TRY(task_record_decode(event->item->record, &record));
	if (!record.tid)
		return NULL;

	const struct sched_task *parent = hash_table_get(&tracker->tasks_by_tid, (uint32_t)record.parent_tid);
	struct sched_task *task = create_task(tracker, record.tid);

	task->pid = record.pid;
	task->parent = record.parent_tid;
	if (parent) {
		task->comm = parent->comm;
		task->is_named = parent->is_named;
	}
	return NULL;
}

static struct error *take_exit(struct sched_tracker *tracker, struct sched_event *event,
			       struct buffer *output)
{
	struct task_record record;

	TRY(task_record_decode(event->item->record, &record));
	event->task = find_task(tracker, record.tid, event->cpu);
	event->task->has_exited = true;
	/* A program's own events are closed before it leaves its CPU for the last time. */
	if (!tracker->sources.has_switch_records || event->task->state != TASK_RUNNING ||
	    (tracker->switches && !tracker->saw_half_switch))
		return NULL;
	tracker->saw_half_switch = true;
	event->kind = SCHED_SWITCH;
	event->departure = (struct departure){ TASK_DEAD, 'X' };
	return follow_switch(tracker, event, output);
}

static struct error *take_loss(struct sched_tracker *tracker, const struct sched_event *event)
{
	const struct sched_listener *listener = &tracker->listener;

	if (listener->other)
		TRY(listener->other(listener->context, event->item, NULL));
	tracker->losses++;
	tracker->cpus.items[event->cpu].current = NULL;
	if (event->item->sample.cpu == NO_CPU)
		VECTOR_FOR_EACH (cpu, &tracker->cpus)
			cpu->current = NULL;
	return NULL;
}

static struct error *take_item(void *context, struct item *item, struct buffer *output)
{
	struct sched_tracker *tracker = context;
	struct sched_event event = { .item = item,
				     .time = item->sample.time == NO_TIME ? 0 : item->sample.time,
				     .cpu = item->sample.cpu == NO_CPU ? 0 : item->sample.cpu };

	if (UNLIKELY(event.cpu >= tracker->cpus.count)) {
		if (event.cpu >= SCHED_MOST_CPUS)
			return error_create("%s has an event on CPU %u; the limit is %d CPUs",
					    tracker->recording->name, event.cpu, SCHED_MOST_CPUS);
		VECTOR_RESIZE(&tracker->cpus, event.cpu + 1);
	}
	/* A recorder's own start and end, which show in the other records, are not worth a look. */
	if (item_is_sample(item) || tracker->sources.has_switch_records) {
		tracker->first_time = tracker->first_time ?: event.time;
		tracker->last_time = MAXIMUM(tracker->last_time, event.time);
	}
	switch (item->record->type) {
	case PERF_RECORD_SAMPLE:
		return take_sample(tracker, &event, output);
	case PERF_RECORD_COMM:
		return take_comm(tracker, &event);
	case PERF_RECORD_FORK:
		return take_fork(tracker, &event);
	case PERF_RECORD_EXIT:
		return take_exit(tracker, &event, output);
	case PERF_RECORD_LOST:
		return take_loss(tracker, &event);
	default:
		return take_switch_record(tracker, &event, output);
	}
}

static struct error *write_output(void *context, struct buffer *output)
{
	const struct sched_tracker *tracker = context;

	return tracker->sink && output->size ? sink_flush(tracker->sink, output) : NULL;
}

struct consumer sched_tracker_consumer(struct sched_tracker *tracker)
{
	return (struct consumer){
		.context = tracker,
		.record_types = { [PERF_RECORD_COMM] = true,
				  [PERF_RECORD_FORK] = true,
				  [PERF_RECORD_EXIT] = true,
				  [PERF_RECORD_LOST] = true,
				  [PERF_RECORD_SWITCH] = tracker->sources.has_switch_records,
				  [PERF_RECORD_SWITCH_CPU_WIDE] = tracker->sources.has_switch_records },
		.unwanted_events = tracker->unwanted_events,
		.commit = take_item,
		.commit_output = write_output,
	};
}

void sched_tracker_finish(struct sched_tracker *tracker)
{
	VECTOR_FOR_EACH (task, &tracker->tasks) {
		if ((*task)->losses_seen != tracker->losses)
			apply_losses(tracker, *task);
		enter_state(tracker, *task, TASK_UNKNOWN, tracker->last_time);
	}
}
