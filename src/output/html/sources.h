/* The source code of the hottest functions, for the page. */
#pragma once

#include "analysis/flame_tree.h"
#include "base/json.h"
#include "output/html/report.h"

/*
 * Adds the member "sources", whose instructions refer to the grid's series by their place among those
 * that are kept. Drops the series of every other instruction. `nodes` maps entries to their flame nodes.
 */
void sources_write(const struct html_report *report, const struct hash_table *nodes, struct json *json);
