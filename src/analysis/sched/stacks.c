#include "analysis/sched/stacks.h"

bool sched_has_stacks(const struct recording *recording)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (event_has(*event, PERF_SAMPLE_CALLCHAIN))
			return true;
	return false;
}

static bool is_in_scheduler(const char *name)
{
	return text_equal(name, "schedule") || text_equal(name, "__schedule") ||
	       text_equal(name, "preempt_schedule");
}

void sched_stack_describe(const struct item *item, struct buffer *out)
{
	size_t start = out->size;

	if (!item->stack || !item_is_sample(item) || !event_has(item->event, PERF_SAMPLE_CALLCHAIN))
		return;
	for (uint32_t i = 0; i < item->stack->count; i++) {
		const char *name = item->stack->frames[i]->name;

		if (name && is_in_scheduler(name))
			continue;
		if (out->size > start)
			buffer_add(out, " <- ", 4);
		buffer_add_string(out, name ? name : "[unknown]");
	}
}
