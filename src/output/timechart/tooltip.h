/* The words and colours of a chart. Everything that is appended is escaped for XML. */
#pragma once

#include "analysis/timechart/chart.h"

struct shade_look {
	const char *label, *color;
};

extern const struct shade_look shade_looks[SHADE_COUNT];

/* "1.25 ms" */
void chart_add_duration(uint64_t nanoseconds, struct buffer *out);
void chart_add_task_name(const struct sched_task *task, const char *comm, struct buffer *out);

/* The shade that takes most of the span. */
enum shade span_main_shade(const struct lane *lane, const struct lane_span *span);

/* A <title> element. It gives the time as the axis does, from `origin`, and as `script` prints it. */
void chart_add_tooltip(const struct lane *lane, const struct lane_span *span, uint64_t origin,
		       struct buffer *out);
