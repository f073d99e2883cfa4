#include "output/sched/cpu_map.h"

#include "base/escape.h"
#include "output/sched/columns.h"

#define COLOR_OF_CPU "\033[41m"
#define COLOR_OF_TASK "\033[34m"
#define COLOR_RESET "\033[m"

/* A0 to Z9 as in perf, then Aa to Zz, then round again. */
static const char second_characters[] = "0123456789abcdefghijklmnopqrstuvwxyz";
enum { LETTERS = 26, LABEL_COUNT = LETTERS * (sizeof(second_characters) - 1) };

struct task_label {
	bool is_given;
	uint32_t number;
	uint32_t namings; /* the task's, when its name was last printed */
};

static struct task_label *label_of(const struct sched_task *task)
{
	return (struct task_label *)task->data;
}

static bool is_chosen(const struct cpu_map_options *options, const struct sched_task *task)
{
	VECTOR_FOR_EACH (name, &options->task_names)
		if (options->matches_parts ? strstr(task->comm, *name) != NULL :
					     text_equal(task->comm, *name))
			return true;
	return !options->task_names.count;
}

/* Returns whether the line must say whom the label stands for. */
static bool give_label(struct cpu_map *map, const struct sched_task *task)
{
	struct task_label *label = label_of(task);
	bool is_news;

	if (!is_chosen(map->options, task))
		return false;
	if (sched_task_is_idle(task)) {
		is_news = !map->has_named_idle;
		map->has_named_idle = true;
		return is_news;
	}
	is_news = !label->is_given || map->label_owners.items[label->number] != task ||
		  label->namings != task->namings || map->options->names_always;
	if (!label->is_given)
		*label = (struct task_label){ true, map->labels_given++ % LABEL_COUNT };
	label->namings = task->namings;
	map->label_owners.items[label->number] = task;
	return is_news;
}

static void add_label(const struct sched_task *task, struct buffer *out)
{
	char text[] = { task ? '.' : ' ', ' ', ' ' };

	if (task && !sched_task_is_idle(task) && !label_of(task)->is_given) {
		text[0] = '-';
	} else if (task && !sched_task_is_idle(task)) {
		text[0] = (char)('A' + label_of(task)->number % LETTERS);
		text[1] = second_characters[label_of(task)->number / LETTERS];
	}
	buffer_add(out, text, sizeof(text));
}

static bool is_shown(const struct cpu_map *map, uint32_t cpu)
{
	return !map->options->cpus.count || number_ranges_contain(&map->options->cpus, cpu);
}

/* Returns whether a compact map has gained a column. */
static bool add_columns(struct cpu_map *map, uint32_t cpu)
{
	if (!map->options->is_compact) {
		for (; map->cpus_considered < map->tracker.cpus.count; map->cpus_considered++)
			if (is_shown(map, map->cpus_considered))
				VECTOR_PUSH(&map->columns, map->cpus_considered);
		return false;
	}
	VECTOR_FOR_EACH (column, &map->columns)
		if (*column == cpu)
			return false;
	VECTOR_PUSH(&map->columns, cpu);
	return true;
}

static void add_cell(const struct cpu_map *map, const struct sched_event *event, uint32_t cpu,
		     struct buffer *out)
{
	const struct cpu_map_options *options = map->options;
	const struct sched_task *task =
		cpu == event->cpu ? event->other : map->tracker.cpus.items[cpu].current;

	if (map->has_colors && number_ranges_contain(&options->colored_cpus, cpu))
		buffer_add_string(out, COLOR_OF_CPU);
	buffer_add_char(out, cpu == event->cpu ? '*' : ' ');
	if (map->has_colors && task &&
	    (number_ranges_contain(&options->colored_pids, (uint32_t)task->pid) ||
	     number_ranges_contain(&options->colored_pids, (uint32_t)task->tid)))
		buffer_add_string(out, COLOR_OF_TASK);
	add_label(task, out);
	if (map->has_colors)
		buffer_add_string(out, COLOR_RESET);
}

static void add_name(const struct cpu_map *map, const struct sched_task *task, struct buffer *out)
{
	add_label(task, out);
	buffer_add_string(out, "=> ");
	if (map->has_colors)
		escape_terminal(out, task->comm, strlen(task->comm));
	else
		buffer_add_string(out, task->comm);
	buffer_add_char(out, ':');
	buffer_add_signed(out, task->tid, 0);
}

static struct error *take_event(void *context, const struct sched_event *event, struct buffer *out)
{
	struct cpu_map *map = context;

	if (event->kind != SCHED_SWITCH || !is_shown(map, event->cpu))
		return NULL;
	if (!event->task || !event->other || !map->tracker.has_cpu_numbers)
		return error_create(
			"%s does not show who has each CPU; record with 'brisk sched record COMMAND'",
			map->tracker.recording->name);

	if (!is_chosen(map->options, event->task) && !is_chosen(map->options, event->other))
		return NULL;

	bool is_new_column = add_columns(map, event->cpu), needs_name = give_label(map, event->other);

	buffer_add_string(out, "  ");
	VECTOR_FOR_EACH (cpu, &map->columns)
		add_cell(map, event, *cpu, out);
	buffer_add_string(out, "  ");
	add_timestamp(out, event->time, 12);
	buffer_add_string(out, " secs ");
	if (needs_name)
		add_name(map, event->other, out);
	if (is_new_column) {
		buffer_add_string(out, " (CPU ");
		buffer_add_unsigned(out, event->cpu, 0);
		buffer_add_char(out, ')');
	}
	buffer_add_char(out, '\n');
	return sink_flush_if_full(map->tracker.sink, out); /* with many CPUs, lines are long */
}

struct error *cpu_map_init(struct cpu_map *map, const struct cpu_map_options *options,
			   const struct recording *recording, const struct trace_catalog *catalog)
{
	*map = (struct cpu_map){ .options = options };
	VECTOR_RESIZE(&map->label_owners, LABEL_COUNT);
	sched_tracker_init(&map->tracker, recording, catalog,
			   &(struct sched_listener){ map, sizeof(struct task_label), .event = take_event });
	return sched_tracker_require_switches(&map->tracker);
}

void cpu_map_deinit(struct cpu_map *map)
{
	sched_tracker_deinit(&map->tracker);
	VECTOR_DEINIT(&map->columns);
	VECTOR_DEINIT(&map->label_owners);
}
