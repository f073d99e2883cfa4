/* The metrics that were asked for, compiled, and tied to the events that they are worked out from. */
#pragma once

#include "base/notes.h"
#include "events/event_list.h"
#include "events/metrics/expression.h"
#include "events/metrics/topdown.h"
#include "perfdata/counts/sheet.h"

struct metric_operand {
	char *event; /* in the event grammar */
	unsigned origin; /* of the requests or counted events that give its value */
	enum event_tool tool;
};

struct planned_metric {
	char *name;
	char *label; /* the unit, if any, and the name */
	char *core_kind; /* its PMU on a hybrid processor, and otherwise "" */
	enum topdown_share share;
	enum metric_sharing sharing;
	double scale;
	bool has_unit, forbids_group;
	struct expression expression;
	/* One for each event of the expression, and at least one: the metric is shown beside the first. */
	VECTOR(struct metric_operand) operands;
};

/* A zeroed plan is empty. */
struct metric_plan {
	struct planned_metric *items;
	size_t count, capacity;
};

struct metric_options {
	struct string_list names; /* of metrics and groups */
	bool is_topdown;
	int topdown_levels; /* 0 for all that there are */
	bool no_group; /* do not count a metric's events as a group */
	bool no_merge; /* do not let metrics share events */
	bool counts_whole_cores, has_watchdog;
};

/*
 * Adds the events that the metrics need to the list. An unknown name is an error, and so is a metric
 * with an event that this machine does not know, unless others of its group remain: then it is a note.
 */
MUST_USE struct error *metric_plan_for_counting(struct metric_plan *plan,
						const struct metric_options *options,
						struct event_list *events, struct notes *notes);

/* The same for events that have been counted, which are found by their names. */
MUST_USE struct error *metric_plan_for_sheet(struct metric_plan *plan, const struct metric_options *options,
					     const struct count_sheet *sheet, struct notes *notes);

/* Adds a note for the metrics that need an event which could not be opened. */
void metric_plan_note_unsupported(const struct metric_plan *plan, const struct count_sheet *sheet,
				  struct notes *notes);

bool metric_plan_uses(const struct metric_plan *plan, unsigned origin);
void metric_plan_deinit(struct metric_plan *plan);
