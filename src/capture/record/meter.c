#include "capture/record/meter.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "capture/proc.h"
#include "capture/record/core_kinds.h"
#include "capture/record/readings.h"
#include "capture/record/thread_meter.h"

/* Measuring may take this long for each tick; otherwise it is done at every tenth or hundredth. */
enum { NANOSECONDS_PER_TICK = 300000, LONGEST_COUNTER_STRIDE = 10, LONGEST_THREAD_STRIDE = 100 };
enum { FINE_TICKS = 600 };

struct counter {
	const struct planned_event *event;
	struct reading last, increase;
	uint64_t shared_out; /* to threads */
	bool is_partial; /* it counts on only some of the CPUs where the target's time is measured */
	uint64_t time_on_its_cpus; /* if so, the target's, at the end of the last span */
};

struct meter {
	const struct plan *plan;
	pid_t command;
	const struct planned_event *clock, *tracking; /* each may be NULL */
	VECTOR(struct counter) counters;
	struct thread_meter threads;
	bool has_begun, is_whole_run;
	bool gets_final_counts; /* some kernels never send them */
	bool may_have_missed_threads;
	uint64_t counter_stride, thread_stride;
	/* At the end of the last span. */
	uint64_t time, cpu;
	struct busy_time busy;
};

static bool is_of_one_kind(const struct plan *plan, const struct planned_event *event)
{
	return !request_covers_cpus(event->request, &plan->target->cpus);
}

static bool is_of_chosen_cpus(const struct plan *plan)
{
	return !plan->target->is_system_wide && plan->target->cpus.count < plan->online_cpus.count;
}

static struct counter counter_for(const struct plan *plan, const struct planned_event *event)
{
	const struct pmu *pmu = event->request->pmu;

	return (struct counter){ event,
				 .is_partial = !(pmu && pmu->is_uncore) &&
					       (is_of_one_kind(plan, event) || is_of_chosen_cpus(plan)) };
}

struct meter *meter_create(const struct plan *plan, pid_t command, struct buffer *rows)
{
	struct meter *meter = NEW(struct meter);

	*meter = (struct meter){ .plan = plan,
				 .command = command,
				 .threads = { .rows = rows, .reports_memory = plan->options->off_cpu },
				 .is_whole_run = true,
				 .counter_stride = 1,
				 .thread_stride = 1 };
	VECTOR_FOR_EACH (event, &plan->events) {
		if ((*event)->role == ROLE_CLOCK)
			meter->clock = *event;
		if ((*event)->role == ROLE_TRACKING)
			meter->tracking = *event;
		if ((*event)->role == ROLE_SAMPLED || (*event)->role == ROLE_COUNTED)
			VECTOR_PUSH(&meter->counters, counter_for(plan, *event));
		if ((*event)->role == ROLE_TWIN && (*event)->opened.descriptors.count)
			meter->counters.items[(*event)->original->stored->index].event = *event;
	}
	return meter;
}

void meter_destroy(struct meter *meter)
{
	if (!meter)
		return;
	thread_meter_deinit(&meter->threads);
	VECTOR_DEINIT(&meter->counters);
	free(meter);
}

static uint64_t note_time(struct meter *meter)
{
	return meter->threads.now = clock_nanoseconds(meter->plan->clock_id);
}

static void put_row(struct meter *meter, struct totals_row row)
{
	row.time = meter->threads.now;
	totals_row_put(meter->threads.rows, &row);
}

static uint64_t increase_of(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

/* The tracking event needs no counter of the PMU, so on each CPU it runs whenever the target does. */
static bool tracks_time_by_cpu(const struct meter *meter, const struct counter *counter)
{
	const struct planned_event *tracking = meter->tracking;

	return counter->is_partial && tracking && !meter->plan->target->is_system_wide &&
	       tracking->opened.descriptors.items[0].cpu >= 0 &&
	       tracking->attribute.inherit == counter->event->attribute.inherit;
}

/* The target's time on the counter's CPUs since the last call. */
static uint64_t take_time_on_its_cpus(const struct meter *meter, struct counter *counter)
{
	const struct target *target = meter->plan->target;
	uint64_t before = counter->time_on_its_cpus, sum = 0;

	VECTOR_FOR_EACH (opened, &meter->tracking->opened.descriptors)
		if (request_covers_cpu(counter->event->request, opened->cpu) &&
		    (!target->has_cpu_list || cpu_list_contains(&target->cpus, opened->cpu)))
			sum += reading_of_descriptor(meter->tracking, opened).running;
	counter->time_on_its_cpus = MAXIMUM(sum, before);
	return increase_of(sum, before);
}

static void leave_out_pause(struct meter *meter, struct counter *counter)
{
	if (tracks_time_by_cpu(meter, counter))
		take_time_on_its_cpus(meter, counter);
}

static void adopt_all_threads(struct meter *meter)
{
	struct pid_list pids = { 0 }, tids = { 0 };

	proc_list_processes(&pids);
	VECTOR_FOR_EACH (pid, &pids) {
		tids.count = 0;
		proc_list_threads(*pid, &tids);
		VECTOR_FOR_EACH (tid, &tids)
			thread_meter_adopt(&meter->threads, *pid, *tid);
	}
	VECTOR_DEINIT(&pids);
	VECTOR_DEINIT(&tids);
}

/* The clock has been counting while we described the running processes. */
static void leave_out_clock_so_far(struct meter *meter)
{
	VECTOR_FOR_EACH (opened, &meter->clock->opened.descriptors) {
		struct metered_thread *thread =
			hash_table_get(&meter->threads.threads, (uint32_t)opened->tid);
		uint64_t counted = reading_of_descriptor(meter->clock, opened).value;

		meter->cpu += counted;
		thread->cpu_before -= MINIMUM(thread->cpu_before, counted);
	}
}

static void begin_measuring(struct meter *meter)
{
	const struct target *target = meter->plan->target;

	if (target->is_system_wide) {
		adopt_all_threads(meter);
		meter->busy = reading_of_cpus(&target->cpus);
	} else if (meter->command) {
		thread_meter_get(&meter->threads, meter->command, meter->command)->is_attached =
			target->threads.items[0].tid == meter->command;
	} else {
		VECTOR_FOR_EACH (thread, &target->threads)
			thread_meter_adopt(&meter->threads, thread->pid, thread->tid)->is_attached = true;
		leave_out_clock_so_far(meter);
		VECTOR_FOR_EACH (counter, &meter->counters)
			leave_out_pause(meter, counter);
	}
	meter->time = note_time(meter);
}

void meter_begin_file(struct meter *meter)
{
	enum totals_scope scope = meter->plan->target->is_system_wide ? SCOPE_SYSTEM :
				  meter->command		      ? SCOPE_COMMAND :
									SCOPE_TASKS;

	if (meter->has_begun)
		meter->is_whole_run = false;
	else
		begin_measuring(meter);
	meter->threads.now = meter->time;
	put_row(meter, (struct totals_row){ TOTALS_START, .start = { scope, meter->has_begun } });
	meter->has_begun = true;
	for (size_t number = 0; number < meter->counters.count; number++) {
		const struct planned_event *event = meter->counters.items[number].event;
		const struct event_request *request = event->request;
		const struct event *stored = (event->original ?: event)->stored;

		put_row(meter, (struct totals_row){ TOTALS_COUNTER,
						    .counter = { number, stored ? stored->index : TOTALS_NONE,
								 load_u64(&request->scale) },
						    .name = request->name, .unit = request->unit ?: "" });
		if (meter->counters.items[number].is_partial)
			put_row(meter,
				(struct totals_row){ TOTALS_PARTIAL,
						     .partial = { number, is_of_one_kind(meter->plan, event),
								  is_of_chosen_cpus(meter->plan) } });
	}
}

static void put_thread_count(struct meter *meter, struct counter *counter, pid_t pid, uint64_t tid,
			     uint64_t value)
{
	counter->shared_out += value;
	put_row(meter, (struct totals_row){ TOTALS_THREAD_COUNT,
					    .thread_count = { (uint64_t)pid, tid,
							      (uint64_t)(counter - meter->counters.items),
							      value } });
}

/* A thread that ends sends its count of each event on each CPU. */
static void take_final_count(struct meter *meter, const struct record *record)
{
	enum { PID = 0, TID = 4, VALUE = 8, ID = 32, SIZE = 40 };

	if (record_body_size(record) < SIZE)
		return;

	const struct planned_event *event = hash_table_get(&meter->plan->by_id, load_u64(record->body + ID));
	pid_t pid = (pid_t)load_u32(record->body + PID), tid = (pid_t)load_u32(record->body + TID);
	uint64_t value = load_u64(record->body + VALUE);
	meter->gets_final_counts = true;
	if (!value)
		return;
	if (event == meter->clock)
		thread_meter_add_counted(&meter->threads, thread_meter_get(&meter->threads, pid, tid), value);
	VECTOR_FOR_EACH (counter, &meter->counters)
		if (counter->event == event)
			put_thread_count(meter, counter, pid, (uint64_t)tid, value);
}

void meter_take(struct meter *meter, const struct record *record)
{
	struct task_record task;
	/* A FORK with this flag is our own description of a thread that was running. */
	bool is_start = record->type == PERF_RECORD_FORK && !(record->misc & PERF_RECORD_MISC_FORK_EXEC);

	meter->may_have_missed_threads |= record->type == PERF_RECORD_LOST;
	if (!is_start && record->type != PERF_RECORD_READ && record->type != PERF_RECORD_EXIT)
		return;
	note_time(meter);
	if (record->type == PERF_RECORD_READ)
		take_final_count(meter, record);
	else if (error_discard(task_record_decode(record, &task)))
		return;
	else if (record->type == PERF_RECORD_EXIT)
		thread_meter_exit(&meter->threads, &task);
	else if (meter->plan->inherits || meter->plan->target->is_system_wide)
		thread_meter_fork(&meter->threads, &task);
}

static bool may_share_pmu(const struct planned_event *event)
{
	uint32_t type = event->attribute.type;

	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT && type != PERF_TYPE_BREAKPOINT &&
	       event->attribute.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING;
}

/*
 * Without the time on each kind of core, as with --per-thread: one of the siblings should be running at any time,
 * so each gets its part of the time that none was.
 */
static uint64_t share_among_kinds(const struct meter *meter, const struct counter *counter)
{
	const struct planned_event *event = counter->event;
	uint64_t all_running = 0;
	size_t covered_cpus = 0;

	VECTOR_FOR_EACH (sibling, &meter->counters) {
		if (sibling->event->role != event->role ||
		    sibling->event->request->origin != event->request->origin)
			continue;
		all_running += sibling->increase.running;
		VECTOR_FOR_EACH (cpu, &meter->plan->online_cpus)
			covered_cpus += request_covers_cpu(sibling->event->request, *cpu);
	}
	if (event->opened.descriptors.items[0].cpu >= 0 || covered_cpus < meter->plan->online_cpus.count)
		return counter->increase.running;
	return all_running ? (uint64_t)((double)counter->increase.enabled *
					(double)counter->increase.running / (double)all_running) :
			     counter->increase.enabled;
}

/* How long the event would have run if it had not shared the PMU. `cpu` is the target's time on all CPUs. */
static uint64_t time_it_should_run(const struct meter *meter, struct counter *counter, uint64_t cpu)
{
	const struct reading *increase = &counter->increase;
	const struct planned_event *event = counter->event;
	const struct pmu *pmu = event->request->pmu;

	if (meter->plan->target->is_system_wide || (pmu && pmu->is_uncore))
		return increase->enabled;
	if (!may_share_pmu(event))
		return increase->running;
	/* A thread's event is enabled also while the thread is on another CPU, so that time is no guide. */
	if (counter->is_partial)
		return tracks_time_by_cpu(meter, counter) ? take_time_on_its_cpus(meter, counter) :
							    share_among_kinds(meter, counter);
	if (meter->plan->options->per_thread)
		return increase->enabled;
	return event->attribute.inherit == meter->clock->attribute.inherit ? cpu : increase->running;
}

static void read_counter(struct counter *counter)
{
	struct reading now = reading_of_event(counter->event), last = counter->last;

	counter->increase =
		(struct reading){ increase_of(now.value, last.value), increase_of(now.enabled, last.enabled),
				  increase_of(now.running, last.running) };
	/* A read that races with a context switch can be off, which the next one makes up for. */
	if (now.value >= last.value)
		counter->last = now;
}

static void put_count(struct meter *meter, struct counter *counter, uint64_t cpu)
{
	struct totals_row row = {
		TOTALS_COUNT, .count = { (uint64_t)(counter - meter->counters.items), counter->increase.value,
					 time_it_should_run(meter, counter, cpu), counter->increase.running }
	};

	if (row.count.value || row.count.should_run != row.count.ran ||
	    (counter->is_partial && row.count.ran))
		put_row(meter, row);
}

static void measure_span(struct meter *meter)
{
	const struct target *target = meter->plan->target;
	struct busy_time busy = target->is_system_wide ?
					reading_of_cpus(&target->cpus) :
					(struct busy_time){ meter->threads.user, meter->threads.system };
	uint64_t cpu =
		target->is_system_wide ? busy.user + busy.system : reading_of_event(meter->clock).value;
	uint64_t cpu_before = target->is_system_wide ? meter->busy.user + meter->busy.system : meter->cpu;
	uint64_t time = note_time(meter);
	struct totals_row row = { TOTALS_SPAN,
				  .span = { increase_of(time, meter->time), increase_of(cpu, cpu_before),
					    increase_of(busy.user, meter->busy.user),
					    increase_of(busy.system, meter->busy.system) } };

	meter->time = time;
	meter->cpu = MAXIMUM(cpu, cpu_before);
	meter->busy = busy;
	if (meter->threads.is_paused) {
		VECTOR_FOR_EACH (counter, &meter->counters)
			leave_out_pause(meter, counter);
		return;
	}
	put_row(meter, row);
	VECTOR_FOR_EACH (counter, &meter->counters)
		read_counter(counter);
	VECTOR_FOR_EACH (counter, &meter->counters)
		put_count(meter, counter, row.span.cpu);
}

static void measure_threads(struct meter *meter)
{
	note_time(meter);
	thread_meter_poll(&meter->threads);
}

/* Returns the stride that keeps this work cheap. */
static uint64_t measure_timed(struct meter *meter, void (*measure)(struct meter *meter), uint64_t longest)
{
	uint64_t before = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID), stride = 1;

	measure(meter);
	for (uint64_t cost = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - before;
	     stride < longest && cost > stride * NANOSECONDS_PER_TICK;)
		stride *= 10;
	return stride;
}

void meter_tick(struct meter *meter, uint64_t tick_number)
{
	/* A long run needs no finer steps than seconds, and its file stays small. */
	if (tick_number > FINE_TICKS && tick_number % LONGEST_COUNTER_STRIDE)
		return;
	if (tick_number % meter->thread_stride == 0)
		meter->thread_stride = measure_timed(meter, measure_threads, LONGEST_THREAD_STRIDE);
	if (tick_number % meter->counter_stride == 0)
		meter->counter_stride = measure_timed(meter, measure_span, LONGEST_COUNTER_STRIDE);
}

void meter_measure(struct meter *meter)
{
	measure_threads(meter);
	measure_span(meter);
}

void meter_pause(struct meter *meter, bool is_paused)
{
	if (is_paused == meter->threads.is_paused)
		return;
	if (meter->has_begun)
		meter_measure(meter);
	meter->threads.is_paused = is_paused;
	meter->is_whole_run = false;
}

/* The descriptors of a thread that started no other have counted that thread alone. */
static bool counts_alone(const struct meter *meter, const struct metered_thread *thread,
			 const struct planned_event *event)
{
	return thread && thread->is_attached &&
	       !((thread->has_children || meter->may_have_missed_threads) && event->attribute.inherit);
}

static void share_out_to_attached(struct meter *meter, struct counter *counter)
{
	VECTOR_FOR_EACH (opened, &counter->event->opened.descriptors) {
		struct metered_thread *thread =
			hash_table_get(&meter->threads.threads, (uint32_t)opened->tid);
		uint64_t value = counts_alone(meter, thread, counter->event) ?
					 reading_of_descriptor(counter->event, opened).value :
					 0;

		if (value)
			put_thread_count(meter, counter, thread->pid, (uint64_t)thread->tid, value);
	}
}

/* What is left belongs to the threads that sent no count: to one thread or one process, if it is only one. */
static void share_out_rest(struct meter *meter, struct counter *counter)
{
	bool are_sent = meter->gets_final_counts && counter->event->attribute.inherit_stat;
	pid_t pid = are_sent ? 0 : meter->threads.forgotten_process;
	uint64_t tid = TOTALS_NONE;

	HASH_TABLE_FOR_EACH (slot, &meter->threads.threads) {
		const struct metered_thread *thread = slot->value;

		if ((are_sent && thread->end_time && !thread->is_attached) ||
		    counts_alone(meter, thread, counter->event))
			continue;
		tid = pid ? TOTALS_NONE : (uint64_t)thread->tid;
		pid = pid && pid != thread->pid ? -1 : thread->pid;
	}
	if (pid > 0 && !meter->may_have_missed_threads && counter->last.value > counter->shared_out)
		put_thread_count(meter, counter, pid, tid, counter->last.value - counter->shared_out);
}

static void add_time_of_ended_attached_threads(struct meter *meter)
{
	VECTOR_FOR_EACH (opened, &meter->clock->opened.descriptors) {
		struct metered_thread *thread =
			hash_table_get(&meter->threads.threads, (uint32_t)opened->tid);

		if (counts_alone(meter, thread, meter->clock) && thread->end_time)
			thread_meter_add_counted(&meter->threads, thread,
						 reading_of_descriptor(meter->clock, opened).value);
	}
}

void meter_finish(struct meter *meter)
{
	measure_threads(meter);
	if (meter->plan->target->is_system_wide)
		return;
	add_time_of_ended_attached_threads(meter);
	VECTOR_FOR_EACH (counter, &meter->counters) {
		share_out_to_attached(meter, counter);
		share_out_rest(meter, counter);
	}
}

void meter_add_usage(struct meter *meter, const struct rusage *usage)
{
	struct totals_row row = { TOTALS_USAGE, .usage = { proc_usage_nanoseconds(usage->ru_utime),
							   proc_usage_nanoseconds(usage->ru_stime) } };
	/* Well below the watch, it lacks children that nobody waited for. */
	bool is_complete = row.usage.user + row.usage.system >= meter->cpu - meter->cpu / 10 &&
			   !meter->threads.saw_orphan;

	HASH_TABLE_FOR_EACH (slot, &meter->threads.threads)
		is_complete &= ((const struct metered_thread *)slot->value)->end_time != 0;
	if (is_complete && meter->command && meter->is_whole_run && meter->plan->inherits)
		put_row(meter, row);
}
