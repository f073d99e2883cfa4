#include <math.h>

#include "base/escape.h"
#include "output/counts/stat_style.h"

enum { TIME_WIDTH = 16 };

/* Text that holds the separator or a quote is quoted, so that the columns stay in place. */
static void add_text(struct buffer *out, const struct stat_row *row, const char *text)
{
	AUTO_BUFFER escaped = { 0 };

	escape_terminal(&escaped, text, strlen(text));
	text = buffer_string(&escaped);
	bool is_quoted =
		(*row->layout->separator && strstr(text, row->layout->separator)) || strchr(text, '"');

	buffer_add_repeated(out, '"', is_quoted);
	for (; *text; text++)
		buffer_add_repeated(out, *text, *text == '"' ? 2 : 1);
	buffer_add_repeated(out, '"', is_quoted);
}

static void add_field(struct buffer *out, const struct stat_row *row, const char *text)
{
	add_text(out, row, text);
	buffer_add_string(out, row->layout->separator);
}

static void add_prefix(struct buffer *out, const struct stat_row *row)
{
	const char *separator = row->layout->separator;

	if (row->time)
		buffer_printf(out, "%*s%s", TIME_WIDTH, row->time, separator);
	if (stat_row_grouping(row)->name) {
		AUTO_FREE char *label = format_string("%s%d", row->place.stem, row->place.number);

		add_field(out, row, label);
	}
	if (stat_row_grouping(row)->shows_cpu_count)
		buffer_printf(out, "%u%s", row->cpu_count, separator);
}

static void add_derived(struct buffer *out, const struct stat_row *row, const struct derived_value *derived)
{
	if (derived)
		buffer_printf(out, "%.*f", derived->precision, derived->value);
	buffer_add_string(out, row->layout->separator);
	add_text(out, row, derived ? derived->label : "");
	buffer_add_char(out, '\n');
}

static void add_count(struct buffer *out, const struct stat_row *row)
{
	const char *separator = row->layout->separator;
	bool has_runs = row->table->seconds.count > 1;

	add_prefix(out, row);
	if (stat_row_excuse(row))
		buffer_printf(out, "%s%s", stat_row_excuse(row), separator);
	else
		buffer_printf(out, "%.*f%s", stat_row_precision(row), stat_row_count(row), separator);
	add_field(out, row, row->column->unit);
	add_field(out, row, row->column->name);
	if (row->has_cgroups)
		add_field(out, row, row->column->cgroup ?: "");
	if (has_runs)
		buffer_printf(out, "%.2f%%%s", stat_spread_percent(&row->value->count), separator);
	buffer_printf(out, "%.0f%s%.2f%s", row->value->running, separator, stat_row_running_percent(row),
		      separator);
	add_derived(out, row, row->derived.count ? row->derived.items : NULL);
	for (size_t i = 1; i < row->derived.count; i++) {
		add_prefix(out, row);
		for (int field = 0; field < 5 + row->has_cgroups + has_runs; field++)
			buffer_add_string(out, separator);
		add_derived(out, row, &row->derived.items[i]);
	}
}

static void add_metric_names(struct buffer *out, const struct stat_row *row)
{
	if (row->time)
		add_field(out, row, "time");
	if (stat_row_grouping(row)->name)
		add_field(out, row, stat_row_grouping(row)->name);
	if (stat_row_grouping(row)->shows_cpu_count)
		add_field(out, row, "cpus");
	VECTOR_FOR_EACH (derived, &row->derived)
		add_field(out, row, derived->label);
	buffer_add_char(out, '\n');
}

static void add_metrics(struct buffer *out, const struct stat_row *row)
{
	add_prefix(out, row);
	VECTOR_FOR_EACH (derived, &row->derived) {
		if (!isnan(derived->value))
			buffer_printf(out, "%.*f", derived->precision, derived->value);
		buffer_add_string(out, row->layout->separator);
	}
	buffer_add_char(out, '\n');
}

const struct stat_style stat_style_separated = { add_count, add_metric_names, add_metrics };
