#include "analysis/timechart/chart.h"
#include "base/number_ranges.h"

/* With these, a browser opens the picture in a second or two. */
enum { MOST_SPANS_DRAWN = 14000, MOST_WAKEUPS_DRAWN = 2000 };

static int compare_by_appearance(const void *left, const void *right)
{
	const struct sched_task *a = *(struct sched_task *const *)left,
				*b = *(struct sched_task *const *)right;

	return COMPARE(a->number, b->number);
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct chart_task *a = chart_task_of(*(struct sched_task *const *)left);
	const struct chart_task *b = chart_task_of(*(struct sched_task *const *)right);

	return a->busy_time != b->busy_time ? COMPARE(b->busy_time, a->busy_time) :
					      compare_by_appearance(left, right);
}

static void choose_tasks(struct chart *chart)
{
	VECTOR_FOR_EACH (task, &chart->tracker.tasks) {
		const struct chart_task *kept = chart_task_of(*task);

		if (kept->is_chosen && (kept->states.count || kept->io.count))
			VECTOR_PUSH(&chart->tasks, *task);
	}
	if (chart->tasks.count > chart->options->most_tasks) {
		VECTOR_SORT(&chart->tasks, compare_busiest_first);
		chart->omitted_tasks = chart->tasks.count - chart->options->most_tasks;
		chart->tasks.count -= chart->omitted_tasks;
		VECTOR_SORT(&chart->tasks, compare_by_appearance);
	}
	VECTOR_FOR_EACH (task, &chart->tasks) {
		struct chart_task *kept = chart_task_of(*task);

		kept->row = (uint32_t)(task - chart->tasks.items) + 1;
		kept->states.is_shown = kept->wakeups.is_shown = kept->io.is_shown = true;
	}
}

/* Reads a count and that many lists of sibling CPUs, and appends each CPU's list number to its rank. */
static struct error *rank_by_siblings(struct cursor *cursor, uint64_t *ranks, size_t cpu_count,
				      unsigned shift)
{
	uint32_t count;

	TRY(cursor_u32(cursor, &count));
	for (uint32_t group = 0; group < MINIMUM(count, (uint32_t)SCHED_MOST_CPUS); group++) {
		CLEANUP(number_ranges_deinit) struct number_ranges siblings = { 0 };
		const char *list;

		TRY(feature_string_read(cursor, &list));
		TRY(number_ranges_parse(&siblings, list));
		for (uint32_t cpu = 0; cpu < cpu_count; cpu++)
			if (number_ranges_contain(&siblings, cpu))
				ranks[cpu] |= (uint64_t)group << shift;
	}
	return NULL;
}

static int compare_by_rank(const void *left, const void *right, void *context)
{
	uint32_t a = (*(struct chart_cpu *const *)left)->number,
		 b = (*(struct chart_cpu *const *)right)->number;
	const uint64_t *ranks = context;

	return COMPARE(ranks[a] | a, ranks[b] | b);
}

/* By socket, then by core. Without a readable topology, CPUs stay in the order of their numbers. */
static void order_by_topology(struct chart *chart)
{
	struct cursor cursor = features_cursor(&chart->tracker.recording->features, FEATURE_CPU_TOPOLOGY);
	size_t count = chart->cpus.count;
	AUTO_FREE uint64_t *ranks = NEW_ARRAY(uint64_t, count);

	if (!error_discard(rank_by_siblings(&cursor, ranks, count, 32)) &&
	    !error_discard(rank_by_siblings(&cursor, ranks, count, 16)))
		qsort_r(chart->cpus.items, count, sizeof(struct chart_cpu *), compare_by_rank, ranks);
}

void chart_lay_out(struct chart *chart)
{
	const struct chart_options *options = chart->options;

	if (!options->power_only)
		choose_tasks(chart);
	if (options->follows_topology && chart->cpus.count)
		order_by_topology(chart);
	VECTOR_FOR_EACH (cpu, &chart->cpus) {
		(*cpu)->runs.is_shown = !options->power_only;
		(*cpu)->idle.lane.is_shown = (*cpu)->frequency.lane.is_shown = !options->tasks_only;
	}
	lane_set_reduce(&chart->spans, MOST_SPANS_DRAWN);
	lane_set_reduce(&chart->wakeups, MOST_WAKEUPS_DRAWN);
}
