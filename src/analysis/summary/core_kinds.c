#include "analysis/summary/core_kinds.h"

#include "perfdata/event.h"

/* Siblings lie at most a group apart. */
enum { FARTHEST_SIBLING = 64 };

static bool has_part_named(const struct summary *summary, size_t first, size_t end, const char *name)
{
	for (size_t i = first; i < end; i++)
		if ((i == first || summary->events.items[i].joined == summary->events.count) &&
		    text_equal(summary->events.items[i].name, name))
			return true;
	return false;
}

/* An event that was given twice, or is both sampled and counted, makes two sets. */
static void join_siblings(struct summary *summary, size_t first, const char *name)
{
	struct summary_event *events = summary->events.items, joined = events[first];

	for (size_t i = first + 1; i < MINIMUM(summary->own_event_count, first + FARTHEST_SIBLING); i++) {
		AUTO_FREE char *other = event_name_for_all_cores(events[i].name);

		if (!other || !text_equal(other, name) || events[i].joined ||
		    events[i].is_sampled != joined.is_sampled ||
		    has_part_named(summary, first, i, events[i].name))
			continue;
		events[first].joined = events[i].joined = summary->events.count;
		events[first].is_of_one_kind = events[i].is_of_one_kind = true;
		joined.is_of_chosen_cpus |= events[i].is_of_chosen_cpus;
	}
	if (!events[first].joined)
		return;
	joined.name = arena_copy_string(&summary->arena, name);
	joined.is_of_one_kind = false;
	VECTOR_PUSH(&summary->events, joined);
}

void summary_add_joined_events(struct summary *summary)
{
	summary->own_event_count = summary->events.count;
	for (size_t i = 0; i < summary->own_event_count; i++) {
		AUTO_FREE char *name = event_name_for_all_cores(summary->events.items[i].name);

		if (name && !summary->events.items[i].joined)
			join_siblings(summary, i, name);
	}
}

static void add_amount(struct amount *sum, struct amount more)
{
	*sum = (struct amount){ sum->value + more.value, MINIMUM(sum->certainty, more.certainty) };
}

void summary_join_figures(const struct summary *summary, struct figures *figures)
{
	for (size_t i = summary->own_event_count; i < summary->events.count; i++)
		figures->events[i].counted_total.certainty = figures->events[i].cpu_where_counted.certainty =
			AMOUNT_EXACT;
	for (size_t i = 0; i < summary->own_event_count; i++) {
		const struct event_figures *part = &figures->events[i];
		struct event_figures *sum = &figures->events[summary->events.items[i].joined];

		if (!summary->events.items[i].joined)
			continue;
		sum->samples += part->samples;
		sum->sampled_total += part->sampled_total;
		add_amount(&sum->counted_total, part->counted_total);
		add_amount(&sum->cpu_where_counted, part->cpu_where_counted);
	}
}
