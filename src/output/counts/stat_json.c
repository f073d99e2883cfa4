#include <math.h>

#include "base/json.h"
#include "output/counts/stat_style.h"

static struct json begin_object(struct buffer *out, const struct stat_row *row)
{
	const struct grouping_words *grouping = stat_row_grouping(row);
	struct json json = { out, JSON_WIDE, .escapes_markup = true };

	json_open(&json, NULL, '{');
	if (row->time)
		buffer_add_string(json_value(&json, "interval"), row->time);
	if (grouping->name) {
		const char *stem = text_equal(row->place.stem, "CPU") ? "" : row->place.stem;
		AUTO_FREE char *label = format_string("%s%d", stem, row->place.number);

		json_text(&json, grouping->name, label);
	}
	if (grouping->shows_cpu_count)
		json_unsigned(&json, "aggregate-number", row->cpu_count);
	return json;
}

static void end_object(struct json *json)
{
	json_close(json, '}');
	buffer_add_char(json->out, '\n');
}

static void end_with_derived(struct json *json, const struct derived_value *derived)
{
	json_fixed(json, "metric-value", derived ? derived->value : 0, 6);
	json_text(json, "metric-unit", derived ? derived->label : "");
	end_object(json);
}

static void add_count(struct buffer *out, const struct stat_row *row)
{
	AUTO_FREE char *count = format_string("%f", stat_row_count(row));
	struct json json = begin_object(out, row);

	/* Scripts look for perf's own "<not counted>", so its brackets stay as they are. */
	buffer_printf(json_value(&json, "counter-value"), "\"%s\"", stat_row_excuse(row) ?: count);
	json_text(&json, "unit", row->column->unit);
	json_text(&json, "event", row->column->name);
	if (row->has_cgroups)
		json_text(&json, "cgroup", row->column->cgroup ?: "");
	if (row->table->seconds.count > 1)
		json_fixed(&json, "variance", stat_spread_percent(&row->value->count), 2);
	json_fixed(&json, "event-runtime", row->value->running, 0);
	json_fixed(&json, "pcnt-running", stat_row_running_percent(row), 2);
	end_with_derived(&json, row->derived.count ? row->derived.items : NULL);
	for (size_t i = 1; i < row->derived.count; i++) {
		json = begin_object(out, row);
		end_with_derived(&json, &row->derived.items[i]);
	}
}

static void add_metrics(struct buffer *out, const struct stat_row *row)
{
	struct json json = begin_object(out, row);

	VECTOR_FOR_EACH (derived, &row->derived) {
		AUTO_FREE char *value = format_string("%.*f", derived->precision, derived->value);

		json_key(&json, derived->label);
		json_text(&json, NULL, isnan(derived->value) ? "none" : value);
	}
	end_object(&json);
}

const struct stat_style stat_style_json = { add_count, NULL, add_metrics };
