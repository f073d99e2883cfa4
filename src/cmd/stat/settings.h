/* What the parts of `stat` share. */
#pragma once

#include "capture/counting/cgroups.h"
#include "capture/counting/session.h"
#include "cmd/support/command.h"
#include "output/counts/stat_text.h"

struct stat_settings {
	struct events_in_cgroups counted;
	struct string_list each_cgroup;
	struct metric_options metrics;
	int detail;
	bool null_run;
	const char *chosen_pmu; /* or NULL */

	struct counting_options counting;
	const char *control;
	int repeats; /* 0 for ever */
	const char *before, *after; /* shell commands */
	bool syncs;

	struct count_table_options table;
	bool has_grouping; /* an option chose it */
	struct stat_layout layout;
	bool has_chosen_rows; /* with --metric-only or its opposite */
	bool lists_runs, adds_summary, omits_summary_mark, quiet;
	int verbosity;
	const char *output_path;
	int output_descriptor;
	bool appends;

	bool records;
	const char *recording_path; /* to write or to read; or NULL */
};

/* Where the table goes, and what it is made with. */
struct stat_printer {
	const struct stat_settings *settings;
	struct stat_layout layout;
	struct count_table_options table;
	struct cpu_topology topology;
	struct metric_plan metrics;
	struct sink sink;
	bool is_unused_file; /* still holds what it held before */
	uint64_t intervals;
};

/* The caller then fills in the topology and the metrics. Close it also after an error. */
MUST_USE struct error *stat_printer_open(struct stat_printer *printer, const struct stat_settings *settings,
					 bool is_live);
MUST_USE struct error *stat_print_interval(struct stat_printer *printer, const struct count_sheet *sheet);
MUST_USE struct error *stat_print_summary(struct stat_printer *printer, const struct count_table *table,
					  const struct stat_summary *summary);
/* Takes the outcome so far. After a failure, a file that was not written in place is dropped. */
MUST_USE struct error *stat_printer_close(struct stat_printer *printer, struct error *error);

MUST_USE struct error *stat_count(struct stat_settings *settings, struct invocation *invocation);
MUST_USE struct error *stat_report(struct stat_settings *settings, struct invocation *invocation);
