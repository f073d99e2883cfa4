/* Draws a chart as an SVG without scripts. */
#pragma once

#include "analysis/timechart/chart.h"

enum { CHART_LEAST_WIDTH = 400, CHART_MOST_WIDTH = 1000000 };

struct chart_style {
	int width; /* pixels */
	uint64_t shortest_io; /* a shorter call is drawn this long */
};

void chart_draw(const struct chart *chart, const struct chart_style *style, struct buffer *out);
