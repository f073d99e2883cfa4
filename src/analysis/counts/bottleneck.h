#pragma once

#include "analysis/counts/table.h"
#include "events/metrics/plan.h"

/*
 * One sentence on what bounds the whole count, or NULL unless the first level of the top-down method was
 * worked out. The caller frees it.
 */
MUST_USE char *bottleneck_describe(const struct count_table *table, const struct metric_plan *metrics);
