/*
 * The report as one page. C writes the data as JSON, whose shape page/model.js declares, and the
 * scripts in page/ do all the drawing. Page and data travel together, so the shape is free to change.
 */
#pragma once

#include "analysis/annotate/source_sheet.h"
#include "analysis/cluster/reduction.h"
#include "analysis/findings.h"
#include "analysis/profile/time_grid.h"

struct html_report {
	const char *title;
	const struct profile *profile; /* finished, and with samples */
	const struct profile_event *first_event; /* the one that the page opens with */
	struct time_grid *grid; /* not yet finished */
	struct string_list warnings;
	struct findings findings;
	uint64_t source_functions; /* how many of the hottest get their source */
	struct source_paths source_paths;

	/* Each is NULL where the input has none. */
	const struct features *features;
	const struct summary *summary;
	const struct reduction *reduction;
};

/* The replay that the grid's binaries belong to must still live. */
MUST_USE struct error *html_report_write(const struct html_report *report, struct buffer *out);
