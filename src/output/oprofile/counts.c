#include "output/oprofile/counts.h"

#include <inttypes.h>
#include <time.h>

#include "output/annotate/style.h"

enum { NAME_WIDTH = 24, PLACE_WIDTH = 12, COUNT_WIDTH = 25 };

static double percent_counted(const struct count_value *value)
{
	return value->enabled ? 100 * value->running / value->enabled : 0;
}

static void add_with_commas(struct buffer *out, uint64_t number)
{
	if (number >= 1000)
		add_with_commas(out, number / 1000);
	buffer_printf(out, number >= 1000 ? ",%03" PRIu64 : "%" PRIu64, number % 1000);
}

static void add_line(struct buffer *out, const struct count_table *table, size_t place, size_t column,
		     int name_width)
{
	const struct count_value *value = count_table_at(table, place, column);
	AUTO_BUFFER count = { 0 };

	if (value->state == COUNT_ABSENT)
		return;
	add_with_commas(&count, (uint64_t)(value->count.mean + 0.5));
	buffer_printf(out, "\t%-*s", name_width, table->columns.items[column].name);
	if (table->grouping != COUNTS_IN_TOTAL)
		buffer_add_signed(out, table->places.items[place].number, -PLACE_WIDTH);
	if (value->state == COUNT_COUNTED)
		buffer_printf(out, "%-*s%.2f\n", COUNT_WIDTH, buffer_string(&count), percent_counted(value));
	else
		buffer_printf(out, "%-*sEvent not counted\n", COUNT_WIDTH, "0");
}

void ocount_add_table(struct buffer *out, const struct count_table *table, const char *subject,
		      bool is_interval)
{
	int name_width = NAME_WIDTH;
	bool is_scaled = false;

	VECTOR_FOR_EACH (column, &table->columns)
		name_width = MAXIMUM(name_width, (int)strlen(column->name) + 2);
	for (size_t i = 0; i < table->places.count * table->columns.count; i++)
		is_scaled |= table->values[i].running < table->values[i].enabled;
	if (is_interval)
		buffer_printf(out, "\nCurrent time (seconds since epoch): %lld\n", (long long)time(NULL));
	else
		buffer_printf(out, "\nEvents were actively counted for %.1f seconds.\n", table->seconds.mean);
	buffer_printf(out, "Event counts (%s) for ", is_scaled ? "scaled" : "actual");
	annotation_add_name(out, subject);
	buffer_printf(out, ":\n\t%-*s", name_width, "Event");
	if (table->grouping != COUNTS_IN_TOTAL)
		buffer_add_padded(out, table->grouping == COUNTS_BY_CPU ? "CPU" : "Task ID", -PLACE_WIDTH);
	buffer_printf(out, "%-*s%% time counted\n", COUNT_WIDTH, "Count");
	for (size_t column = 0; column < table->columns.count; column++)
		for (size_t place = 0; place < table->places.count; place++)
			add_line(out, table, place, column, name_width);
}

void ocount_add_brief(struct buffer *out, const struct count_table *table, bool is_interval)
{
	if (is_interval)
		buffer_printf(out, "timestamp,%lld\n", (long long)time(NULL));
	for (size_t column = 0; column < table->columns.count; column++) {
		for (size_t place = 0; place < table->places.count; place++) {
			const struct count_value *value = count_table_at(table, place, column);

			if (value->state == COUNT_ABSENT)
				continue;
			if (table->grouping != COUNTS_IN_TOTAL)
				buffer_printf(out, "%d,", table->places.items[place].number);
			buffer_printf(out, "%s,%.0f,%.2f\n", table->columns.items[column].name,
				      value->count.mean, percent_counted(value));
		}
	}
}
