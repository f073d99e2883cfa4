/*
 * The report as one page. C writes the data as JSON, whose shape page/model.js declares, and the
 * scripts in page/ do all the drawing. Page and data travel together, so the shape is free to change.
 */
#pragma once

#include "analysis/annotate/source_sheet.h"
#include "analysis/findings.h"
#include "analysis/summary/summary.h"
#include "analysis/waits/causes.h"
#include "profile/events.h"
#include "profile/summary/reduction.h"
#include "profile/time_grid.h"

struct html_report {
	const char *title;
	const struct profile *profile; /* with samples */
	uint32_t first_event; /* the one that the page opens with */
	struct time_grid *grid; /* not yet finished */
	struct string_list warnings;
	struct findings findings;
	uint64_t source_functions; /* how many of the hottest get their source */
	struct source_paths source_paths;
	unsigned jobs;
	bool keeps_mangled_names;
	bool is_comparison; /* of the first event with event 0 */

	/* Each is NULL where the input has none. */
	const struct features *features;
	const struct summary *summary;
	const struct reduction *reduction;
	const struct wait_causes *waits;
};

/* The replay that the grid's binaries belong to must still live. */
void html_report_write(const struct html_report *report, struct buffer *out);

/* The page numbers only the events that have samples. */
void html_number_events(const struct profile *profile, struct renumbering *events);
