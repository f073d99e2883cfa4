#include "analysis/summary/summary.h"

void summary_deinit(struct summary *summary)
{
	VECTOR_DEINIT(&summary->events);
	VECTOR_DEINIT(&summary->processes);
	VECTOR_DEINIT(&summary->threads);
	VECTOR_DEINIT(&summary->intervals);
	arena_deinit(&summary->arena);
}

enum certainty summary_time_between_events(const struct summary *summary, const struct figures *figures,
					   size_t event, double *nanoseconds)
{
	const struct event_figures *own = &figures->events[event];
	struct amount count = own->counted_total.certainty ?
				      own->counted_total :
				      (struct amount){ own->sampled_total, AMOUNT_ESTIMATED };
	const struct summary_event *description = &summary->events.items[event];
	struct amount cpu = description->is_of_one_kind || description->is_of_chosen_cpus ?
				    own->cpu_where_counted :
				    figures->cpu;

	if (description->is_time || !count.value)
		return AMOUNT_UNKNOWN;
	*nanoseconds = (double)cpu.value / (double)count.value;
	return MINIMUM(cpu.certainty, count.certainty);
}
