/* Histograms as JSON. docs/report.md describes the format. */
#pragma once

#include "analysis/histogram/call_graph.h"
#include "base/json.h"
#include "base/sink.h"

struct json_report {
	struct call_graph_options call_graph; /* written if a histogram keeps stacks */
	double percent_limit;
	struct sink *sink;

	struct buffer out; /* private */
	struct json json; /* private */
};

void json_report_begin(struct json_report *report, uint64_t lost_samples);
MUST_USE struct error *json_report_add(struct json_report *report, const struct histogram *histogram);
MUST_USE struct error *json_report_finish(struct json_report *report);
void json_report_deinit(struct json_report *report);
