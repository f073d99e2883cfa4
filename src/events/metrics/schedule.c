/*
 * A ratio of counts that were taken at different times is noise, so the core events of one metric
 * form a group, which is weak in case they do not fit. Metrics share a group that has all they need.
 */
#include "events/metrics/schedule.h"

#include <strings.h>

#include "events/catalog.h"

enum placement {
	PLACE_WITH_SLOTS, /* Intel's topdown-* events count only in a group that "slots" leads */
	PLACE_IN_GROUP,
	PLACE_ALONE,
};

/* Events that were added by one parse, and so have consecutive origins. */
struct batch {
	struct string_list events;
	unsigned first_origin;
};

struct scheduler {
	const struct metric_options *options;
	struct event_list *events;
	VECTOR(struct batch) batches;
};

static bool has_slots(struct event_list *events)
{
	struct pmu_set *pmus = &event_list_catalog(events)->pmus;

	return pmus->count && pmu_find_event(pmus->items[0], "slots");
}

static enum placement place(const struct scheduler *scheduler, const struct planned_metric *metric,
			    const char *event)
{
	struct event_list *events = scheduler->events;
	size_t start = events->count;

	if (error_discard(event_list_parse(events, event)))
		return PLACE_ALONE;
	const struct event_request *request = events->items[start];
	uint32_t type = request->attribute.type;
	bool is_core = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
		       (request->pmu && request->pmu->is_core);
	/* Slots are event 0 with unit mask 4; their shares have the masks from 0x80 on. */
	uint64_t config = request->attribute.config;
	bool is_topdown = type == PERF_TYPE_RAW && (config == 0x400 || (config & ~UINT64_C(0x700)) == 0x8000);

	event_list_truncate(events, start);
	if (is_topdown && has_slots(events))
		return PLACE_WITH_SLOTS;
	return is_core && !metric->forbids_group && !scheduler->options->no_group ? PLACE_IN_GROUP :
										    PLACE_ALONE;
}

static bool find_event(const struct batch *batch, const char *event, unsigned *origin)
{
	for (size_t i = 0; i < batch->events.count; i++) {
		*origin = batch->first_origin + (unsigned)i;
		if (strcasecmp(batch->events.items[i], event) == 0)
			return true;
	}
	return false;
}

static bool has_all(const struct batch *batch, const struct string_list *wanted)
{
	unsigned origin;

	VECTOR_FOR_EACH (event, wanted)
		if (!find_event(batch, *event, &origin))
			return false;
	return true;
}

static struct error *add_batch(struct scheduler *scheduler, const struct string_list *wanted, bool is_weak)
{
	struct batch batch = { .first_origin = scheduler->events->origin_count };
	AUTO_BUFFER text = { 0 };

	buffer_add_string(&text, wanted->count > 1 ? "{" : "");
	string_list_join(wanted, ",", &text);
	buffer_add_string(&text, wanted->count == 1 ? "" : is_weak ? "}:W" : "}");
	TRY(event_list_parse(scheduler->events, buffer_string(&text)));
	VECTOR_FOR_EACH (event, wanted)
		string_list_add(&batch.events, *event);
	VECTOR_PUSH(&scheduler->batches, batch);
	return NULL;
}

/* Has the wanted events counted together, and points the metric's operands at them. */
static struct error *provide(struct scheduler *scheduler, struct planned_metric *metric,
			     const struct string_list *wanted, bool is_weak)
{
	size_t index = scheduler->options->no_merge ? scheduler->batches.count : 0;
	unsigned origin;

	if (!wanted->count)
		return NULL;
	while (index < scheduler->batches.count && !has_all(&scheduler->batches.items[index], wanted))
		index++;
	if (index == scheduler->batches.count)
		TRY(add_batch(scheduler, wanted, is_weak));
	VECTOR_FOR_EACH (operand, &metric->operands)
		if (string_list_contains(wanted, operand->event) &&
		    find_event(&scheduler->batches.items[index], operand->event, &origin))
			operand->origin = origin;
	return NULL;
}

/* The metric's own name for the slots leads, if it has one: there is one counter for them. */
static void put_slots_first(struct string_list *events)
{
	size_t position = 0;

	while (position < events->count && !strcasestr(events->items[position], "slots"))
		position++;
	if (!events->count)
		return;
	if (position == events->count)
		string_list_add(events, "slots");
	char *slots = events->items[position];

	memmove(events->items + 1, events->items, position * sizeof(*events->items));
	events->items[0] = slots;
}

static struct error *schedule_metric(struct scheduler *scheduler, struct planned_metric *metric)
{
	AUTO_STRING_LIST with_slots = { 0 };
	AUTO_STRING_LIST grouped = { 0 };

	VECTOR_FOR_EACH (operand, &metric->operands) {
		enum placement placement = place(scheduler, metric, operand->event);

		if (placement == PLACE_ALONE)
			TRY(provide(scheduler, metric, &(struct string_list){ &operand->event, 1 }, false));
		else
			string_list_add(placement == PLACE_IN_GROUP ? &grouped : &with_slots, operand->event);
	}
	put_slots_first(&with_slots);
	return provide(scheduler, metric, &with_slots, false) ?: provide(scheduler, metric, &grouped, true);
}

static bool shares_group(const struct metric_options *options, const struct planned_metric *metric)
{
	return !options->no_merge &&
	       (metric->sharing == SHARING_ALWAYS ||
		(metric->sharing == SHARING_WITHOUT_WATCHDOG && !options->has_watchdog));
}

static bool has_operand(const struct planned_metric *metric, const char *event)
{
	VECTOR_FOR_EACH (operand, &metric->operands)
		if (text_equal(operand->event, event))
			return true;
	return false;
}

/* Provides one group with the events of all sharing metrics of a kind of core. They then find it. */
static struct error *schedule_shared(struct scheduler *scheduler, const struct metric_plan *plan,
				     const char *core_kind)
{
	struct planned_metric all = { 0 };

	VECTOR_FOR_EACH (metric, plan)
		VECTOR_FOR_EACH (operand, &metric->operands)
			if (shares_group(scheduler->options, metric) &&
			    text_equal(metric->core_kind, core_kind) && !has_operand(&all, operand->event))
				VECTOR_PUSH(&all.operands, *operand);
	struct error *error = schedule_metric(scheduler, &all);

	VECTOR_DEINIT(&all.operands);
	return error;
}

struct error *metric_plan_schedule(struct metric_plan *plan, const struct metric_options *options,
				   struct event_list *events)
{
	struct scheduler scheduler = { options, events };
	struct error *error = NULL;
	size_t most = 0;

	VECTOR_FOR_EACH (metric, plan) {
		most = MAXIMUM(most, metric->operands.count);
		if (!error && shares_group(options, metric))
			error = schedule_shared(&scheduler, plan, metric->core_kind);
	}
	/* The largest come first, for the smaller to share their groups. */
	for (size_t size = most; size > 0; size--)
		VECTOR_FOR_EACH (metric, plan)
			if (!error && metric->operands.count == size)
				error = schedule_metric(&scheduler, metric);
	VECTOR_FOR_EACH (batch, &scheduler.batches)
		string_list_deinit(&batch->events);
	VECTOR_DEINIT(&scheduler.batches);
	return error;
}
