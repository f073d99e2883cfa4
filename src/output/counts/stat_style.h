/* What stat_text.c asks of each of its three styles. */
#pragma once

#include "output/counts/stat_text.h"

struct stat_row {
	const struct stat_layout *layout;
	const struct count_table *table;
	const char *time; /* of the interval, "summary", or NULL */
	struct count_place place;
	unsigned cpu_count;
	int unit_width;
	bool has_cgroups;
	/* These two are NULL in a row of metrics only. */
	const struct count_column *column;
	const struct count_value *value;
	struct derived_values derived; /* beside a count, only those that are known */
};

struct stat_style {
	void (*add_count)(struct buffer *out, const struct stat_row *row);
	void (*add_metric_names)(struct buffer *out, const struct stat_row *row); /* or NULL */
	void (*add_metrics)(struct buffer *out, const struct stat_row *row);
};

extern const struct stat_style stat_style_human, stat_style_separated, stat_style_json;

struct grouping_words {
	const char *name; /* a key in JSON, and a column's name */
	const char *heading; /* over the places in intervals */
	int number_width;
	bool shows_cpu_count;
};

const struct grouping_words *stat_row_grouping(const struct stat_row *row);

/* "<not counted>" or "<not supported>"; NULL if there is a count. */
const char *stat_row_excuse(const struct stat_row *row);
/* In the column's unit, and with so many decimals. */
double stat_row_count(const struct stat_row *row);
int stat_row_precision(const struct stat_row *row);
double stat_row_running_percent(const struct stat_row *row);

/* The standard deviation of the mean, as a percentage of it. */
double stat_spread_percent(const struct running_mean *mean);

void stat_human_add_interval_heading(struct buffer *out, const struct stat_row *row);
void stat_human_add_title(struct buffer *out, const struct count_table *table,
			  const struct stat_summary *summary);
void stat_human_add_times(struct buffer *out, const struct count_table *table,
			  const struct stat_summary *summary);
