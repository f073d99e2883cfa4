#include "analysis/sched/latency.h"

#include <inttypes.h>

static struct latency_totals *totals_of(struct sched_task *task)
{
	return (struct latency_totals *)task->data;
}

static void add_delay(struct latency_totals *totals, uint64_t start, uint64_t end)
{
	uint64_t delay = time_between(start, end);

	totals->delays++;
	totals->total_delay += delay;
	if (delay > totals->longest_delay) {
		totals->longest_delay = delay;
		totals->longest_delay_end = end;
	}
}

/* When the wait that ends now began, or 0 if it is not known or not to be counted. */
static uint64_t start_of_delay(const struct latency *latency, const struct sched_task *task)
{
	bool counts_preemptions = latency->counts_preemptions;

	if (!latency->tracker.sources.has_wakeups && !counts_preemptions)
		return 0;
	if (task->left_as == TASK_YIELDED || (task->left_as == TASK_PREEMPTED && counts_preemptions))
		return task->left_at;
	if (task->state == TASK_WOKEN)
		return task->since;
	return task->was_woken_early && task->state != TASK_PREEMPTED ? task->left_at : 0;
}

static void count_arrival(struct latency *latency, struct sched_task *task, uint64_t time)
{
	struct latency_totals *totals = totals_of(task);
	bool has_wakeups = latency->tracker.sources.has_wakeups;
	uint64_t ready_at = start_of_delay(latency, task);

	latency->uncounted_preemptions += !ready_at && task->state == TASK_PREEMPTED;
	if (ready_at)
		add_delay(totals, ready_at, time);
	/* As in perf, a task that was woken before the recording began still gets its row. */
	if (ready_at || !has_wakeups ||
	    (task->state == TASK_UNKNOWN && !totals->switches && !totals->runtime))
		totals->switches++;
}

static struct error *take_event(void *context, const struct sched_event *event, UNUSED struct buffer *output)
{
	struct latency *latency = context;
	const struct number_ranges *cpus = &latency->options->cpus;

	if (cpus->count && !number_ranges_contain(cpus, event->cpu))
		return NULL;
	if (event->kind == SCHED_RUNTIME)
		totals_of(event->task)->runtime += event->runtime;
	if (event->kind != SCHED_SWITCH)
		return NULL;
	if (event->task && !latency->tracker.sources.has_runtimes)
		totals_of(event->task)->runtime += time_between(event->task->since, event->time);
	if (event->other && !sched_task_is_idle(event->other))
		count_arrival(latency, event->other, event->time);
	return NULL;
}

static uint64_t average_of(const struct latency_row *row)
{
	return latency_average(&row->totals);
}

static uint64_t longest_of(const struct latency_row *row)
{
	return row->totals.longest_delay;
}

static uint64_t switches_of(const struct latency_row *row)
{
	return row->totals.switches;
}

static uint64_t runtime_of(const struct latency_row *row)
{
	return row->totals.runtime;
}

static uint64_t tid_of(const struct latency_row *row)
{
	return (uint32_t)row->tid;
}

/* In the default order. Those that the user leaves out break ties. */
static const struct latency_key {
	const char *name;
	uint64_t (*value)(const struct latency_row *row);
} keys[] = {
	{ "avg", average_of },	   { "max", longest_of }, { "switch", switches_of },
	{ "runtime", runtime_of }, { "pid", tid_of },
};

static struct error *add_key(struct latency *latency, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (text_equal(name, keys[i].name)) {
			VECTOR_PUSH(&latency->keys, &keys[i]);
			return NULL;
		}
	}
	return error_usage("unknown sort key '%s'; choose from avg, max, switch, runtime and pid", name);
}

struct error *latency_init(struct latency *latency, const struct latency_options *options,
			   const struct recording *recording, const struct trace_catalog *catalog)
{
	*latency = (struct latency){ .options = options };
	sched_tracker_init(&latency->tracker, recording, catalog,
			   &(struct sched_listener){ latency, sizeof(struct latency_totals),
						     .wants_runtimes = true, .event = take_event });
	latency->counts_preemptions =
		sched_sources_count_preemptions(&latency->tracker.sources, options->preemptions);
	VECTOR_FOR_EACH (name, &options->sort_keys)
		TRY(add_key(latency, *name));
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		VECTOR_PUSH(&latency->keys, &keys[i]);
	if (options->cpus.count && !latency->tracker.has_cpu_numbers)
		return error_create("%s has no CPU numbers; record with --sample-cpu", recording->name);
	return sched_tracker_require_switches(&latency->tracker);
}

static void add_task(struct latency_row *row, struct sched_task *task)
{
	const struct latency_totals *part = totals_of(task);
	struct latency_totals *sum = &row->totals;

	if (!row->task_count++) {
		row->comm = task->comm;
		row->tid = task->tid;
	}
	sum->runtime += part->runtime;
	sum->switches += part->switches;
	sum->delays += part->delays;
	sum->total_delay += part->total_delay;
	if (part->longest_delay > sum->longest_delay) {
		sum->longest_delay = part->longest_delay;
		sum->longest_delay_end = part->longest_delay_end;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct latency *latency = context;

	VECTOR_FOR_EACH (key, &latency->keys) {
		int order = COMPARE((*key)->value(right), (*key)->value(left));

		if (order)
			return order;
	}
	return 0;
}

static void note_omissions(const struct latency *latency, struct notes *notes)
{
	const char *name = latency->tracker.recording->name;

	if (latency->tracker.sources.has_wakeups) {
		if (latency->uncounted_preemptions && !latency->counts_preemptions)
			notes_add(notes,
				  "waits after a preemption are left out, as in perf 6.1 (%" PRIu64
				  " here); --preemptions counts them",
				  latency->uncounted_preemptions);
	} else if (latency->counts_preemptions) {
		notes_add(notes, "%s has no wake-ups, so the delays are only those after a preemption", name);
	} else {
		notes_add(
			notes,
			"%s has no wake-ups, so Avg delay, Max delay, Max delay start and Max delay end cannot be "
			"filled; --preemptions shows the waits after a preemption there, and 'brisk sched record' "
			"records wake-ups",
			name);
	}
}

void latency_finish(struct latency *latency, struct notes *notes)
{
	struct hash_table rows_by_name = { 0 };
	size_t kept = 0;

	VECTOR_RESERVE(&latency->rows, latency->tracker.tasks.count); /* so that rows stay in place */
	VECTOR_FOR_EACH (place, &latency->tracker.tasks) {
		struct sched_task *task = *place;
		uint64_t key = latency->options->per_thread ? task->number : (uintptr_t)task->comm;
		struct latency_row *row = hash_table_get(&rows_by_name, key);

		if (sched_task_is_idle(task) || (!totals_of(task)->switches && !totals_of(task)->runtime))
			continue;
		if (!row) {
			VECTOR_PUSH(&latency->rows, (struct latency_row){ 0 });
			hash_table_add(&rows_by_name, key, row = &VECTOR_LAST(&latency->rows));
		}
		add_task(row, task);
	}
	hash_table_deinit(&rows_by_name);
	VECTOR_FOR_EACH (row, &latency->rows)
		if (row->totals.switches || !latency->tracker.sources.has_wakeups)
			latency->rows.items[kept++] = *row;
	latency->rows.count = kept;
	if (kept)
		qsort_r(latency->rows.items, kept, sizeof(struct latency_row), compare_rows, latency);
	else if (latency->options->cpus.count)
		notes_add(notes, "no task in %s waited for a CPU given with -C",
			  latency->tracker.recording->name);
	note_omissions(latency, notes);
}

void latency_deinit(struct latency *latency)
{
	sched_tracker_deinit(&latency->tracker);
	VECTOR_DEINIT(&latency->rows);
	VECTOR_DEINIT(&latency->keys);
}
