#include "events/metrics/plan.h"

#include <strings.h>

#include "events/metrics/facts.h"
#include "events/metrics/metric_set.h"
#include "events/metrics/schedule.h"

struct planner {
	struct metric_plan *plan;
	struct metric_set known;
	struct metric_facts facts;
	const struct count_sheet *sheet; /* or NULL, if the events are still to be counted */
	const struct metric *metric; /* the one being compiled */
};

static const char *core_kind_of(const struct metric *metric)
{
	return metric->scope.pmu && text_starts_with(metric->scope.pmu, "cpu_") ? metric->scope.pmu : NULL;
}

/* A metric may have the name of an event that it uses. Generic ones use only events. */
static const char *formula_of(void *context, const char *name)
{
	const struct planner *planner = context;
	const char *kind = core_kind_of(planner->metric);

	for (size_t i = 0; i < planner->known.imported_count; i++) {
		const struct metric *other = planner->known.items[i];
		bool is_same_kind = !kind || !core_kind_of(other) || text_equal(kind, core_kind_of(other));

		if (is_same_kind && text_equal(other->name, name))
			return other->formula;
	}
	return NULL;
}

static struct error *fact(void *context, const char *name, const char *argument, double *out)
{
	return metric_fact(&((const struct planner *)context)->facts, name, argument, out);
}

static struct error *try_event(struct event_list *events, const char *text)
{
	size_t start = events->count;
	struct error *error = event_list_parse(events, text);

	event_list_truncate(events, start);
	return error;
}

/* A metric for one kind of core takes that kind's event, where it has one of the name. */
static char *spell_event(const struct planner *planner, const char *name)
{
	const char *kind = core_kind_of(planner->metric);
	size_t length = strcspn(name, ":");

	if (kind && !strchr(name, '/')) {
		AUTO_FREE char *text = format_string("%s/%.*s/%s", kind, (int)length, name,
						     name[length] ? name + length + 1 : "");

		if (!error_discard(try_event(planner->facts.events, text)))
			return TAKE(text);
	}
	return copy_string(name);
}

/* An ordinary user's "cycles:u" serves as cycles, and so do a hybrid processor's two. */
static bool is_counted_as(const struct counted_event *event, const char *name)
{
	const char *within = counted_event_name_within_core(event);
	const char *counted = within && !strchr(name, '/') ? within : event->name;

	if (strncasecmp(counted, name, strlen(name)) != 0)
		return false;
	const char *rest = counted + strlen(name);

	if (counted == within)
		return text_equal(rest, "/") || text_equal(rest, "/u");
	return !*rest || text_equal(rest, strchr(name, '/') ? "u" : ":u");
}

static struct error *find_in_sheet(const struct count_sheet *sheet, struct metric_operand *operand)
{
	VECTOR_FOR_EACH (event, &sheet->events) {
		operand->origin = event->origin;
		if (is_counted_as(event, operand->event))
			return NULL;
	}
	/* Every recording knows how long it took. */
	return operand->tool == EVENT_TOOL_DURATION ? NULL :
						      error_create("%s was not counted", operand->event);
}

static struct error *add_operand(const struct planner *planner, struct planned_metric *planned,
				 const char *name)
{
	VECTOR_PUSH(&planned->operands, (struct metric_operand){ spell_event(planner, name) });
	struct metric_operand *operand = &VECTOR_LAST(&planned->operands);

	for (enum event_tool tool = EVENT_TOOL_DURATION; tool <= EVENT_TOOL_SYSTEM_TIME; tool++)
		if (text_equal(name, event_tool_name(tool)))
			operand->tool = tool;
	return planner->sheet ? find_in_sheet(planner->sheet, operand) :
				try_event(planner->facts.events, operand->event);
}

static void planned_metric_deinit(struct planned_metric *planned)
{
	free(planned->name);
	free(planned->label);
	free(planned->core_kind);
	expression_deinit(&planned->expression);
	VECTOR_FOR_EACH (operand, &planned->operands)
		free(operand->event);
	VECTOR_DEINIT(&planned->operands);
}

static struct error *compile(struct planner *planner, struct planned_metric *planned)
{
	const struct expression_scope scope = { planner, formula_of, fact };

	TRY(expression_compile(&planned->expression, planner->metric->formula, &scope));
	VECTOR_FOR_EACH (name, &planned->expression.events)
		TRY(add_operand(planner, planned, *name));
	return planned->operands.count ? NULL :
					 add_operand(planner, planned, event_tool_name(EVENT_TOOL_DURATION));
}

static struct error *add_metric(struct planner *planner, const struct metric *metric)
{
	const char *kind = core_kind_of(metric);
	struct planned_metric planned = {
		.name = kind ? format_string("%s (%s)", metric->name, kind) : copy_string(metric->name),
		.core_kind = copy_string(kind ?: ""),
		.share = topdown_share_of(metric->name),
		.sharing = metric->sharing,
		.scale = metric->scale,
		.has_unit = *metric->unit,
		.forbids_group = metric->forbids_group,
	};

	planned.label = format_string("%s%s%s", metric->unit, planned.has_unit ? "  " : "", planned.name);
	planner->metric = metric;
	struct error *error =
		error_prefix(compile(planner, &planned), "metric %s is not available", planned.name);

	if (error)
		planned_metric_deinit(&planned);
	else
		VECTOR_PUSH(planner->plan, planned);
	return error;
}

static struct error *add_named(struct planner *planner, const char *name, struct metric_set *chosen,
			       struct notes *notes)
{
	size_t first = chosen->count, planned_before = planner->plan->count;
	unsigned level = topdown_level_of(name, strlen(name));
	AUTO_STRING_LIST problems = { 0 };

	if (level && !metric_set_has_group(&planner->known, name))
		return topdown_unavailable(event_list_catalog(planner->facts.events), level);
	TRY(metric_set_choose(&planner->known, name, chosen));
	for (size_t i = first; i < chosen->count; i++) {
		struct error *error = add_metric(planner, chosen->items[i]);

		if (error)
			string_list_add(&problems, error->message);
		error_discard(error);
	}
	if (problems.count && planner->plan->count == planned_before)
		return error_create("%s", problems.items[0]);
	VECTOR_FOR_EACH (problem, &problems)
		notes_add(notes, "%s", *problem);
	return NULL;
}

static struct error *add_topdown(struct planner *planner, int levels, struct metric_set *chosen,
				 struct notes *notes)
{
	for (int level = 1; level <= (levels ?: TOPDOWN_MOST_LEVELS); level++) {
		AUTO_FREE char *name = format_string("TopdownL%d", level);

		if (levels || level == 1 || metric_set_has_group(&planner->known, name))
			TRY(add_named(planner, name, chosen, notes));
	}
	return NULL;
}

static struct error *add_all(struct metric_plan *plan, const struct metric_options *options,
			     struct event_list *events, const struct count_sheet *sheet, struct notes *notes)
{
	struct planner planner = { plan, .facts = { events, options->counts_whole_cores }, .sheet = sheet };
	AUTO_METRIC_SET chosen = { 0 };

	if (!options->names.count && !options->is_topdown)
		return NULL;
	struct error *error = metric_set_init(&planner.known, event_list_catalog(events));

	if (!error && options->is_topdown)
		error = add_topdown(&planner, options->topdown_levels, &chosen, notes);
	for (size_t i = 0; !error && i < options->names.count; i++)
		error = add_named(&planner, options->names.items[i], &chosen, notes);
	metric_set_deinit(&planner.known);
	return error;
}

struct error *metric_plan_for_counting(struct metric_plan *plan, const struct metric_options *options,
				       struct event_list *events, struct notes *notes)
{
	TRY(add_all(plan, options, events, NULL, notes));
	return metric_plan_schedule(plan, options, events);
}

struct error *metric_plan_for_sheet(struct metric_plan *plan, const struct metric_options *options,
				    const struct count_sheet *sheet, struct notes *notes)
{
	AUTO_EVENT_LIST events = { 0 };

	return add_all(plan, options, &events, sheet, notes);
}

static const char *unsupported_operand(const struct planned_metric *metric, const struct count_sheet *sheet)
{
	VECTOR_FOR_EACH (operand, &metric->operands) {
		bool is_open = operand->tool;

		VECTOR_FOR_EACH (event, &sheet->events)
			is_open |= event->origin == operand->origin && event->cells.count;
		if (!is_open)
			return operand->event;
	}
	return NULL;
}

void metric_plan_note_unsupported(const struct metric_plan *plan, const struct count_sheet *sheet,
				  struct notes *notes)
{
	AUTO_BUFFER list = { 0 };

	VECTOR_FOR_EACH (metric, plan) {
		const char *event = unsupported_operand(metric, sheet);

		if (event)
			buffer_printf(&list, "%s%s (%s)", list.size ? ", " : "", metric->name, event);
	}
	if (list.size)
		notes_add(notes, "these metrics need an event that the machine cannot count: %s",
			  buffer_string(&list));
}

bool metric_plan_uses(const struct metric_plan *plan, unsigned origin)
{
	VECTOR_FOR_EACH (metric, plan)
		VECTOR_FOR_EACH (operand, &metric->operands)
			if (operand->origin == origin)
				return true;
	return false;
}

void metric_plan_deinit(struct metric_plan *plan)
{
	VECTOR_FOR_EACH (metric, plan)
		planned_metric_deinit(metric);
	VECTOR_DEINIT(plan);
}
