/* `report --ranks`. */
#pragma once

#include "cmd/support/histogram_settings.h"
#include "cmd/support/reader.h"

struct rank_report {
	struct reader_settings *reader;
	const struct histogram_settings *histogram;
	const struct option_group *groups; /* the command's: most of their options do not apply */
	bool is_json, lists_sources;
	const char *event; /* or NULL for all */
};

MUST_USE struct error *rank_report_run(const struct rank_report *report, struct invocation *invocation);
