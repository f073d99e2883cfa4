#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "analysis/counts/bottleneck.h"
#include "base/clock.h"
#include "output/counts/stat_style.h"

enum { INTERVALS_PER_HEADING = 25, LEAST_UNIT_WIDTH = 4 };

const struct grouping_words *stat_row_grouping(const struct stat_row *row)
{
	static const struct grouping_words words[] = {
		[COUNTS_IN_TOTAL] = { NULL, "" },
		[COUNTS_BY_CPU] = { "cpu", " CPU       ", 7 },
		[COUNTS_BY_CORE] = { "core", " core            cpus", 8, true },
		[COUNTS_BY_DIE] = { "die", " die          cpus", 8, true },
		[COUNTS_BY_CLUSTER] = { "cluster", " cluster            cpus", 9, true },
		[COUNTS_BY_CACHE] = { "cache", " cache                  cpus", 11, true },
		[COUNTS_BY_SOCKET] = { "socket", " socket cpus", 5, true },
		[COUNTS_BY_NODE] = { "node", " node   cpus", 5, true },
		[COUNTS_BY_THREAD] = { "thread", "             comm-pid     ", 8 },
	};

	return &words[row->table->grouping];
}

const char *stat_row_excuse(const struct stat_row *row)
{
	if (row->value->state == COUNT_COUNTED)
		return NULL;
	return row->value->state == COUNT_UNSUPPORTED ? "<not supported>" : "<not counted>";
}

double stat_row_count(const struct stat_row *row)
{
	return row->value->count.mean * row->column->scale;
}

int stat_row_precision(const struct stat_row *row)
{
	return floor(row->column->scale) == row->column->scale ? 0 : 2;
}

double stat_row_running_percent(const struct stat_row *row)
{
	return row->value->enabled > 0 ? 100 * row->value->running / row->value->enabled : 100;
}

double stat_spread_percent(const struct running_mean *mean)
{
	return mean->mean > 0 ? 100 * running_mean_error(mean) / mean->mean : 0;
}

static const struct stat_style *style_of(const struct stat_layout *layout)
{
	return layout->is_json	 ? &stat_style_json :
	       layout->separator ? &stat_style_separated :
				   &stat_style_human;
}

static struct stat_row begin_rows(const struct count_table *table, const struct stat_layout *layout,
				  const char *time)
{
	struct stat_row row = { layout, table, time, .unit_width = LEAST_UNIT_WIDTH };

	VECTOR_FOR_EACH (column, &table->columns) {
		row.unit_width = MAXIMUM(row.unit_width, (int)strlen(column->unit));
		row.has_cgroups |= column->cgroup != NULL;
	}
	return row;
}

static void keep_derived(struct derived_values *derived, bool (*keeps)(const struct derived_value *))
{
	size_t kept = 0;

	VECTOR_FOR_EACH (value, derived)
		if (keeps(value))
			derived->items[kept++] = *value;
	derived->count = kept;
}

static bool is_known(const struct derived_value *value)
{
	return !isnan(value->value);
}

static bool is_no_rate(const struct derived_value *value)
{
	return !value->is_rate;
}

static void add_count(struct buffer *out, struct stat_row *row, size_t place, size_t column)
{
	const struct count_table *table = row->table;

	row->place = table->places.items[place];
	row->column = &table->columns.items[column];
	row->value = count_table_at(table, place, column);
	row->cpu_count = row->value->cpu_count;
	if (row->value->state == COUNT_ABSENT && !stat_row_grouping(row)->shows_cpu_count)
		return;
	if (table->grouping == COUNTS_BY_THREAD && row->layout->hides_idle_threads && !row->value->count.mean)
		return;
	if (table->grouping == COUNTS_BY_CPU && row->column->sums_per_core) {
		snprintf(row->place.stem, sizeof(row->place.stem), "S%d-D%d-C", row->place.position.socket,
			 row->place.position.die);
		row->place.number = row->place.position.core;
	}
	row->derived.count = 0;
	derived_values_add(&row->derived, table, place, column, row->layout->metrics);
	keep_derived(&row->derived, is_known);
	style_of(row->layout)->add_count(out, row);
}

struct ranked_place {
	double count;
	size_t place;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_place *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->place, b->place);
}

/* CPUs come in order, and threads with the busiest first. */
static void add_column(struct buffer *out, struct stat_row *row, size_t column)
{
	const struct count_table *table = row->table;
	AUTO_FREE struct ranked_place *order = NEW_ARRAY(struct ranked_place, table->places.count);

	for (size_t i = 0; i < table->places.count; i++)
		order[i] = (struct ranked_place){ count_table_at(table, i, column)->count.mean, i };
	if (table->grouping == COUNTS_BY_THREAD)
		qsort(order, table->places.count, sizeof(*order), compare_ranks);
	for (size_t i = 0; i < table->places.count; i++)
		add_count(out, row, order[i].place, column);
}

static void add_metrics_only(struct buffer *out, struct stat_row *row, bool with_names)
{
	const struct count_table *table = row->table;
	const struct stat_style *style = style_of(row->layout);

	for (size_t place = 0; place < table->places.count; place++) {
		row->place = table->places.items[place];
		row->cpu_count = 0;
		row->derived.count = 0;
		for (size_t column = 0; column < table->columns.count; column++) {
			derived_values_add(&row->derived, table, place, column, row->layout->metrics);
			row->cpu_count =
				MAXIMUM(row->cpu_count, count_table_at(table, place, column)->cpu_count);
		}
		keep_derived(&row->derived, is_no_rate);
		if (!place && with_names && style->add_metric_names)
			style->add_metric_names(out, row);
		style->add_metrics(out, row);
	}
}

static void add_rows(struct buffer *out, struct stat_row *row, bool with_names)
{
	const struct count_table *table = row->table;

	if (row->layout->metrics_only) {
		add_metrics_only(out, row, with_names);
	} else if (stat_row_grouping(row)->shows_cpu_count) {
		for (size_t place = 0; place < table->places.count; place++)
			for (size_t column = 0; column < table->columns.count; column++)
				add_count(out, row, place, column);
	} else {
		for (size_t column = 0; column < table->columns.count; column++)
			add_column(out, row, column);
	}
	VECTOR_DEINIT(&row->derived);
}

/* Only the table for people follows the locale: a decimal comma would break the other two. */
static locale_t enter_locale(const struct stat_layout *layout)
{
	bool follows = style_of(layout) == &stat_style_human;
	locale_t locale = follows ? newlocale(LC_NUMERIC_MASK, "", (locale_t)0) : (locale_t)0;

	if (locale)
		uselocale(locale);
	return locale;
}

static void leave_locale(locale_t locale)
{
	if (!locale)
		return;
	uselocale(LC_GLOBAL_LOCALE);
	freelocale(locale);
}

void stat_text_add_interval(struct buffer *out, const struct count_table *table,
			    const struct stat_layout *layout, uint64_t nanoseconds, uint64_t number)
{
	AUTO_FREE char *time =
		format_string("%llu.%09llu", (unsigned long long)(nanoseconds / NANOSECONDS_PER_SECOND),
			      (unsigned long long)(nanoseconds % NANOSECONDS_PER_SECOND));
	struct stat_row row = begin_rows(table, layout, time);
	bool is_human = style_of(layout) == &stat_style_human;
	bool has_heading =
		!number || (is_human && (layout->clears_screen || number % INTERVALS_PER_HEADING == 0));
	locale_t locale = enter_locale(layout);

	if (layout->clears_screen)
		buffer_add_string(out, "\033[H\033[2J");
	if (has_heading && is_human && !layout->metrics_only)
		stat_human_add_interval_heading(out, &row);
	add_rows(out, &row, has_heading);
	leave_locale(locale);
}

void stat_text_add_summary(struct buffer *out, const struct count_table *table,
			   const struct stat_layout *layout, const struct stat_summary *summary)
{
	struct stat_row row =
		begin_rows(table, layout, layout->separator && layout->marks_summary ? "summary" : NULL);
	bool is_human = style_of(layout) == &stat_style_human;
	locale_t locale = enter_locale(layout);

	if (is_human)
		stat_human_add_title(out, table, summary);
	add_rows(out, &row, true);
	if (is_human) {
		AUTO_FREE char *bottleneck = bottleneck_describe(table, layout->metrics);

		stat_human_add_times(out, table, summary);
		if (bottleneck)
			buffer_printf(out, " %s\n\n", bottleneck);
	}
	leave_locale(locale);
}
