#include "capture/python/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/python/snapshot.h"
#include "capture/python/waits.h"
#include "capture/record/running_state.h"

/* How often to drain: while all frames must be read from outside, and while Python runs at all. */
#define READING_PACE NANOSECONDS_PER_MILLISECOND
#define USUAL_PACE (10 * NANOSECONDS_PER_MILLISECOND)
#define PACE_KEPT_FOR (50 * USUAL_PACE)
#define SWEEP_PACE NANOSECONDS_PER_SECOND

enum {
	MOST_UNANSWERED = 32, /* then something keeps the signal from the agent */
	MOST_EMPTY = 256, /* then the thread is one of native code, and need not pay for snapshots */
};

/* Something that an agent has sent. Without a snapshot it is the agent's start. */
struct arrival {
	uint64_t time;
	struct python_process *process;
	struct python_snapshot *snapshot;
};

struct python_sampler {
	const struct plan *plan;
	struct agent_listener listener;
	struct error *agent_problem; /* why there is none, or NULL */
	struct python_interpreters interpreters;
	struct python_functions functions;
	struct hash_table processes; /* by pid, as of the records that have been taken */
	VECTOR(struct python_process *) pythons; /* those with an agent or an interpreter */
	VECTOR(struct python_process *) ended;
	uint64_t disabled_time; /* when events were last switched off */
	uint64_t samples, lost, samples_without_agent; /* of Python processes */

	/* Times of CLOCK_MONOTONIC. */
	uint64_t now, reading_pace_until, usual_pace_until, next_sweep;

	/* Of this drain. */
	uint64_t drain_number, drain_time;
	struct arena arena;
	VECTOR(struct arrival) arrivals;
	size_t next_arrival, next_waiter;
	const struct record *made;
	struct python_sample *made_sample;
};

struct python_sampler *python_sampler_create(const struct plan *plan)
{
	bool unwinds = false;

	VECTOR_FOR_EACH (event, &plan->events)
		unwinds |= (*event)->call_graph.mode == CALL_GRAPH_UNWIND;
	if (!unwinds || plan->options->no_python || sizeof(void *) != sizeof(uint64_t))
		return NULL;

	struct python_sampler *sampler = NEW(struct python_sampler);
	sampler->plan = plan;
	sampler->listener = AGENT_LISTENER_CLOSED;
	return sampler;
}

static void destroy_ended(struct python_sampler *sampler)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (process, &sampler->pythons)
		if (!(*process)->has_ended)
			sampler->pythons.items[kept++] = *process;
	sampler->pythons.count = kept;
	VECTOR_FOR_EACH (process, &sampler->ended)
		python_process_destroy(*process);
	sampler->ended.count = 0;
}

void python_sampler_destroy(struct python_sampler *sampler)
{
	if (!sampler)
		return;
	destroy_ended(sampler);
	HASH_TABLE_FOR_EACH (slot, &sampler->processes)
		python_process_destroy(slot->value);
	hash_table_deinit(&sampler->processes);
	VECTOR_DEINIT(&sampler->pythons);
	VECTOR_DEINIT(&sampler->ended);
	VECTOR_DEINIT(&sampler->arrivals);
	arena_deinit(&sampler->arena);
	python_functions_deinit(&sampler->functions);
	python_interpreters_deinit(&sampler->interpreters);
	agent_listener_close(&sampler->listener);
	error_discard(sampler->agent_problem);
	free(sampler);
}

const struct agent_launch *python_sampler_invite(struct python_sampler *sampler)
{
	const struct planned_event *event = sampler ? python_timer_replaced_event(sampler->plan) : NULL;

	if (!event || sampler->plan->target->is_attached)
		return NULL;
	/* Such a kernel sends the signal a little later, when the thread may be in a system call. */
	if (!access("/sys/kernel/realtime", F_OK))
		sampler->agent_problem = error_create("the agent cannot run on a real-time kernel");
	else
		sampler->agent_problem = agent_listener_open(
			&sampler->listener,
			(struct agent_settings){ .jobs = AGENT_JOB_PYTHON,
						 .clock = sampler->plan->clock_id,
						 .stack_bytes = event->attribute.sample_stack_user });
	return &sampler->listener.launch;
}

int python_sampler_descriptor(const struct python_sampler *sampler)
{
	return sampler ? sampler->listener.socket : -1;
}

uint64_t python_sampler_next_drain(const struct python_sampler *sampler)
{
	if (!sampler)
		return UINT64_MAX;
	if (sampler->now < sampler->reading_pace_until || sampler->listener.callers.count)
		return sampler->now + READING_PACE;
	return sampler->now < sampler->usual_pace_until ? sampler->now + USUAL_PACE : UINT64_MAX;
}

#define FOR_EACH_THREAD(thread, sampler)                              \
	VECTOR_FOR_EACH (each_process, &(sampler)->pythons)           \
		HASH_TABLE_FOR_EACH (slot, &(*each_process)->threads) \
			for (struct python_thread * (thread) = slot->value; (thread); (thread) = NULL)

/* Whenever the collector forgets or cuts the waits that it holds, they must not be given to it again. */
static void forget_waits(struct python_sampler *sampler)
{
	FOR_EACH_THREAD (thread, sampler)
		thread->wait.size = 0;
}

void python_sampler_switch(struct python_sampler *sampler, bool enable)
{
	if (!sampler)
		return;
	if (enable) {
		/* A running Python should be noticed at once. */
		sampler->now = clock_nanoseconds(CLOCK_MONOTONIC);
		sampler->reading_pace_until = sampler->now + USUAL_PACE;
		return;
	}
	FOR_EACH_THREAD (thread, sampler)
		if (thread->timer.descriptor >= 0)
			ioctl(thread->timer.descriptor, PERF_EVENT_IOC_DISABLE, 0);
	sampler->disabled_time = clock_nanoseconds(sampler->plan->clock_id);
	forget_waits(sampler);
}

static void start_timer(struct python_sampler *sampler, struct python_process *process,
			struct python_thread *thread)
{
	struct error *error = python_timer_start(&thread->timer, sampler->plan, process->pid, thread->tid);

	sampler->agent_problem = error_first(sampler->agent_problem, error);
	if (thread->timer.descriptor >= 0)
		python_process_note_timer(process, thread);
}

static void greet(struct python_sampler *sampler, struct agent_link *link)
{
	const struct record_options *options = sampler->plan->options;
	struct python_process *process = python_process_create(&sampler->functions, link->pid);

	process->link = link;
	process->is_listed = true;
	VECTOR_PUSH(&sampler->pythons, process);
	VECTOR_PUSH(&sampler->arrivals, (struct arrival){ link->start_time, process });
	/* Any other thread gets its timer with its first sample, which shows that it is being recorded. */
	if (sampler->plan->inherits && !options->delay_milliseconds && !options->control &&
	    !sampler->disabled_time)
		start_timer(sampler, process, python_process_thread(process, link->pid));
	sampler->usual_pace_until = sampler->now + PACE_KEPT_FOR;
}

struct reception {
	struct python_sampler *sampler;
	struct python_process *process;
};

static void receive(void *context, uint32_t type, const void *body, size_t size)
{
	const struct reception *reception = context;
	struct python_snapshot *snapshot = NULL;

	if (type == AGENT_PYTHON_CODE)
		python_codes_add(&reception->process->codes, body, size);
	else if (type == AGENT_SNAPSHOT)
		snapshot = python_snapshot_read(reception->process, body, size, &reception->sampler->arena);
	/* In a namespace of time the agent's clock is not ours. */
	if (snapshot && snapshot->header.time <= clock_nanoseconds(reception->sampler->plan->clock_id))
		VECTOR_PUSH(&reception->sampler->arrivals,
			    (struct arrival){ snapshot->header.time, reception->process, snapshot });
}

/* At most once in a drain, and before any sample that relies on the sightings is on its way. */
static void read_from_outside(struct python_sampler *sampler, struct python_process *process)
{
	enum { REST_PER_WORK = 4 };

	if (process->read_drain == sampler->drain_number)
		return;
	process->read_drain = sampler->drain_number;
	if (sampler->now < process->next_read_time)
		return;
	uint64_t start = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);

	python_process_read(process);
	process->next_read_time =
		sampler->now + REST_PER_WORK * (clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start);
}

static int compare_arrivals(const void *a, const void *b)
{
	return COMPARE(((const struct arrival *)a)->time, ((const struct arrival *)b)->time);
}

static bool has_open_timer(const struct python_sampler *sampler)
{
	FOR_EACH_THREAD (thread, sampler)
		if (thread->timer.descriptor >= 0)
			return true;
	return false;
}

static void mind_signal_queue(struct python_sampler *sampler)
{
	if (!has_open_timer(sampler) || python_timers_have_queue_room())
		return;
	FOR_EACH_THREAD (thread, sampler)
		if (thread->timer.descriptor >= 0)
			python_timer_rest(&thread->timer, sampler->drain_time, USUAL_PACE);
}

void python_sampler_begin_drain(struct python_sampler *sampler)
{
	if (!sampler)
		return;
	sampler->drain_number++;
	sampler->now = clock_nanoseconds(CLOCK_MONOTONIC);
	sampler->drain_time = clock_nanoseconds(sampler->plan->clock_id);
	for (struct agent_link *link;
	     sampler->listener.socket >= 0 && (link = agent_listener_accept(&sampler->listener));)
		greet(sampler, link);
	mind_signal_queue(sampler);

	bool sweeps = sampler->now >= sampler->next_sweep;
	if (sweeps)
		sampler->next_sweep = sampler->now + SWEEP_PACE;
	VECTOR_FOR_EACH (slot, &sampler->pythons) {
		struct python_process *process = *slot;

		/* Its EXIT may have been lost, or the events may not follow it. */
		process->has_vanished = sweeps && kill(process->pid, 0) && errno == ESRCH;
		if (process->link)
			agent_link_receive(process->link, receive, &(struct reception){ sampler, process });
		python_process_forget_readings(process);
		if (sampler->plan->options->off_cpu && python_waits_are_held(process))
			read_from_outside(sampler, process);
		process->has_early_readings = process->readings.count;
	}
	VECTOR_SORT(&sampler->arrivals, compare_arrivals);
}

static void end_process(struct python_sampler *sampler, int32_t pid)
{
	struct python_process *process = hash_table_remove(&sampler->processes, (uint32_t)pid);

	if (!process)
		return;
	process->has_ended = true;
	VECTOR_PUSH(&sampler->ended, process);
}

static const struct record *make_sample(struct python_sampler *sampler, struct python_process *process,
					struct python_snapshot *snapshot)
{
	struct python_thread *thread = python_process_thread_of_timer(process, snapshot->header.timer);

	if (!thread || process->has_ended || snapshot->header.time < thread->timer.start_time)
		return NULL;
	struct python_timer *timer = &thread->timer;
	uint64_t period = python_timer_take_period(timer);

	thread->last_snapshot = snapshot->header;
	timer->unanswered = 0;
	timer->empty = snapshot->sample.frame_count ? 0 : timer->empty + 1;
	if (timer->empty > MOST_EMPTY && thread->tid != process->pid)
		python_timer_rest(timer, snapshot->header.time, NANOSECONDS_PER_SECOND);
	if (!period)
		return NULL;
	/* One that was being written during the last drain must not precede the records of its functions. */
	snapshot->header.time = MAXIMUM(snapshot->header.time, process->announced_time);
	sampler->made_sample = &snapshot->sample;
	return python_snapshot_record(snapshot, timer->event, process->pid, thread->tid, period,
				      &sampler->arena);
}

static const struct record *take_arrival(struct python_sampler *sampler, const struct arrival *arrival)
{
	if (arrival->snapshot)
		return make_sample(sampler, arrival->process, arrival->snapshot);
	end_process(sampler, arrival->process->pid);
	hash_table_add(&sampler->processes, (uint32_t)arrival->process->pid, arrival->process);
	return NULL;
}

const struct record *python_sampler_next(struct python_sampler *sampler, uint64_t time)
{
	if (!sampler)
		return NULL;
	sampler->made = NULL;
	while (!sampler->made && sampler->next_arrival < sampler->arrivals.count &&
	       sampler->arrivals.items[sampler->next_arrival].time <= time)
		sampler->made = take_arrival(sampler, &sampler->arrivals.items[sampler->next_arrival++]);
	while (!sampler->made && time == UINT64_MAX && sampler->next_waiter < sampler->pythons.count) {
		struct python_process *process = sampler->pythons.items[sampler->next_waiter];

		if (process->has_early_readings && !process->has_ended)
			sampler->made = python_waits_remake(process, sampler->plan, sampler->drain_number,
							    &sampler->arena, &sampler->made_sample);
		sampler->next_waiter += !sampler->made;
	}
	return sampler->made;
}

static void follow_task(struct python_sampler *sampler, const struct record *record)
{
	struct task_record task;

	/* The recorder makes up a FORK for each running thread, also at the beginning of a later file. */
	if (record->misc & PERF_RECORD_MISC_FORK_EXEC || error_discard(task_record_decode(record, &task)))
		return;
	struct python_process *process = hash_table_get(&sampler->processes, (uint32_t)task.pid);

	if (process && task.pid == task.tid)
		end_process(sampler, task.pid);
	else if (process)
		python_process_end_thread(process, task.tid);
}

static void follow_mapping(struct python_sampler *sampler, const struct record *record)
{
	struct mmap_record mmap;

	if (error_discard(mmap_record_decode(record, &mmap)))
		return;
	struct python_process *process = hash_table_get(&sampler->processes, (uint32_t)mmap.pid);

	/* A sample can fall between an exec and the mapping of the program. */
	if (process && !process->interpreter && (!process->had_program || python_is_likely_in(mmap.path)))
		process->needs_look = true;
}

static void follow_switch(struct python_sampler *sampler, const struct event *layout,
			  const struct record *record)
{
	struct sample ids;

	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT &&
	    !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
		return;
	sample_decode_trailer(layout, record, &ids);
	struct python_process *process = hash_table_get(&sampler->processes, (uint32_t)ids.pid);
	struct python_thread *thread = process ? hash_table_get(&process->threads, (uint32_t)ids.tid) : NULL;

	if (thread)
		thread->wait.size = 0;
}

void python_sampler_follow(struct python_sampler *sampler, const struct event *layout,
			   const struct record *record)
{
	struct comm_record comm;

	if (!sampler)
		return;
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		follow_task(sampler, record);
	else if (record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_MMAP)
		follow_mapping(sampler, record);
	else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		follow_switch(sampler, layout, record);
	else if (record->type == PERF_RECORD_LOST)
		forget_waits(sampler);
	else if (record->type == PERF_RECORD_COMM && !error_discard(comm_record_decode(record, &comm)) &&
		 comm.is_exec)
		end_process(sampler, comm.pid);
}

/* Returns NULL unless it runs Python. */
static struct python_process *process_of(struct python_sampler *sampler, const struct thread_view *thread)
{
	struct python_process *process = hash_table_get(&sampler->processes, (uint32_t)thread->pid);

	if (UNLIKELY(!process)) {
		process = python_process_create(&sampler->functions, thread->pid);
		hash_table_add(&sampler->processes, (uint32_t)thread->pid, process);
	}
	if (UNLIKELY(process->needs_look) && sampler->now >= process->next_read_time)
		python_process_look(process, &sampler->interpreters, thread, sampler->now,
				    sampler->plan->notes);
	if (process->is_readable && !process->is_listed) {
		process->is_listed = true;
		VECTOR_PUSH(&sampler->pythons, process);
	}
	return process->is_listed ? process : NULL;
}

/* The timer never falls into the time that its own signal takes, so the snapshots' periods include that time. */
static bool is_in_signal(const struct python_sampler *sampler, const struct python_process *process,
			 const struct python_thread *thread, const struct live_sample *live)
{
	struct sample sample;

	if (thread->timer.descriptor < 0 ||
	    error_discard(sample_decode(live->event->written, live->record, &sample)))
		return false;
	for (size_t i = sampler->next_arrival;
	     i < sampler->arrivals.count && sampler->arrivals.items[i].time <= sample.time + SNAPSHOT_REACH;
	     i++) {
		const struct arrival *arrival = &sampler->arrivals.items[i];

		if (arrival->process == process && arrival->snapshot &&
		    arrival->snapshot->header.timer == thread->timer.descriptor &&
		    python_snapshot_caused(&arrival->snapshot->header, &sample))
			return true;
	}
	return python_snapshot_caused(&thread->last_snapshot, &sample);
}

struct python_functions *python_sampler_functions(struct python_sampler *sampler)
{
	return sampler ? &sampler->functions : NULL;
}

const struct python_interpreter *python_sampler_interpreter(struct python_sampler *sampler,
							    const struct thread_view *thread)
{
	uint64_t bias;

	return sampler && thread ? python_interpreter_find(&sampler->interpreters, thread, &bias) : NULL;
}

/* Returns whether the thread's timer stands for the sample. */
static bool is_replaced(struct python_sampler *sampler, struct python_process *process,
			const struct live_sample *sample, uint64_t time)
{
	const struct sample_offsets *offsets = &sample->event->written->offsets;

	if (!process->link || !python_timer_replaces(sampler->plan, sample->event))
		return false;
	struct python_thread *thread = python_process_thread(process, sample->thread->tid);
	struct python_timer *timer = &thread->timer;
	uint64_t period = offsets->period == NO_FIELD ? 0 : load_u64(sample->record->body + offsets->period);

	if (record_cpu_mode(sample->record) != PERF_RECORD_MISC_USER) {
		bool is_ours = is_in_signal(sampler, process, thread, sample);

		if (is_ours)
			python_timer_give_up(timer, sample->event, period);
		return is_ours;
	}
	if (timer->descriptor >= 0 && timer->start_time < sampler->disabled_time &&
	    sampler->disabled_time < time)
		descriptor_close(&timer->descriptor);
	/* The snapshots that came after the drain began have not been seen yet. */
	if (timer->descriptor >= 0 && time >= timer->start_time && time < sampler->drain_time &&
	    timer->unanswered++ == MOST_UNANSWERED) {
		sampler->lost += MOST_UNANSWERED;
		python_timer_rest(timer, time, USUAL_PACE);
	}
	if (timer->descriptor < 0 && time >= MAXIMUM(timer->retry_time, sampler->disabled_time))
		start_timer(sampler, process, thread);
	if (timer->descriptor < 0 || time < timer->start_time)
		return false;
	python_timer_give_up(timer, sample->event, period);
	return true;
}

static struct python_sample *prepare_to_recognise(struct python_sampler *sampler,
						  struct python_process *process,
						  const struct live_sample *sample)
{
	struct python_sample *python = ARENA_NEW(&sampler->arena, struct python_sample);

	read_from_outside(sampler, process);
	python->sightings = &process->sightings;
	if (!process->link || sampler->agent_problem) {
		sampler->samples_without_agent++;
		sampler->reading_pace_until = sampler->now + PACE_KEPT_FOR;
	}
	if (sample->event->role == ROLE_WAITS)
		python_waits_hold(process, sample->thread->tid, sample->record, sampler->drain_number);
	return python;
}

static void announce(const struct python_sampler *sampler, struct python_process *process, uint64_t time,
		     struct buffer *out)
{
	struct trailer trailer = running_state_trailer(sampler->plan);

	trailer.pid = trailer.tid = process->pid;
	trailer.time = time;
	process->announced_time = MAXIMUM(process->announced_time, time);
	python_codes_announce(&process->codes, &trailer, out);
}

bool python_sampler_prepare(struct python_sampler *sampler, struct live_sample *sample, struct buffer *out)
{
	struct python_process *process =
		sampler && sample->thread ? process_of(sampler, sample->thread) : NULL;

	if (LIKELY(!process))
		return true;
	bool is_made = sample->record == sampler->made;
	uint64_t time = record_time(sample->event->written, sample->record);

	sampler->usual_pace_until = sampler->now + PACE_KEPT_FOR;
	if (!is_made && is_replaced(sampler, process, sample, time))
		return false;
	struct python_sample *python =
		is_made ? sampler->made_sample : prepare_to_recognise(sampler, process, sample);

	python->interpreter = process->interpreter;
	sample->python = python;
	sampler->samples++;
	/* A wait that is made again began long ago, and is stored with the time of its end. */
	if (process->codes.announced < process->codes.used.count)
		announce(sampler, process,
			 is_made && sample->event->role == ROLE_WAITS ? sampler->drain_time : time, out);
	return true;
}

void python_sampler_end_drain(struct python_sampler *sampler)
{
	if (!sampler)
		return;
	/* After an error some are left, and their processes must have an owner. */
	for (; sampler->next_arrival < sampler->arrivals.count; sampler->next_arrival++)
		take_arrival(sampler, &sampler->arrivals.items[sampler->next_arrival]);
	VECTOR_FOR_EACH (process, &sampler->pythons) {
		if ((*process)->link)
			agent_link_give_back((*process)->link);
		if ((*process)->has_vanished && !(*process)->has_ended)
			end_process(sampler, (*process)->pid);
	}
	destroy_ended(sampler);
	arena_deinit(&sampler->arena);
	sampler->arena = (struct arena){ 0 };
	sampler->arrivals.count = sampler->next_arrival = sampler->next_waiter = 0;
	sampler->made = NULL;
}

void python_sampler_put_functions(struct python_sampler *sampler, struct buffer *out)
{
	if (!sampler)
		return;
	forget_waits(sampler);
	VECTOR_FOR_EACH (process, &sampler->pythons) {
		/* Its mappings have been described anew, and may now count as other binaries. */
		(*process)->needs_look = true;
		(*process)->next_read_time = 0;
		(*process)->codes.announced = 0;
		announce(sampler, *process, 0, out);
	}
}

void python_sampler_explain(const struct python_sampler *sampler, struct notes *notes)
{
	if (sampler && sampler->agent_problem && sampler->samples_without_agent)
		notes_add(notes, "Python's frames were read from outside, so some samples lack them: %s",
			  sampler->agent_problem->message);
	if (sampler && sampler->lost * 100 > sampler->samples)
		notes_add(notes,
			  "%" PRIu64
			  " samples of Python were lost, because the agent could not hand them over; "
			  "sample less with -F, or use --no-python",
			  sampler->lost);
}
