#include "capture/record/meter.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "capture/proc.h"
#include "capture/record/readings.h"
#include "capture/record/thread_meter.h"

/* Measuring may take this long for each tick; otherwise it is done at every tenth or hundredth. */
enum { NANOSECONDS_PER_TICK = 300000, LONGEST_COUNTER_STRIDE = 10, LONGEST_THREAD_STRIDE = 100 };
enum { FINE_TICKS = 600 };

struct counter {
	const struct planned_event *event;
	struct reading last;
	uint64_t shared_out; /* to threads */
};

struct meter {
	const struct plan *plan;
	pid_t command;
	const struct planned_event *clock;
	VECTOR(struct counter) counters;
	struct thread_meter threads;
	bool has_begun, is_whole_run;
	bool gets_final_counts; /* some kernels never send them */
	uint64_t counter_stride, thread_stride;
	/* At the end of the last span. */
	uint64_t time, cpu;
	struct busy_time busy;
};

struct meter *meter_create(const struct plan *plan, pid_t command, struct buffer *rows)
{
	struct meter *meter = NEW(struct meter);

	*meter = (struct meter){ .plan = plan,
				 .command = command,
				 .threads.rows = rows,
				 .is_whole_run = true,
				 .counter_stride = 1,
				 .thread_stride = 1 };
	VECTOR_FOR_EACH (event, &plan->events) {
		if ((*event)->role == ROLE_CLOCK)
			meter->clock = *event;
		if ((*event)->role == ROLE_SAMPLED || (*event)->role == ROLE_COUNTED)
			VECTOR_PUSH(&meter->counters, (struct counter){ .event = *event });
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

	if (record->type != PERF_RECORD_READ && record->type != PERF_RECORD_FORK &&
	    record->type != PERF_RECORD_EXIT)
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

/* How long the event would have run if it had not shared the PMU. */
static uint64_t time_it_should_run(const struct meter *meter, const struct planned_event *event,
				   const struct reading *increase, uint64_t cpu)
{
	const struct target *target = meter->plan->target;
	const struct pmu *pmu = event->request->pmu;
	uint32_t type = event->attribute.type;

	if (target->is_system_wide || meter->plan->options->per_thread || (pmu && pmu->is_uncore))
		return increase->enabled;
	/* A thread's event for one CPU is enabled also while the thread is on another, so that time is no guide. */
	bool is_everywhere =
		!target->has_cpu_list && event->attribute.inherit == meter->clock->attribute.inherit;
	VECTOR_FOR_EACH (cpu_number, &target->cpus)
		is_everywhere &=
			!pmu || !pmu->cpus.count || number_ranges_contain(&pmu->cpus, (uint32_t)*cpu_number);

	bool needs_pmu =
		type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT && type != PERF_TYPE_BREAKPOINT;
	return needs_pmu && is_everywhere && event->attribute.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING ?
		       cpu :
		       increase->running;
}

static uint64_t increase_of(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static void measure_counter(struct meter *meter, struct counter *counter, uint64_t cpu)
{
	struct reading now = reading_of_event(counter->event), last = counter->last;
	struct reading increase = { increase_of(now.value, last.value),
				    increase_of(now.enabled, last.enabled),
				    increase_of(now.running, last.running) };
	struct totals_row row = { TOTALS_COUNT,
				  .count = { (uint64_t)(counter - meter->counters.items), increase.value,
					     time_it_should_run(meter, counter->event, &increase, cpu),
					     increase.running } };

	/* A read that races with a context switch can be off, which the next one makes up for. */
	if (now.value >= last.value)
		counter->last = now;
	if (row.count.value || row.count.should_run != row.count.ran)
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
	if (meter->threads.is_paused)
		return;
	put_row(meter, row);
	VECTOR_FOR_EACH (counter, &meter->counters)
		measure_counter(meter, counter, row.span.cpu);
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
static bool counts_alone(const struct metered_thread *thread, const struct planned_event *event)
{
	return thread && thread->is_attached && !(thread->has_children && event->attribute.inherit);
}

static void share_out_to_attached(struct meter *meter, struct counter *counter)
{
	VECTOR_FOR_EACH (opened, &counter->event->opened.descriptors) {
		struct metered_thread *thread =
			hash_table_get(&meter->threads.threads, (uint32_t)opened->tid);
		uint64_t value = counts_alone(thread, counter->event) ?
					 reading_of_descriptor(counter->event, opened).value :
					 0;

		if (value)
			put_thread_count(meter, counter, thread->pid, (uint64_t)thread->tid, value);
	}
}

/* What is left belongs to the threads that sent no count: to one thread or one process, if it is only one. */
static void share_out_rest(struct meter *meter, struct counter *counter)
{
	const struct metered_thread *owner = NULL;
	bool is_one_thread = true;

	HASH_TABLE_FOR_EACH (slot, &meter->threads.threads) {
		const struct metered_thread *thread = slot->value;
		bool has_sent = meter->gets_final_counts && thread->end_time && !thread->is_attached &&
				counter->event->attribute.inherit_stat;

		if (has_sent || counts_alone(thread, counter->event))
			continue;
		if (owner && owner->pid != thread->pid)
			return;
		is_one_thread = !owner;
		owner = thread;
	}
	if (owner && counter->last.value > counter->shared_out)
		put_thread_count(meter, counter, owner->pid,
				 is_one_thread ? (uint64_t)owner->tid : TOTALS_NONE,
				 counter->last.value - counter->shared_out);
}

static void add_time_of_ended_attached_threads(struct meter *meter)
{
	VECTOR_FOR_EACH (opened, &meter->clock->opened.descriptors) {
		struct metered_thread *thread =
			hash_table_get(&meter->threads.threads, (uint32_t)opened->tid);

		if (counts_alone(thread, meter->clock) && thread->end_time)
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
