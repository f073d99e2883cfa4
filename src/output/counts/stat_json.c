#include <math.h>

#include "base/escape.h"
#include "output/counts/stat_style.h"

static void add_string(struct buffer *out, const char *text)
{
	buffer_add_char(out, '"');
	escape_json(out, text, strlen(text));
	buffer_add_char(out, '"');
}

/* Returns `out`, for the value. */
static struct buffer *add_key(struct buffer *out, const char *key)
{
	if (out->data[out->size - 1] != '{')
		buffer_add_string(out, ", ");
	add_string(out, key);
	buffer_add_string(out, " : ");
	return out;
}

static void begin_object(struct buffer *out, const struct stat_row *row)
{
	const struct grouping_words *grouping = stat_row_grouping(row);

	buffer_add_char(out, '{');
	if (row->time)
		buffer_add_string(add_key(out, "interval"), row->time);
	if (grouping->name) {
		const char *stem = text_equal(row->place.stem, "CPU") ? "" : row->place.stem;
		AUTO_FREE char *label = format_string("%s%d", stem, row->place.number);

		add_string(add_key(out, grouping->name), label);
	}
	if (grouping->shows_cpu_count)
		buffer_printf(add_key(out, "aggregate-number"), "%u", row->cpu_count);
}

static void end_with_derived(struct buffer *out, const struct derived_value *derived)
{
	buffer_printf(add_key(out, "metric-value"), "%f", derived ? derived->value : 0);
	add_string(add_key(out, "metric-unit"), derived ? derived->label : "");
	buffer_add_string(out, "}\n");
}

static void add_count(struct buffer *out, const struct stat_row *row)
{
	AUTO_FREE char *count = format_string("%f", stat_row_count(row));

	begin_object(out, row);
	buffer_printf(add_key(out, "counter-value"), "\"%s\"", stat_row_excuse(row) ?: count);
	add_string(add_key(out, "unit"), row->column->unit);
	add_string(add_key(out, "event"), row->column->name);
	if (row->has_cgroups)
		add_string(add_key(out, "cgroup"), row->column->cgroup ?: "");
	if (row->table->seconds.count > 1)
		buffer_printf(add_key(out, "variance"), "%.2f", stat_spread_percent(&row->value->count));
	buffer_printf(add_key(out, "event-runtime"), "%.0f", row->value->running);
	buffer_printf(add_key(out, "pcnt-running"), "%.2f", stat_row_running_percent(row));
	end_with_derived(out, row->derived.count ? row->derived.items : NULL);
	for (size_t i = 1; i < row->derived.count; i++) {
		begin_object(out, row);
		end_with_derived(out, &row->derived.items[i]);
	}
}

static void add_metrics(struct buffer *out, const struct stat_row *row)
{
	begin_object(out, row);
	VECTOR_FOR_EACH (derived, &row->derived) {
		AUTO_FREE char *value = format_string("%.*f", derived->precision, derived->value);

		add_string(add_key(out, derived->label), isnan(derived->value) ? "none" : value);
	}
	buffer_add_string(out, "}\n");
}

const struct stat_style stat_style_json = { add_count, NULL, add_metrics };
