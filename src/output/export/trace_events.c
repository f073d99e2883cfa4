/*
 * The Trace Event format, which Perfetto and Chromium's viewer open. Slices of one track must nest, and
 * a system call does not nest with its thread's turns on a CPU. So calls and samples lie on the thread's
 * own track, while its states, each kind of its waits and the CPUs have tracks in processes that do not exist.
 */

#include "analysis/sched/tracker.h"
#include "analysis/syscalls/tracker.h"
#include "base/clock.h"
#include "base/json.h"
#include "output/export/format.h"
#include "perfdata/off_cpu.h"

/* Above the highest pid that Linux gives. The viewers join tracks by tid alone, so those differ too. */
enum { CPUS_PID = 1 << 23, STATES_PID = 1 << 24, STRETCH_PIDS = 1 << 25 /* times the kind */ };

struct thread_tracks {
	const char *announced_name;
	struct stretch_track {
		const char *announced_name;
		uint64_t end; /* of its last slice */
	} stretches[STRETCH_LIMIT];
};

struct trace_writer {
	const struct export_job *job;
	struct buffer out;
	struct json json;
	struct trace_catalog catalog;
	struct sched_tracker tasks;
	struct call_options call_options;
	struct call_tracker calls;
	VECTOR(struct thread_tracks) threads; /* by the thread's number */
};

static void add_microseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
	json_unsigned(json, key, nanoseconds / NANOSECONDS_PER_MICROSECOND);
	buffer_add_char(json->out, '.');
	buffer_add_zero_padded(json->out, nanoseconds % NANOSECONDS_PER_MICROSECOND, 3);
}

static void begin_event(struct json *json, const char *phase, const char *name, int64_t pid, int64_t tid)
{
	json->line_break = "\n";
	json_open(json, NULL, '{');
	json_text(json, "ph", phase);
	json_text(json, "name", name);
	json_signed(json, "pid", pid);
	json_signed(json, "tid", tid);
}

/* With one argument, unless `key` is NULL. */
static void end_event(struct json *json, const char *key, int64_t value)
{
	if (key) {
		json_open(json, "args", '{');
		json_signed(json, key, value);
		json_close(json, '}');
	}
	json_close(json, '}');
}

static void add_name(struct json *json, const char *what, int64_t pid, int64_t tid, const char *name)
{
	begin_event(json, "M", what, pid, tid);
	json_open(json, "args", '{');
	json_text(json, "name", name);
	json_close(json, '}');
	json_close(json, '}');
}

static void begin_slice(struct json *json, const char *category, const char *name, int64_t pid, int64_t tid,
			uint64_t start, uint64_t end)
{
	begin_event(json, "X", name, pid, tid);
	json_text(json, "cat", category);
	add_microseconds(json, "ts", start);
	add_microseconds(json, "dur", end - start);
}

static void state_ends(void *context, struct sched_task *task, uint64_t time)
{
	static const char *const names[TASK_STATE_COUNT] = {
		[TASK_RUNNING] = "running",  [TASK_WOKEN] = "runnable",	   [TASK_PREEMPTED] = "runnable",
		[TASK_YIELDED] = "runnable", [TASK_SLEEPING] = "sleeping", [TASK_BLOCKED] = "blocked",
	};
	struct trace_writer *writer = context;

	if (sched_task_is_idle(task) || !names[task->state] || !time_between(task->since, time))
		return;
	begin_slice(&writer->json, "state", names[task->state], STATES_PID, (int64_t)STATES_PID + task->tid,
		    task->since, time);
	json_close(&writer->json, '}');
	if (task->state != TASK_RUNNING || !writer->tasks.has_cpu_numbers)
		return;
	begin_slice(&writer->json, "cpu", task->comm, CPUS_PID, (int64_t)CPUS_PID + 1 + task->cpu,
		    task->since, time);
	end_event(&writer->json, "tid", task->tid);
}

static struct error *call_ends(void *context, struct call_thread *thread, UNUSED const struct item *item,
			       UNUSED struct buffer *output)
{
	struct json *json = &((struct trace_writer *)context)->json;
	const struct call *call = &thread->call;
	uint64_t start = call->entered != NO_TIME ? call->entered : call->returned;

	/* A call of which only one end was seen is a slice without length. */
	begin_slice(json, "syscall", call->syscall->name, thread->pid, thread->tid, start,
		    call_has_duration(call) ? call->returned : start);
	end_event(json, call->returned != NO_TIME ? "result" : NULL, call->result);
	return NULL;
}

static void announce_thread(struct trace_writer *writer, const struct thread_view *thread)
{
	if (thread->number >= writer->threads.count)
		VECTOR_RESIZE(&writer->threads, thread->number + 1);
	if (writer->threads.items[thread->number].announced_name == thread->comm)
		return;
	writer->threads.items[thread->number].announced_name = thread->comm;
	add_name(&writer->json, "process_name", thread->pid, thread->pid, thread->process_comm);
	add_name(&writer->json, "thread_name", thread->pid, thread->tid, thread->comm);
}

static void add_instant(struct trace_writer *writer, const struct item *item)
{
	enum call_source_kind kind = writer->calls.sources.by_event[item->event->index].kind;
	bool is_tracepoint = item->event->attribute.type == PERF_TYPE_TRACEPOINT;

	if (item->sample.time == NO_TIME || kind == CALL_SOURCE_ENTRY || kind == CALL_SOURCE_RETURN ||
	    kind == CALL_SOURCE_RUNTIME ||
	    writer->tasks.sources.by_event[item->event->index].kind == SCHED_SWITCH)
		return;
	begin_event(&writer->json, "i",
		    is_tracepoint	 ? item->event->name :
		    item->location->name ?:
					   "[unknown]",
		    item->thread->pid, item->thread->tid);
	json_text(&writer->json, "s", "t");
	json_text(&writer->json, "cat", item->event->name);
	add_microseconds(&writer->json, "ts", item->sample.time);
	json_close(&writer->json, '}');
}

/* The innermost function of the program, for the kernel's is always the same. */
static const char *name_of_stretch(const struct item *item)
{
	for (uint32_t i = 0; i < item->stack->count; i++)
		if (item->stack->frames[i]->name &&
		    item->stack->frames[i]->cpu_mode != PERF_RECORD_MISC_KERNEL)
			return item->stack->frames[i]->name;
	return "[unknown]";
}

/* A stretch may be gathered from several pieces, and then reach back into the one before it. */
static void add_stretch(struct trace_writer *writer, const struct item *item)
{
	const struct thread_view *thread = item->thread;
	enum stretch_kind kind = stretch_kind_of(item->event->name);
	struct stretch_track *track = &writer->threads.items[thread->number].stretches[kind];
	int64_t pid = (int64_t)STRETCH_PIDS * kind;
	uint64_t end = item->sample.time, start = end - MINIMUM(item->sample.period, end);

	if (track->announced_name != thread->comm) {
		AUTO_FREE char *name = format_string("%s %d", thread->comm, thread->tid);

		track->announced_name = thread->comm;
		add_name(&writer->json, "process_name", pid, pid, item->event->name);
		add_name(&writer->json, "thread_name", pid, pid + thread->tid, name);
	}
	/* A sum of short waits covers no time that is known. */
	start = wait_detail_of(&item->sample).is_sum ? end : MINIMUM(MAXIMUM(start, track->end), end);
	if (start < end)
		track->end = end;
	begin_slice(&writer->json, item->event->name, name_of_stretch(item), pid, pid + thread->tid, start,
		    end);
	end_event(&writer->json, "nanoseconds", (int64_t)item->sample.period);
}

static struct error *commit(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct trace_writer *writer = context;

	if (item_is_sample(item)) {
		announce_thread(writer, item->thread);
		if (event_is_stretch(item->event) && item->stack && item->sample.time != NO_TIME)
			add_stretch(writer, item);
		else
			add_instant(writer, item);
	}
	return sink_flush_if_full(writer->job->sink, &writer->out);
}

static void name_scheduler_tracks(struct trace_writer *writer)
{
	const struct sched_tracker *tracker = &writer->tasks;

	if (!tracker->switches)
		return;
	add_name(&writer->json, "process_name", STATES_PID, STATES_PID, "Thread states");
	VECTOR_FOR_EACH (task, &tracker->tasks) {
		AUTO_FREE char *name = format_string("%s %d", (*task)->comm, (*task)->tid);

		if (!sched_task_is_idle(*task))
			add_name(&writer->json, "thread_name", STATES_PID, (int64_t)STATES_PID + (*task)->tid,
				 name);
	}
	for (size_t cpu = 0; tracker->has_cpu_numbers && cpu < tracker->cpus.count; cpu++) {
		AUTO_FREE char *name = format_string("CPU %zu", cpu);

		if (!cpu)
			add_name(&writer->json, "process_name", CPUS_PID, CPUS_PID, "CPUs");
		add_name(&writer->json, "thread_name", CPUS_PID, (int64_t)(CPUS_PID + 1 + cpu), name);
	}
}

static struct error *write_document(struct trace_writer *writer)
{
	const struct export_job *job = writer->job;
	struct consumer consumer = { .context = writer,
				     .needs = NEED_LOCATION | NEED_SYMBOLS,
				     .commit = commit };
	struct json *json = &writer->json;
	struct consumer tasks = sched_tracker_consumer(&writer->tasks),
			calls = call_tracker_consumer(&writer->calls);
	AUTO_BUFFER unused = { 0 };

	VECTOR_FOR_EACH (event, &job->recording->events)
		consumer.needs |= event_is_stretch(*event) ? NEED_STACK : 0;
	memcpy(consumer.record_types, tasks.record_types, sizeof(tasks.record_types));
	tasks.next = &calls;
	calls.next = &consumer;
	json_open(json, NULL, '{');
	json_text(json, "displayTimeUnit", "ns");
	json_open(json, "traceEvents", '[');
	begin_event(json, "M", "process_sort_index", 0, 0);
	end_event(json, "sort_index", 0);
	TRY(job->run(job->context, &tasks));
	sched_tracker_finish(&writer->tasks);
	TRY(call_tracker_finish(&writer->calls, &unused));
	name_scheduler_tracks(writer);
	buffer_add_string(&writer->out, "\n]}\n");
	return sink_flush(job->sink, &writer->out);
}

struct error *export_trace_events(const struct export_job *job)
{
	AUTO_FREE struct trace_writer *writer = NEW(struct trace_writer);

	writer->job = job;
	writer->json.out = &writer->out;
	notes_add_error(job->notes, trace_catalog_read(&writer->catalog, job->recording, job->notes));
	sched_tracker_init(&writer->tasks, job->recording, &writer->catalog,
			   &(struct sched_listener){ writer, .state_ends = state_ends });
	call_tracker_init(&writer->calls, &writer->call_options, job->recording, &writer->catalog);
	writer->calls.listener = (struct call_listener){ writer, .call_ends = call_ends };
	struct error *error = write_document(writer);

	call_tracker_deinit(&writer->calls);
	sched_tracker_deinit(&writer->tasks);
	trace_catalog_deinit(&writer->catalog);
	VECTOR_DEINIT(&writer->threads);
	buffer_deinit(&writer->out);
	return error;
}
