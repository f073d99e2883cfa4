#include "analysis/summary/gatherer.h"

#include <inttypes.h>

#include "base/clock.h"
#include "perfdata/heap.h"
#include "perfdata/off_cpu.h"

enum { MOST_INTERVALS = 200000, MOST_COUNTERS = 16384 };

/* The recorder measures a little after each tick of its clock. */
#define MOST_LATENESS (25 * NANOSECONDS_PER_MILLISECOND)

static bool is_software(const struct event *event, uint64_t first, uint64_t last)
{
	return event->attribute.type == PERF_TYPE_SOFTWARE && event->attribute.config >= first &&
	       event->attribute.config <= last;
}

/* The upper half of the number may name a kind of core. */
static bool is_cycles(const struct event *event)
{
	return event->attribute.type == PERF_TYPE_HARDWARE &&
	       (uint32_t)event->attribute.config == PERF_COUNT_HW_CPU_CYCLES;
}

void gatherer_init(struct gatherer *gatherer, const struct recording *recording,
		   const struct summary_options *options)
{
	*gatherer = (struct gatherer){ .recording = recording, .options = options };
	VECTOR_FOR_EACH (slot, &recording->events) {
		const struct event *event = *slot;
		bool is_clock = is_software(event, PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK);

		VECTOR_PUSH(&gatherer->events,
			    (struct gathered_event){ { event->name, event->unit ?: "", event->scale, true,
						       is_clock || stretch_kind_of(event->name),
						       event_name_is_bytes(event->name) },
						     .is_hidden = is_software(event, PERF_COUNT_SW_DUMMY,
									      PERF_COUNT_SW_DUMMY) });
		if (is_clock && !gatherer->clock)
			gatherer->clock = gatherer->timing_event = event;
		if (is_cycles(event) && !gatherer->timing_event)
			gatherer->timing_event = event;
	}
}

void gatherer_deinit(struct gatherer *gatherer)
{
	VECTOR_FOR_EACH (thread, &gatherer->threads) {
		HASH_TABLE_FOR_EACH (slot, &(*thread)->intervals)
			sums_deinit(slot->value);
		hash_table_deinit_freeing(&(*thread)->intervals);
		sums_deinit(&(*thread)->sums);
		sums_deinit(&(*thread)->unassigned);
	}
	VECTOR_FOR_EACH (interval, &gatherer->intervals)
		sums_deinit(interval);
	sums_deinit(&gatherer->whole);
	VECTOR_DEINIT(&gatherer->events);
	VECTOR_DEINIT(&gatherer->threads);
	VECTOR_DEINIT(&gatherer->intervals);
	VECTOR_DEINIT(&gatherer->counters);
	VECTOR_DEINIT(&gatherer->waiting_rows);
	hash_table_deinit(&gatherer->living);
	arena_deinit(&gatherer->arena);
}

static struct gathered_thread *add_thread(struct gatherer *gatherer, int32_t pid, int32_t tid)
{
	struct gathered_thread *thread = ARENA_NEW(&gatherer->arena, struct gathered_thread);

	*thread = (struct gathered_thread){ gatherer->threads.count, pid, tid, .main_thread = thread };
	VECTOR_PUSH(&gatherer->threads, thread);
	hash_table_put(&gatherer->living, (uint32_t)tid, thread);
	if (pid != tid) {
		struct gathered_thread *main_thread = hash_table_get(&gatherer->living, (uint32_t)pid);

		thread->main_thread =
			main_thread && main_thread->pid == pid ? main_thread : add_thread(gatherer, pid, pid);
		thread->next_thread = thread->main_thread->next_thread;
		thread->main_thread->next_thread = thread;
	}
	return thread;
}

static struct gathered_thread *find_thread(struct gatherer *gatherer, int32_t pid, int32_t tid)
{
	struct gathered_thread *thread = hash_table_get(&gatherer->living, (uint32_t)tid);

	return thread && thread->pid == pid ? thread : add_thread(gatherer, pid, tid);
}

static uint64_t interval_index(const struct gatherer *gatherer, uint64_t time)
{
	return (MAXIMUM(time, gatherer->start_time) - gatherer->start_time) / gatherer->options->interval;
}

/* Makes the recording reach that far. */
static struct error *extend(struct gatherer *gatherer, uint64_t time)
{
	if (!gatherer->start_time)
		gatherer->start_time = time;
	if (time <= gatherer->end_time)
		return NULL;
	if (gatherer->options->interval && interval_index(gatherer, time) >= MOST_INTERVALS)
		return error_usage("that makes more than %d intervals; give a longer --interval",
				   MOST_INTERVALS);
	gatherer->end_time = time;
	if (gatherer->options->interval)
		VECTOR_RESIZE(&gatherer->intervals,
			      MAXIMUM(gatherer->intervals.count, interval_index(gatherer, time) + 1));
	return NULL;
}

/* Where something of one thread at one time is added. */
struct places {
	struct sums *items[4];
	size_t count;
};

static struct places places_of_thread(struct gatherer *gatherer, struct gathered_thread *thread,
				      uint64_t time)
{
	struct places places = { { &thread->sums }, 1 };

	if (!gatherer->intervals.count || !gatherer->options->processes.count)
		return places;

	uint64_t index = interval_index(gatherer, MINIMUM(time, gatherer->end_time));
	struct sums *sums = hash_table_get(&thread->intervals, index);
	if (!sums)
		hash_table_put(&thread->intervals, index, sums = NEW(struct sums));
	places.items[places.count++] = sums;
	return places;
}

static struct places all_places(struct gatherer *gatherer, struct gathered_thread *thread, uint64_t time)
{
	struct places places = places_of_thread(gatherer, thread, time);

	places.items[places.count++] = &gatherer->whole;
	if (gatherer->intervals.count)
		places.items[places.count++] =
			&gatherer->intervals
				 .items[interval_index(gatherer, MINIMUM(time, gatherer->end_time))];
	return places;
}

static void take_sample(struct gatherer *gatherer, struct gathered_thread *thread, const struct item *item)
{
	const struct sample *sample = &item->sample;
	struct places places = all_places(gatherer, thread, sample->time);
	bool is_user =
		sample->cpu_mode == PERF_RECORD_MISC_USER || sample->cpu_mode == PERF_RECORD_MISC_GUEST_USER;
	bool tells_time = gatherer->clock ? item->event == gatherer->clock : is_cycles(item->event);

	if (item->event->index == 0)
		thread->sampled_since_poll += sample->period;
	for (size_t i = 0; i < places.count; i++) {
		struct sums *sums = places.items[i];
		struct event_sums *event = sums_event(sums, item->event->index);

		event->samples++;
		event->sampled += sample->period;
		/* A block that stands for more than its size was sampled by chance. */
		if (gatherer->events.items[item->event->index].description.is_bytes)
			event->variance +=
				(double)sample->period * (double)excess(sample->period, sample->weight);
		/* The idle task uses no CPU. */
		if (tells_time && thread->tid)
			*(is_user ? &sums->sampled_user : &sums->sampled_system) += sample->period;
	}
}

static void set_on_cpu(struct gatherer *gatherer, struct gathered_thread *thread, uint64_t time, bool is_on)
{
	uint64_t passed = time > gatherer->last_switch_time ? time - gatherer->last_switch_time : 0;

	gatherer->last_switch_time += passed;
	gatherer->busy_time += gatherer->threads_on_cpus ? passed : 0;
	gatherer->serial_time += gatherer->threads_on_cpus == 1 ? passed : 0;
	gatherer->threads_on_cpus -= thread->tid && thread->on_cpu_since;
	thread->on_cpu_since = is_on ? time : 0;
	gatherer->threads_on_cpus += thread->tid && thread->on_cpu_since;
}

static void leave_cpu(struct gatherer *gatherer, struct gathered_thread *thread, uint64_t time)
{
	if (thread->on_cpu_since && thread->tid && time > thread->on_cpu_since && time != NO_TIME) {
		struct places places = all_places(gatherer, thread, time);

		for (size_t i = 0; i < places.count; i++)
			places.items[i]->switched_cpu += time - thread->on_cpu_since;
	}
	set_on_cpu(gatherer, thread, time, false);
}

static void take_loss(struct gatherer *gatherer, const struct item *item)
{
	uint64_t count = lost_record_count(item->record);

	if (item->record->type == PERF_RECORD_LOST_SAMPLES) {
		gatherer->lost_samples += count;
		return;
	}
	gatherer->whole.lost += count;
	if (gatherer->intervals.count)
		gatherer->intervals
			.items[interval_index(gatherer, MINIMUM(item->sample.time, gatherer->end_time))]
			.lost += count;
}

static void take_kernel_record(struct gatherer *gatherer, const struct item *item)
{
	const struct thread_view *view = item->thread;
	uint32_t type = item->record->type;
	uint64_t time = item->sample.time == NO_TIME ? 0 : item->sample.time;
	bool is_born = type == PERF_RECORD_FORK && time;
	struct gathered_thread *thread = (is_born ? add_thread : find_thread)(gatherer, view->pid, view->tid);
	bool is_switch = type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;

	thread->comm = view->comm;
	thread->main_thread->comm = view->process_comm;
	/* On an idle machine a thread may run from its start to its end without a switch. */
	gatherer->has_switches |= is_switch || (type == PERF_RECORD_EXIT && thread->on_cpu_since &&
						recording_has_switches(gatherer->recording));
	if (type == PERF_RECORD_SAMPLE)
		take_sample(gatherer, thread, item);
	else if (is_born)
		thread->start_time = time;
	else if (type == PERF_RECORD_EXIT || (is_switch && item->record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		leave_cpu(gatherer, thread, time);
	else if (is_switch ||
		 (type == PERF_RECORD_COMM && item->sample.tid == thread->tid && !thread->on_cpu_since))
		set_on_cpu(gatherer, thread, time, true);
	if (type == PERF_RECORD_EXIT) {
		thread->end_time = time ?: gatherer->end_time;
		thread->at_exit =
			(struct polled_times){ thread->sums.cpu, thread->sums.user, thread->sums.system };
	}
	if (type == PERF_RECORD_COMM && item->record->misc & PERF_RECORD_MISC_COMM_EXEC && thread->end_time &&
	    thread == thread->main_thread)
		gathered_thread_take_over(thread, time ?: gatherer->end_time);
}

static void take_thread_row(struct gatherer *gatherer, const struct totals_row *row)
{
	bool is_of_process = row->thread_count.tid == TOTALS_NONE || row->kind == TOTALS_PEAK_MEMORY;
	int32_t pid = (int32_t)row->thread_count.pid;
	struct gathered_thread *thread =
		find_thread(gatherer, pid, is_of_process ? pid : (int32_t)row->thread_count.tid);

	if (row->kind == TOTALS_PEAK_MEMORY) {
		thread->peak_memory = MAXIMUM(thread->peak_memory, row->peak_memory.bytes);
		return;
	}
	if (row->kind == TOTALS_THREAD_TIME) {
		struct places places =
			places_of_thread(gatherer, thread, row->time - MINIMUM(row->time, MOST_LATENESS));

		thread->sampled_since_poll = 0;
		for (size_t i = 0; i < places.count; i++)
			sums_add(places.items[i], &(struct sums){ .cpu = row->thread_time.cpu,
								  .user = row->thread_time.user,
								  .system = row->thread_time.system });
		gathered_thread_drop_repeated(thread);
		return;
	}
	/* The count is over the thread's whole life, of which an earlier file may have a part. */
	if (row->thread_count.counter >= gatherer->counters.count ||
	    (gatherer->continues && !thread->start_time))
		return;

	struct event_sums *sums = sums_event(is_of_process ? &thread->unassigned : &thread->sums,
					     gatherer->counters.items[row->thread_count.counter]);
	sums->counted += row->thread_count.value;
	sums->has_count = true;
}

void gatherer_take_waiting_rows(struct gatherer *gatherer, uint64_t until)
{
	for (; gatherer->rows_taken < gatherer->waiting_rows.count; gatherer->rows_taken++) {
		const struct totals_row *row = &gatherer->waiting_rows.items[gatherer->rows_taken];

		if (row->time > until)
			break;
		take_thread_row(gatherer, row);
	}
	if (gatherer->rows_taken > gatherer->waiting_rows.count / 2) {
		gatherer->waiting_rows.count -= gatherer->rows_taken;
		memmove(gatherer->waiting_rows.items, gatherer->waiting_rows.items + gatherer->rows_taken,
			gatherer->waiting_rows.count * sizeof(struct totals_row));
		gatherer->rows_taken = 0;
	}
}

static void add_share(struct sums *sums, const struct totals_row *row, size_t event, uint64_t before,
		      uint64_t after, uint64_t length)
{
	uint64_t parts[COUNT_OF(row->fields)];

	/* Differences of running shares, so that the parts add up exactly. */
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		parts[i] = prorated(row->fields[i], after, length) - prorated(row->fields[i], before, length);

	struct totals_row part = *row;
	memcpy(part.fields, parts, sizeof(parts));
	sums->is_spread |= after - before != length;
	if (row->kind == TOTALS_SPAN) {
		sums_add(sums,
			 &(struct sums){ part.span.wall, part.span.cpu, part.span.user, part.span.system });
		return;
	}

	struct event_sums *own = sums_event(sums, event);
	own->counted += part.count.value;
	own->should_run += part.count.should_run;
	own->ran += part.count.ran;
}

static uint64_t snapped(const struct gatherer *gatherer, uint64_t time, uint64_t tolerance)
{
	uint64_t offset = MAXIMUM(time, gatherer->start_time) - gatherer->start_time;
	uint64_t late = offset % gatherer->options->interval;

	return late <= tolerance ? offset - late : offset;
}

/* Adds a row about the last span to the whole, and to the intervals that the span overlaps. */
static void spread(struct gatherer *gatherer, const struct totals_row *row, size_t event)
{
	uint64_t interval = gatherer->options->interval;

	add_share(&gatherer->whole, row, event, 0, 1, 1);
	if (!gatherer->intervals.count)
		return;

	uint64_t tolerance =
		MINIMUM(MINIMUM(gatherer->span_end - gatherer->span_start, interval) / 4, MOST_LATENESS);
	uint64_t start = snapped(gatherer, gatherer->span_start, tolerance);
	uint64_t end = MAXIMUM(snapped(gatherer, gatherer->span_end, tolerance), start + 1);
	for (uint64_t index = start / interval; index * interval < end && index < gatherer->intervals.count;
	     index++)
		add_share(&gatherer->intervals.items[index], row, event,
			  MAXIMUM(index * interval, start) - start,
			  MINIMUM((index + 1) * interval, end) - start, end - start);
}

static struct error *take_counter(struct gatherer *gatherer, const struct totals_row *row)
{
	size_t event = row->counter.event_index;
	double scale;

	if (row->counter.number != gatherer->counters.count || row->counter.number >= MOST_COUNTERS ||
	    (row->counter.event_index != TOTALS_NONE && event >= gatherer->recording->events.count))
		return error_create("%s is damaged: its totals name counter %" PRIu64
				    " out of turn, or for no event",
				    gatherer->recording->name, row->counter.number);
	if (row->counter.event_index == TOTALS_NONE) {
		bool is_time =
			text_starts_with(row->name, "cpu-clock") || text_starts_with(row->name, "task-clock");

		memcpy(&scale, &row->counter.scale_bits, sizeof(scale));
		event = gatherer->events.count;
		VECTOR_PUSH(&gatherer->events,
			    (struct gathered_event){ { arena_copy_string(&gatherer->arena, row->name),
						       arena_copy_string(&gatherer->arena, row->unit), scale,
						       .is_time = is_time } });
	}
	gatherer->events.items[event].has_counter = true;
	VECTOR_PUSH(&gatherer->counters, event);
	return NULL;
}

static void take_partial(struct gatherer *gatherer, const struct totals_row *row)
{
	if (row->partial.counter >= gatherer->counters.count)
		return;

	struct summary_event *event =
		&gatherer->events.items[gatherer->counters.items[row->partial.counter]].description;
	event->is_of_one_kind = row->partial.is_of_one_kind;
	event->is_of_chosen_cpus = row->partial.is_of_chosen_cpus;
}

static struct error *take_row(struct gatherer *gatherer, const struct record *record)
{
	struct totals_row row;

	TRY(error_prefix(totals_row_decode(record, gatherer->recording->is_foreign_order, &row), "%s",
			 gatherer->recording->name));
	switch (row.kind) {
	case TOTALS_START:
		gatherer->scope =
			row.start.scope <= SCOPE_SYSTEM ? (enum totals_scope)row.start.scope : SCOPE_TASKS;
		gatherer->continues = row.start.continues;
		return extend(gatherer, row.time);
	case TOTALS_COUNTER:
		return take_counter(gatherer, &row);
	case TOTALS_SPAN:
		TRY(extend(gatherer, row.time));
		/* Spans never overlap, which also bounds the work of spreading them. */
		gatherer->span_start =
			MAXIMUM(row.time - MINIMUM(row.time, row.span.wall), gatherer->span_end);
		gatherer->span_end = MAXIMUM(row.time, gatherer->span_start);
		spread(gatherer, &row, 0);
		return NULL;
	case TOTALS_COUNT:
		if (row.count.counter < gatherer->counters.count)
			spread(gatherer, &row, gatherer->counters.items[row.count.counter]);
		return NULL;
	case TOTALS_PEAK_MEMORY:
	case TOTALS_THREAD_TIME:
	case TOTALS_THREAD_COUNT:
		/* Rows are not put in order, so they come before the FORK of their thread. */
		VECTOR_PUSH(&gatherer->waiting_rows, row);
		return NULL;
	case TOTALS_PARTIAL:
		take_partial(gatherer, &row);
		return NULL;
	case TOTALS_USAGE:
		gatherer->has_usage = true;
		gatherer->used_user = row.usage.user;
		gatherer->used_system = row.usage.system;
		return NULL;
	default:
		return NULL;
	}
}

static struct error *take_item(struct gatherer *gatherer, const struct item *item)
{
	uint32_t type = item->record->type;

	if (type == TOTALS_RECORD_TYPE)
		return record_is_totals_row(item->record) ? take_row(gatherer, item->record) : NULL;
	if (item->sample.time && item->sample.time != NO_TIME) {
		TRY(extend(gatherer, item->sample.time));
		if (gatherer->waiting_rows.count)
			gatherer_take_waiting_rows(gatherer, item->sample.time);
	}
	if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
		take_loss(gatherer, item);
	else
		take_kernel_record(gatherer, item);
	return NULL;
}

static struct error *commit(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct gatherer *gatherer = context;
	struct error *error = gatherer->has_failed ? NULL : take_item(gatherer, item);

	gatherer->has_failed |= error != NULL;
	if (gatherer->is_dispensable)
		error_discard(TAKE(error));
	return error;
}

struct consumer gatherer_consumer(struct gatherer *gatherer)
{
	return (struct consumer){
		.context = gatherer,
		.commit = commit,
		.record_types = { [PERF_RECORD_COMM] = true,
				  [PERF_RECORD_FORK] = true,
				  [PERF_RECORD_EXIT] = true,
				  [PERF_RECORD_LOST] = true,
				  [PERF_RECORD_LOST_SAMPLES] = true,
				  [PERF_RECORD_SWITCH] = true,
				  [PERF_RECORD_SWITCH_CPU_WIDE] = true,
				  [TOTALS_RECORD_TYPE] = true },
	};
}
