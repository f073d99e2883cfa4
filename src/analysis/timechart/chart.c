#include "analysis/timechart/chart.h"

#include "analysis/timechart/io_calls.h"
#include "replay/filter.h"

enum { KERNEL_EAGAIN = 11, MOST_STACK_BYTES = 8 << 20 };

#define LEAVES_IDLE UINT32_MAX

enum chart_source_kind { SOURCE_NONE, SOURCE_IDLE, SOURCE_FREQUENCY, SOURCE_CALL_ENTRY, SOURCE_CALL_EXIT };

struct chart_source {
	enum chart_source_kind kind;
	const struct trace_field *value, *cpu;
	const struct io_call *call;
};

static struct chart_source describe_call(const struct trace_format *format)
{
	bool is_entry = text_starts_with(format->name, "sys_enter_");

	if (!is_entry && !text_starts_with(format->name, "sys_exit_"))
		return (struct chart_source){ SOURCE_NONE };
	for (const struct io_call *call = io_calls; call->name; call++)
		if (text_equal(format->name + strlen(is_entry ? "sys_enter_" : "sys_exit_"), call->name))
			return (struct chart_source){ is_entry ? SOURCE_CALL_ENTRY : SOURCE_CALL_EXIT,
						      trace_format_field(format, "ret"), .call = call };
	return (struct chart_source){ SOURCE_NONE };
}

static struct chart_source describe(const struct trace_format *format)
{
	struct chart_source source = { SOURCE_NONE, trace_format_field(format, "state"),
				       trace_format_field(format, "cpu_id") };

	if (format && text_equal(format->system, "syscalls"))
		return describe_call(format);
	if (format && text_equal(format->system, "power") && text_equal(format->name, "cpu_idle"))
		source.kind = SOURCE_IDLE;
	if (format && text_equal(format->system, "power") && text_equal(format->name, "cpu_frequency"))
		source.kind = SOURCE_FREQUENCY;
	return source;
}

static struct chart_cpu *cpu_at(struct chart *chart, uint32_t number)
{
	while (chart->cpus.count <= number) {
		struct chart_cpu *cpu = NEW(struct chart_cpu);

		cpu->number = (uint32_t)chart->cpus.count;
		VECTOR_PUSH(&chart->cpus, cpu);
	}
	return chart->cpus.items[number];
}

/* A task is chosen by any name that it ever had. */
static struct chart_task *visit(const struct chart *chart, struct sched_task *task)
{
	struct chart_task *kept = chart_task_of(task);

	if (LIKELY(kept->is_chosen || kept->comm_checked == task->comm))
		return kept;
	kept->comm_checked = task->comm;
	/* Here -p also takes the id of a single thread. */
	struct filter filter = { .processes = chart->options->processes };

	kept->is_chosen = filter_accepts_thread(&filter, task->pid, task->tid, task->comm, NULL) ||
			  filter_accepts_thread(&filter, task->tid, task->tid, NULL, NULL);
	return kept;
}

static void add_run(struct chart *chart, struct sched_task *task, struct lane_entry *entry)
{
	const struct chart_options *options = chart->options;
	uint64_t length = time_between(entry->start, entry->end);

	if ((options->highlighted_length && length > options->highlighted_length) ||
	    (options->highlighted_name && text_equal(options->highlighted_name, task->comm))) {
		entry->shade = SHADE_HIGHLIGHTED;
		chart->has_highlight = true;
	}
	entry->subject = (struct span_subject){ task, task->comm,
						chart->tracker.has_cpu_numbers ? (int64_t)task->cpu : -1 };
	chart_task_of(task)->busy_time += length;
	if (chart->tracker.has_cpu_numbers)
		lane_add(&chart->spans, &cpu_at(chart, task->cpu)->runs, entry);
}

static void take_state(void *context, struct sched_task *task, uint64_t time)
{
	static const enum shade shades[TASK_STATE_COUNT] = {
		[TASK_RUNNING] = SHADE_RUNNING,	  [TASK_WOKEN] = SHADE_WAITING,
		[TASK_PREEMPTED] = SHADE_WAITING, [TASK_YIELDED] = SHADE_WAITING,
		[TASK_SLEEPING] = SHADE_SLEEPING, [TASK_BLOCKED] = SHADE_BLOCKED,
	};
	struct chart *chart = context;

	if (sched_task_is_idle(task) || task->state == TASK_DEAD || !task->since)
		return;

	struct chart_task *kept = visit(chart, task);
	struct lane_entry entry = { shades[task->state], task->since, time };

	if (task->state == TASK_RUNNING)
		add_run(chart, task, &entry);
	else if (task->since == task->left_at)
		entry.subject.text = kept->stack;
	lane_add(&chart->spans, &kept->states, &entry);
}

static const char *keep_stack(struct chart *chart, const struct item *item)
{
	if (!item->stack)
		return NULL;
	chart->scratch.size = 0;
	sched_stack_describe(item, &chart->scratch);

	const char *text = buffer_string(&chart->scratch);

	if (chart->stacks.arena.size > MOST_STACK_BYTES)
		return string_pool_find(&chart->stacks, text, chart->scratch.size);
	return string_pool_add(&chart->stacks, text, chart->scratch.size);
}

static struct error *take_event(void *context, const struct sched_event *event, UNUSED struct buffer *output)
{
	struct chart *chart = context;
	struct sched_task *task = event->task;

	cpu_at(chart, event->cpu)->last_event_time = event->time;
	if (!task || sched_task_is_idle(task))
		return NULL;
	if (event->kind == SCHED_SWITCH)
		chart_task_of(task)->stack = keep_stack(chart, event->item);
	if (event->kind == SCHED_WAKEUP && task->state != TASK_RUNNING && task->state != TASK_WOKEN) {
		bool has_waker = !event->is_from_interrupt && !sched_task_is_idle(event->other);

		lane_add(&chart->wakeups, &chart_task_of(task)->wakeups,
			 &(struct lane_entry){
				 SHADE_WAKEUP, event->time, event->time,
				 .subject = { has_waker ? event->other : NULL, event->other->comm } });
	}
	return NULL;
}

static void end_level(struct chart *chart, struct cpu_level *level, bool is_frequency, uint64_t time)
{
	uint32_t depth = MINIMUM(MAXIMUM(level->value, 1U), 3U) - 1;
	double length = (double)time_between(level->since, time);

	if (level->since)
		lane_add(&chart->spans, &level->lane,
			 &(struct lane_entry){ is_frequency ? SHADE_FREQUENCY : SHADE_IDLE + depth,
					       level->since,
					       time,
					       level->value * length,
					       { .number = level->value } });
	level->since = 0;
}

static void take_power(struct chart *chart, const struct chart_source *source, const struct sample *sample)
{
	uint64_t number = source->cpu ? trace_field_unsigned(source->cpu, sample->raw) : sample->cpu;
	bool is_frequency = source->kind == SOURCE_FREQUENCY;

	if (number >= SCHED_MOST_CPUS)
		return;

	struct chart_cpu *cpu = cpu_at(chart, (uint32_t)number);
	struct cpu_level *level = is_frequency ? &cpu->frequency : &cpu->idle;

	end_level(chart, level, is_frequency, sample->time);
	level->value = (uint32_t)trace_field_unsigned(source->value, sample->raw);
	if (is_frequency || level->value != LEAVES_IDLE)
		level->since = sample->time;
	if (is_frequency)
		chart->highest_frequency = MAXIMUM(chart->highest_frequency, level->value);
}

static void take_call(struct chart *chart, const struct chart_source *source, const struct sample *sample,
		      struct sched_task *task)
{
	struct chart_task *kept = visit(chart, task);
	const struct io_call *call = TAKE(kept->call);
	int64_t result = trace_field_integer(source->value, sample->raw);

	if (source->kind == SOURCE_CALL_ENTRY) {
		kept->call = source->call;
		kept->call_start = sample->time;
		return;
	}
	if (call != source->call || kept->call_start < chart->last_loss_time ||
	    (result == -KERNEL_EAGAIN && chart->options->skips_eagain))
		return;
	kept->busy_time += time_between(kept->call_start, sample->time);
	lane_add(&chart->spans, &kept->io,
		 &(struct lane_entry){ result < 0 ? SHADE_FAILED : call->shade,
				       kept->call_start,
				       sample->time,
				       call->returns_bytes && result > 0 ? (double)result : 0,
				       { .text = call->name, .number = result },
				       chart->options->io_merge_distance });
}

static void take_loss(struct chart *chart, struct chart_cpu *cpu, uint64_t time)
{
	if (cpu->last_event_time)
		lane_add(&chart->spans, &cpu->runs,
			 &(struct lane_entry){ SHADE_LOST, cpu->last_event_time, time });
	cpu->idle.since = cpu->frequency.since = 0;
	chart->last_loss_time = time;
}

static struct error *take_other(void *context, const struct item *item, struct sched_task *current)
{
	struct chart *chart = context;
	const struct sample *sample = &item->sample;
	const struct chart_source *source = item_is_sample(item) ? &chart->sources[item->event->index] : NULL;
	struct chart_cpu *cpu = cpu_at(chart, sample->cpu == NO_CPU ? 0 : sample->cpu);

	if (sample->time == NO_TIME || !sample->time)
		return NULL;
	if (!source)
		take_loss(chart, cpu, sample->time);
	else if (source->call)
		take_call(chart, source, sample, current);
	else if (source->kind != SOURCE_NONE)
		take_power(chart, source, sample);
	cpu->last_event_time = sample->time;
	return NULL;
}

struct error *chart_init(struct chart *chart, const struct chart_options *options,
			 const struct recording *recording, const struct trace_catalog *catalog)
{
	bool has_sources = false;

	*chart = (struct chart){ .options = options,
				 .sources = NEW_ARRAY(struct chart_source, recording->events.count) };
	sched_tracker_init(&chart->tracker, recording, catalog,
			   &(struct sched_listener){ chart, sizeof(struct chart_task), .event = take_event,
						     .other = take_other, .state_ends = take_state });
	VECTOR_FOR_EACH (event, &recording->events) {
		chart->sources[(*event)->index] = describe(trace_catalog_format_of(catalog, *event));
		has_sources |= chart->sources[(*event)->index].kind != SOURCE_NONE;
	}
	if (has_sources || !error_discard(sched_tracker_require_switches(&chart->tracker)))
		return NULL;
	return error_create(
		"%s has no scheduler, power or I/O events; record them with 'brisk timechart record COMMAND'",
		recording->name);
}

struct error *chart_finish(struct chart *chart)
{
	const struct chart_options *options = chart->options;
	const char *name = chart->tracker.recording->name;

	sched_tracker_finish(&chart->tracker);
	VECTOR_FOR_EACH (cpu, &chart->cpus) {
		end_level(chart, &(*cpu)->idle, false, chart->tracker.last_time);
		end_level(chart, &(*cpu)->frequency, true, chart->tracker.last_time);
	}
	chart_lay_out(chart);
	if (options->processes.count && !options->power_only && !chart->tasks.count && !chart->omitted_tasks)
		return error_create(
			"no task in %s has a name or id given with -p; leave -p out to see them all", name);
	if (!chart->spans.span_count)
		return error_create("%s has %s to draw", name,
				    options->power_only ? "no power states" : "nothing");
	return NULL;
}

void chart_deinit(struct chart *chart)
{
	lane_set_deinit(&chart->spans);
	lane_set_deinit(&chart->wakeups);
	VECTOR_FOR_EACH (cpu, &chart->cpus)
		free(*cpu);
	VECTOR_DEINIT(&chart->cpus);
	VECTOR_DEINIT(&chart->tasks);
	sched_tracker_deinit(&chart->tracker);
	free(chart->sources);
	string_pool_deinit(&chart->stacks);
	buffer_deinit(&chart->scratch);
}
