/* The formulas of metrics (docs/stat.md), compiled into steps over the events that they need. */
#pragma once

#include "base/text.h"

/* What the names in a formula mean. */
struct expression_scope {
	void *context;
	/* The formula of the metric with that name, or NULL if the name is an event's. */
	const char *(*formula_of)(void *context, const char *name);
	/*
	 * The value of "#NAME", for which `argument` is NULL, or of a function that takes a name, such
	 * as has_event(NAME). An unknown one is an error.
	 */
	struct error *(*fact)(void *context, const char *name, const char *argument, double *out);
};

/* A zeroed expression is empty. */
struct expression {
	/* In order of appearance, without those in branches that the facts rule out. */
	struct string_list events;
	VECTOR(struct expression_step) steps; /* private */
};

MUST_USE struct error *expression_compile(struct expression *expression, const char *formula,
					  const struct expression_scope *scope);
void expression_deinit(struct expression *expression);

/* Takes the value of each event, or NAN. The result is NAN if it depends on one, or divides by 0. */
double expression_value_for(const struct expression *expression, const double *event_values);
