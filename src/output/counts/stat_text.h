/* The table that `stat` prints: for people, as separated values, or as lines of JSON. */
#pragma once

#include "analysis/counts/derived.h"

struct stat_layout {
	const char *separator; /* -x, or NULL */
	bool is_json;
	bool groups_digits; /* as the locale does, in the table for people */
	bool metrics_only;
	bool hides_idle_threads;
	bool clears_screen; /* before each interval */
	bool marks_summary; /* separated values that follow intervals start with "summary" */
	const struct metric_plan *metrics;
};

struct stat_summary {
	const char *subject; /* "'ls -l'", "process id '17'" */
	bool has_usage;
	double user_seconds, system_seconds;
	const double *run_seconds; /* of each run, for a table of them; or NULL */
};

/* `number` counts intervals from 0: the heading is repeated now and then. */
void stat_text_add_interval(struct buffer *out, const struct count_table *table,
			    const struct stat_layout *layout, uint64_t nanoseconds, uint64_t number);

void stat_text_add_summary(struct buffer *out, const struct count_table *table,
			   const struct stat_layout *layout, const struct stat_summary *summary);
