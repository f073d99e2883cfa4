/* The source code of the hottest functions, for the page. */
#pragma once

#include "base/json.h"
#include "output/html/report.h"
#include "profile/flame_tree.h"

struct hot_functions {
	struct hot_function **items;
	size_t count, capacity;
};

/* Finds those whose source is to be shown, and drops the grid's series of every other instruction. */
void sources_choose(const struct html_report *report, struct hot_functions *functions);

/*
 * Adds the member "sources", whose instructions refer to the grid's series by their place among those that
 * are kept. Frees the functions.
 */
void sources_write(const struct html_report *report, struct hot_functions *functions,
		   const struct flame_tree *tree, struct json *json);
