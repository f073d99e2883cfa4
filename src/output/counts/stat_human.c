#include <math.h>

#include "base/escape.h"
#include "base/table.h"
#include "output/counts/stat_style.h"

enum {
	TIME_WIDTH = 16,
	COUNT_WIDTH = 18,
	NAME_WIDTH = 32,
	UNCOUNTED_NAME_WIDTH = 25,
	DERIVED_WIDTH = 35,
	THREAD_STEM_WIDTH = 17,
	LEAST_METRIC_WIDTH = 20,
};

static void add_prefix(struct buffer *out, const struct stat_row *row)
{
	const struct grouping_words *grouping = stat_row_grouping(row);

	if (row->time)
		buffer_printf(out, "%*s ", TIME_WIDTH, row->time);
	if (!grouping->name)
		return;
	display_add_padded(out, row->place.stem,
			   row->table->grouping == COUNTS_BY_THREAD ? THREAD_STEM_WIDTH : 0);
	buffer_printf(out, "%-*d ", grouping->number_width, row->place.number);
	if (grouping->shows_cpu_count)
		buffer_printf(out, "%4u ", row->cpu_count);
}

static void add_derived(struct buffer *out, const struct derived_value *derived)
{
	size_t start = out->size;

	if (derived) {
		buffer_printf(out, " # %*.*f%s ", strlen(derived->sign) == 1 ? 7 : 8, derived->precision,
			      derived->value, derived->sign);
		display_add_padded(out, derived->label, 0);
	}
	buffer_add_repeated(out, ' ', DERIVED_WIDTH - MINIMUM(out->size - start, (size_t)DERIVED_WIDTH));
}

static void add_spread(struct buffer *out, const struct running_mean *mean)
{
	if (stat_spread_percent(mean) > 0)
		buffer_printf(out, "  ( +-%6.2f%% )", stat_spread_percent(mean));
}

static void add_count(struct buffer *out, const struct stat_row *row)
{
	const char *excuse = stat_row_excuse(row);

	add_prefix(out, row);
	if (excuse)
		buffer_printf(out, "%*s ", COUNT_WIDTH, excuse);
	else
		buffer_printf(out, row->layout->groups_digits ? "%'*.*f " : "%*.*f ", COUNT_WIDTH,
			      stat_row_precision(row), stat_row_count(row));
	display_add_padded(out, row->column->unit, -row->unit_width);
	buffer_add_char(out, ' ');
	display_add_padded(out, row->column->name, excuse ? -UNCOUNTED_NAME_WIDTH : -NAME_WIDTH);
	if (row->has_cgroups) {
		buffer_add_char(out, ' ');
		display_add_padded(out, row->column->cgroup ?: "", 0);
	}
	add_derived(out, row->derived.count ? row->derived.items : NULL);
	for (size_t i = 1; i < row->derived.count; i++) {
		buffer_add_char(out, '\n');
		add_prefix(out, row);
		buffer_add_repeated(out, ' ', row->table->grouping == COUNTS_BY_CPU ? 57 : 49);
		add_derived(out, &row->derived.items[i]);
	}
	add_spread(out, &row->value->count);
	if (row->value->running != row->value->enabled)
		buffer_printf(out, "  (%.2f%%)", stat_row_running_percent(row));
	buffer_add_char(out, '\n');
}

static int metric_width(const struct derived_value *derived)
{
	return MAXIMUM((int)strlen(derived->label), LEAST_METRIC_WIDTH);
}

static void add_metric_names(struct buffer *out, const struct stat_row *row)
{
	AUTO_BUFFER prefix = { 0 };

	add_prefix(&prefix, row);
	buffer_add_padded(out, row->time ? "#           time" : "", -(int)prefix.size);
	VECTOR_FOR_EACH (derived, &row->derived) {
		display_add_padded(out, derived->label, metric_width(derived));
		buffer_add_char(out, ' ');
	}
	buffer_add_char(out, '\n');
}

static void add_metrics(struct buffer *out, const struct stat_row *row)
{
	add_prefix(out, row);
	VECTOR_FOR_EACH (derived, &row->derived) {
		const char *sign = strchr(derived->sign, '%') ? "%" : "";

		if (isnan(derived->value))
			buffer_add_repeated(out, ' ', (size_t)metric_width(derived) + 1);
		else
			buffer_printf(out, "%*.*f%s ", metric_width(derived) - (int)strlen(sign),
				      derived->precision, derived->value, sign);
	}
	buffer_add_char(out, '\n');
}

const struct stat_style stat_style_human = { add_count, add_metric_names, add_metrics };

void stat_human_add_interval_heading(struct buffer *out, const struct stat_row *row)
{
	buffer_printf(out, "#           time%s             counts %*s events\n",
		      stat_row_grouping(row)->heading, row->unit_width, "unit");
}

void stat_human_add_title(struct buffer *out, const struct count_table *table,
			  const struct stat_summary *summary)
{
	buffer_add_string(out, "\n Performance counter stats for ");
	escape_terminal_lines(out, summary->subject, strlen(summary->subject));
	if (table->seconds.count > 1)
		buffer_printf(out, " (%u runs)", table->seconds.count);
	buffer_add_string(out, ":\n\n");
}

/* A bar grows by one mark for each 5% of distance from the mean. */
static void add_runs(struct buffer *out, const struct running_mean *seconds, const double *runs,
		     int precision)
{
	enum { LONGEST_BAR = 60 };
	int indent = MAXIMUM(16 - precision - (seconds->mean >= 10 ? (int)log10(seconds->mean) : 0), 0);

	buffer_printf(out, "%*s# Table of individual measurements:\n", indent, "");
	for (const double *run = runs; run < runs + seconds->count; run++) {
		double distance = *run - seconds->mean;

		buffer_printf(out, " %17.*f (%+.*f) ", precision, *run, precision, distance);
		buffer_add_repeated(out, '#', 1 + (size_t)fmin(fabs(20 * distance / *run), LONGEST_BAR));
		buffer_add_char(out, '\n');
	}
	buffer_printf(out, "\n%*s# Final result:\n", indent, "");
}

void stat_human_add_times(struct buffer *out, const struct count_table *table,
			  const struct stat_summary *summary)
{
	const struct running_mean *seconds = &table->seconds;

	if (table->columns.count)
		buffer_add_char(out, '\n');
	if (seconds->count > 1) {
		double error = running_mean_error(seconds);
		int precision = 2 + (int)fmin(fmax(ceil(-log10(error)), 0), 7);

		if (summary->run_seconds)
			add_runs(out, seconds, summary->run_seconds, precision);
		buffer_printf(out, " %17.*f +- %.*f seconds time elapsed", precision, seconds->mean,
			      precision, error);
		add_spread(out, seconds);
	} else {
		buffer_printf(out, " %17.9f seconds time elapsed", seconds->mean);
		if (summary->has_usage)
			buffer_printf(out, "\n\n %17.9f seconds user\n %17.9f seconds sys\n",
				      summary->user_seconds, summary->system_seconds);
	}
	buffer_add_string(out, "\n\n");
}
