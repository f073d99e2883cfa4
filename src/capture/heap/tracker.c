#include "capture/heap/tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/heap/book.h"
#include "capture/heap/gaps.h"
#include "capture/heap/message.h"
#include "capture/python/snapshot.h"
#include "capture/record/running_state.h"
#include "perfdata/side_band.h"

#define BUSY_PACE (2 * NANOSECONDS_PER_MILLISECOND)
#define USUAL_PACE (10 * NANOSECONDS_PER_MILLISECOND)
#define SWEEP_PACE NANOSECONDS_PER_SECOND

enum { BUSY_BYTES = AGENT_LANE_BYTES / 4 };

/* From its agent's start, after a fork or an exec, until its next exec or its end. */
struct heap_process {
	struct agent_link *link;
	struct heap_book book;
	struct python_codes codes;
	struct hash_table threads; /* the tids of the living, as keys */
	char name[PROGRAM_NAME_BYTES];
	uint64_t end_time; /* or 0 */
	bool has_vanished;
};

/* A message, or with HEAP_ACTIONS the start of an agent. */
struct arrival {
	uint64_t time; /* the message's, unless the agent's clock is ahead of ours */
	struct heap_process *process;
	struct heap_message message;
	struct agent_snapshot *snapshot; /* or NULL */
	struct heap_stack *stack; /* once it is unwound */
};

struct heap_tracker {
	const struct plan *plan;
	struct python_sampler *python;
	struct agent_listener listener;
	struct heap_gaps gaps;
	VECTOR(struct heap_process *) processes;
	/* By pid, as of the records that have been taken: those with an agent, and the names of those yet without. */
	struct hash_table running, starting;
	struct hash_table last_owners; /* by the tid of a thread that has ended: its pid, as a pointer */
	uint64_t latest_time; /* no later sample gets an earlier one */
	uint64_t next_drain, next_sweep;

	VECTOR(struct arrival) arrivals; /* in order; the latest wait for the next drain */
	size_t taken, unwound;
	size_t received_bytes;
	bool has_received;
	uint64_t drain_time;
	struct arena arena;
	struct buffer scratch;
};

struct heap_tracker *heap_tracker_create(const struct plan *plan, struct python_sampler *python)
{
	if (!plan->options->heap)
		return NULL;
	struct heap_tracker *tracker = NEW(struct heap_tracker);

	*tracker = (struct heap_tracker){ plan, python, AGENT_LISTENER_CLOSED };
	return tracker;
}

static void destroy_process(struct heap_process *process)
{
	agent_link_destroy(process->link);
	heap_book_deinit(&process->book);
	if (process->codes.functions)
		python_codes_deinit(&process->codes);
	hash_table_deinit(&process->threads);
	free(process);
}

void heap_tracker_destroy(struct heap_tracker *tracker)
{
	if (!tracker)
		return;
	VECTOR_FOR_EACH (arrival, &tracker->arrivals)
		free(arrival->snapshot);
	VECTOR_FOR_EACH (process, &tracker->processes)
		destroy_process(*process);
	VECTOR_DEINIT(&tracker->arrivals);
	VECTOR_DEINIT(&tracker->processes);
	hash_table_deinit(&tracker->running);
	hash_table_deinit(&tracker->last_owners);
	hash_table_deinit_freeing(&tracker->starting);
	agent_listener_close(&tracker->listener);
	arena_deinit(&tracker->arena);
	buffer_deinit(&tracker->scratch);
	free(tracker);
}

static bool is_runnable(const char *command)
{
	AUTO_STRING_LIST folders = { 0 };

	if (strchr(command, '/'))
		return !access(command, X_OK);
	string_list_split(&folders, getenv("PATH") ?: "/bin:/usr/bin", ":");
	VECTOR_FOR_EACH (folder, &folders) {
		AUTO_FREE char *path = format_string("%s/%s", *folder, command);

		if (!access(path, X_OK))
			return true;
	}
	return false;
}

static int note_environment(void *context, char *const *environment)
{
	*(bool *)context = environment != environ;
	return 0;
}

struct error *heap_tracker_invite(struct heap_tracker *tracker, const char *command,
				  const struct agent_launch **launch)
{
	if (!tracker)
		return NULL;
	struct agent_settings wanted = {
		.jobs = AGENT_JOB_HEAP | (tracker->python ? AGENT_JOB_HEAP_PYTHON : 0),
		.clock = tracker->plan->clock_id,
		.heap_interval = record_options_heap_interval(tracker->plan->options)
	};
	struct agent_launch *own = &tracker->listener.launch;
	bool can_load = false;

	TRY(error_prefix(agent_listener_open(&tracker->listener, wanted), "--heap"));
	if (*launch && (*launch)->settings.version)
		agent_listener_include(&tracker->listener, &(*launch)->settings);
	*launch = own;
	agent_launch_start(own, (struct agent_target){ AT_FDCWD, command, true }, environ, note_environment,
			   &can_load);
	/* That there is no such program is said when it is started. */
	if (!can_load && is_runnable(command))
		return error_create(
			"--heap cannot load its agent into %s, which is static, setuid, sanitized or "
			"built for another C library; link it dynamically, or see where it touches "
			"new memory with -e page-faults",
			command);
	return NULL;
}

uint64_t heap_tracker_next_drain(const struct heap_tracker *tracker)
{
	return tracker ? tracker->next_drain : UINT64_MAX;
}

void heap_tracker_begin_drain(struct heap_tracker *tracker)
{
	if (!tracker)
		return;
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);

	tracker->drain_time = clock_nanoseconds(tracker->plan->clock_id);
	if (now < tracker->next_sweep)
		return;
	tracker->next_sweep = now + SWEEP_PACE;
	/* Its EXIT may have been lost. */
	VECTOR_FOR_EACH (process, &tracker->processes)
		(*process)->has_vanished = kill((*process)->link->pid, 0) && errno == ESRCH;
}

struct reception {
	struct heap_tracker *tracker;
	struct heap_process *process;
};

static void receive(void *context, uint32_t type, const void *body, size_t size)
{
	const struct reception *reception = context;
	struct arrival arrival = { .process = reception->process };
	struct heap_message *message = &arrival.message;
	const struct agent_link *link = arrival.process->link;

	reception->tracker->received_bytes += size;
	if (type == AGENT_PYTHON_CODE && arrival.process->codes.functions)
		python_codes_add(&arrival.process->codes, body, size);
	if (type != AGENT_HEAP || !heap_message_read(body, size, message, &arrival.snapshot))
		return;
	/* In another namespace its threads have other numbers. */
	if (link->channel->heap.pid != link->pid || message->tid <= 0)
		message->tid = link->pid;
	arrival.time = MAXIMUM(message->time, link->start_time);
	VECTOR_PUSH(&reception->tracker->arrivals, arrival);
}

static void greet(struct heap_tracker *tracker, struct agent_link *link)
{
	struct heap_process *process = NEW(struct heap_process);

	*process = (struct heap_process){ link,
					  { tracker->plan, link->pid },
					  { python_sampler_functions(tracker->python), link->pid },
					  .name = "a child" };
	hash_table_add(&process->threads, (uint32_t)link->pid, process);
	VECTOR_PUSH(&tracker->processes, process);
	VECTOR_PUSH(&tracker->arrivals,
		    (struct arrival){ link->start_time, process, { .action = HEAP_ACTIONS } });
}

/* Under a coarse clock, memory is released before it is got again. */
static int compare_arrivals(const void *left, const void *right)
{
	const struct arrival *a = left, *b = right;

	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return COMPARE(a->message.time, b->message.time) ?: COMPARE(b->message.action, a->message.action);
}

/*
 * This comes after the look at the rings, so all that a process sent before an EXIT among them is here. And a
 * message is taken only if its time is before this began, so all that it depends on is here too.
 */
static void receive_all(struct heap_tracker *tracker)
{
	tracker->has_received = true;
	for (struct agent_link *link; (link = agent_listener_accept(&tracker->listener));)
		greet(tracker, link);
	VECTOR_FOR_EACH (process, &tracker->processes) {
		agent_link_receive((*process)->link, receive, &(struct reception){ tracker, *process });
		agent_link_give_back((*process)->link);
	}
	uint64_t now = clock_nanoseconds(tracker->plan->clock_id);

	VECTOR_FOR_EACH (arrival, &tracker->arrivals)
		arrival->time = MINIMUM(arrival->time, now);
	VECTOR_SORT(&tracker->arrivals, compare_arrivals);
}

/* Its last samples must precede the record that takes its mappings away. */
static void end_process(struct heap_tracker *tracker, int32_t pid, uint64_t time)
{
	struct heap_process *process = hash_table_remove(&tracker->running, (uint32_t)pid);
	AUTO_FREE char *name = hash_table_remove(&tracker->starting, (uint32_t)pid);

	if (process)
		process->end_time = MAXIMUM(time, 2) - 1;
	if (name)
		heap_gaps_add_program(&tracker->gaps, GAP_NO_AGENT, name);
}

static void start_process(struct heap_tracker *tracker, struct heap_process *process, uint64_t time)
{
	AUTO_FREE char *name = hash_table_remove(&tracker->starting, (uint32_t)process->link->pid);

	if (name)
		snprintf(process->name, sizeof(process->name), "%s", name);
	end_process(tracker, process->link->pid, time);
	hash_table_add(&tracker->running, (uint32_t)process->link->pid, process);
}

static struct error *unwind(struct heap_tracker *tracker, struct conveyor *conveyor,
			    const struct arrival *arrival)
{
	const struct planned_event *event = tracker->plan->heap_events[HEAP_ALLOCATED];
	const struct agent_snapshot *snapshot = arrival->snapshot;
	const struct python_frame *frames = (const void *)(snapshot + 1);
	struct python_codes *codes = &arrival->process->codes;
	struct python_sample *stack = ARENA_NEW(&tracker->arena, struct python_sample);
	struct trailer trailer = running_state_trailer(tracker->plan);

	trailer.pid = trailer.tid = codes->pid;
	trailer.time = arrival->message.time;
	python_codes_announce(codes, &trailer, conveyor_side_band(conveyor));
	python_sample_set_frames(stack, codes, frames, snapshot->frame_count, &tracker->arena);
	stack->stack =
		(struct span){ (const uint8_t *)(frames + snapshot->frame_count), snapshot->stack_size };
	tracker->scratch.size = 0;
	heap_sample_put(&tracker->scratch, event,
			&(struct heap_sample){ codes->pid, arrival->message.tid, arrival->message.time,
					       .misc = PERF_RECORD_MISC_USER,
					       .registers = snapshot->registers });
	conveyor_add_snapshot(conveyor, event,
			      arena_copy(&tracker->arena, tracker->scratch.data, tracker->scratch.size),
			      stack);
	return conveyor_end_record(conveyor, NULL);
}

struct error *heap_tracker_advance(struct heap_tracker *tracker, struct conveyor *conveyor, uint64_t time)
{
	if (!tracker)
		return NULL;
	if (!tracker->has_received)
		receive_all(tracker);
	/* What is later may need a mapping that the look at the rings has missed. */
	if (time == UINT64_MAX)
		time = tracker->drain_time;
	while (tracker->taken < tracker->arrivals.count &&
	       tracker->arrivals.items[tracker->taken].time <= time) {
		struct arrival *arrival = &tracker->arrivals.items[tracker->taken++];

		arrival->message.time = tracker->latest_time = MAXIMUM(tracker->latest_time, arrival->time);
		if (arrival->message.action == HEAP_ACTIONS)
			start_process(tracker, arrival->process, arrival->time);
		else if (arrival->snapshot)
			TRY(unwind(tracker, conveyor, arrival));
	}
	return NULL;
}

/* A block outlives its thread, and readers find a sample's mappings by the thread's number. */
static void follow_tid(struct heap_tracker *tracker, const struct task_record *task, bool has_ended)
{
	void *owner = (void *)(uintptr_t)task->pid; /* NOLINT(performance-no-int-to-ptr) */

	if (has_ended && task->tid != task->pid && owner)
		hash_table_put(&tracker->last_owners, (uint32_t)task->tid, owner);
	void *last = has_ended ? NULL : hash_table_remove(&tracker->last_owners, (uint32_t)task->tid);
	struct heap_process *process = hash_table_get(&tracker->running, (uintptr_t)last);

	if (process && last != owner)
		hash_table_put(&process->book.lost_tids, (uint32_t)task->tid, process);
}

static void follow_task(struct heap_tracker *tracker, const struct record *record, uint64_t time)
{
	struct task_record task;

	if (error_discard(task_record_decode(record, &task)))
		return;
	struct heap_process *process = hash_table_get(&tracker->running, (uint32_t)task.pid);

	follow_tid(tracker, &task, record->type == PERF_RECORD_EXIT);
	if (process && record->type == PERF_RECORD_EXIT)
		hash_table_remove(&process->threads, (uint32_t)task.tid);
	else if (process && task.tid != task.pid)
		hash_table_put(&process->threads, (uint32_t)task.tid, process);
	if (process && record->type == PERF_RECORD_EXIT ? !process->threads.count : task.tid == task.pid)
		end_process(tracker, task.pid, time);
}

void heap_tracker_follow(struct heap_tracker *tracker, const struct event *layout,
			 const struct record *record)
{
	struct comm_record comm;
	struct heap_process *process;

	if (!tracker)
		return;
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		follow_task(tracker, record, record_time(layout, record));
	} else if (record->type == PERF_RECORD_MMAP2) {
		if ((process = hash_table_get(&tracker->running, load_u32(record->body))))
			code_history_add(&process->book.code, layout, record);
	} else if (record->type == PERF_RECORD_COMM && !error_discard(comm_record_decode(record, &comm)) &&
		   comm.is_exec) {
		end_process(tracker, comm.pid, record_time(layout, record));
		hash_table_add(&tracker->starting, (uint32_t)comm.pid, copy_string(comm.comm));
	}
}

static bool is_wrapper(const struct heap_status *status, uint64_t address)
{
	for (size_t i = 0; i < HEAP_MOST_WRAPPERS; i++)
		if (code_range_holds(status->wrappers[i], address))
			return true;
	return false;
}

void heap_tracker_take_stack(struct heap_tracker *tracker, const struct record *record)
{
	struct sample sample = { 0 };
	uint32_t first = 1; /* after the mark of user space */

	while (!tracker->arrivals.items[tracker->unwound].snapshot)
		tracker->unwound++;
	struct arrival *arrival = &tracker->arrivals.items[tracker->unwound++];

	error_discard(sample_decode(tracker->plan->heap_events[HEAP_ALLOCATED]->stored, record, &sample));
	while (first < sample.callchain_count &&
	       is_wrapper(&arrival->process->link->channel->heap, sample.callchain[first]))
		first++;
	tracker->scratch.size = 0;
	buffer_reserve(&tracker->scratch, sizeof(uint64_t));
	/* Readers take the first address as it is. So it must be in the call, and not the one after. */
	for (uint32_t i = first; i < sample.callchain_count; i++)
		put_u64(&tracker->scratch, sample.callchain[i] - (i == first));
	arrival->stack = heap_book_stack(
		&arrival->process->book,
		(struct span){ (const uint8_t *)tracker->scratch.data, tracker->scratch.size }, record->misc);
}

static void close_ended(struct heap_tracker *tracker, struct buffer *out)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (slot, &tracker->processes) {
		struct heap_process *process = *slot;

		if (!process->end_time) {
			tracker->processes.items[kept++] = process;
			continue;
		}
		heap_book_close(&process->book, process->end_time, out);
		heap_gaps_add_status(&tracker->gaps, &process->link->channel->heap, process->name);
		destroy_process(process);
	}
	tracker->processes.count = kept;
}

static void apply_arrivals(struct heap_tracker *tracker, struct buffer *out)
{
	size_t kept = 0;

	for (size_t i = 0; i < tracker->arrivals.count; i++) {
		struct arrival arrival = tracker->arrivals.items[i];

		if (i >= tracker->taken && !arrival.process->end_time) {
			tracker->arrivals.items[kept++] = arrival;
			continue;
		}
		if (i < tracker->taken && arrival.message.action != HEAP_ACTIONS &&
		    !arrival.snapshot == !arrival.stack)
			heap_book_apply(&arrival.process->book, &arrival.message, arrival.stack, out);
		tracker->gaps.allocations += arrival.stack != NULL;
		free(arrival.snapshot);
	}
	tracker->arrivals.count = kept;
	tracker->taken = tracker->unwound = 0;
}

static void end_running(struct heap_tracker *tracker, bool only_vanished)
{
	VECTOR_FOR_EACH (process, &tracker->processes)
		if (((*process)->has_vanished || !only_vanished) &&
		    hash_table_get(&tracker->running, (uint32_t)(*process)->link->pid) == *process)
			end_process(tracker, (*process)->link->pid, tracker->latest_time + 1);
}

void heap_tracker_end_drain(struct heap_tracker *tracker, struct buffer *out)
{
	if (!tracker)
		return;
	tracker->latest_time = MAXIMUM(tracker->latest_time, tracker->drain_time);
	end_running(tracker, true);
	apply_arrivals(tracker, out);
	close_ended(tracker, out);
	tracker->next_drain = clock_nanoseconds(CLOCK_MONOTONIC) +
			      (tracker->received_bytes > BUSY_BYTES ? BUSY_PACE : USUAL_PACE);
	tracker->received_bytes = 0;
	tracker->has_received = false;
	arena_deinit(&tracker->arena);
	tracker->arena = (struct arena){ 0 };
}

void heap_tracker_finish(struct heap_tracker *tracker, struct buffer *out)
{
	if (!tracker)
		return;
	end_running(tracker, false);
	apply_arrivals(tracker, out);
	close_ended(tracker, out);
	heap_gaps_explain(&tracker->gaps, tracker->plan->notes);
}
