#include "output/script/metric_text.h"

#include <math.h>

#include "analysis/counts/derived.h"

static bool is_clock(const struct perf_event_attr *attribute)
{
	return attribute->type == PERF_TYPE_SOFTWARE && attribute->config <= PERF_COUNT_SW_TASK_CLOCK;
}

void group_reading_add(struct group_reading *reading, const struct item *item, struct span line_start)
{
	const struct event *event = item->event;

	reading->record = item->record;
	reading->line_start.size = 0;
	buffer_add(&reading->line_start, line_start.data, line_start.size);
	VECTOR_PUSH(&reading->table.columns, (struct count_column){ .name = event->name,
								    .scale = 1,
								    .attribute = event->attribute,
								    .origin = event->index });
	VECTOR_PUSH(&reading->values,
		    (struct count_value){
			    COUNT_COUNTED, 1, { .mean = (double)item->sample.period, .count = 1 }, 1, 1 });
}

void group_reading_flush(struct group_reading *reading, struct buffer *out)
{
	struct derived_values ratios = { 0 };

	reading->table.values = reading->values.items;
	/* A clock's ratio is to the wall time, which a sample does not hold. */
	for (size_t column = 0; column < reading->table.columns.count; column++)
		if (!is_clock(&reading->table.columns.items[column].attribute))
			derived_values_add(&ratios, &reading->table, 0, column, &(struct metric_plan){ 0 });
	VECTOR_FOR_EACH (ratio, &ratios) {
		if (!isfinite(ratio->value))
			continue;
		buffer_add(out, reading->line_start.data, reading->line_start.size);
		buffer_printf(out, "\tmetric: %*.*f%s %s\n", strlen(ratio->sign) == 1 ? 7 : 8,
			      ratio->precision, ratio->value, ratio->sign, ratio->label);
	}
	VECTOR_DEINIT(&ratios);
	reading->record = NULL;
	reading->table.columns.count = reading->values.count = 0;
}

void group_reading_deinit(struct group_reading *reading)
{
	buffer_deinit(&reading->line_start);
	VECTOR_DEINIT(&reading->table.columns);
	VECTOR_DEINIT(&reading->values);
}
