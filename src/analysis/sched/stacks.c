#include "analysis/sched/stacks.h"

bool sched_has_stacks(const struct recording *recording)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (event_has(*event, PERF_SAMPLE_CALLCHAIN))
			return true;
	return false;
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !text_equal(name, *names))
		names++;
	return *names;
}

void stack_describe(const struct item *item, const char *const *hidden, struct buffer *out)
{
	size_t start = out->size;

	if (!item->stack || !item_is_sample(item) || !event_has(item->event, PERF_SAMPLE_CALLCHAIN))
		return;
	for (uint32_t i = 0; i < item->stack->count; i++) {
		const char *name = item->stack->frames[i]->name;

		if (name && is_among(name, hidden))
			continue;
		if (out->size > start)
			buffer_add(out, " <- ", 4);
		buffer_add_string(out, name ? name : "[unknown]");
	}
}

void sched_stack_describe(const struct item *item, struct buffer *out)
{
	static const char *const scheduler[] = { "schedule", "__schedule", "preempt_schedule", NULL };

	stack_describe(item, scheduler, out);
}
