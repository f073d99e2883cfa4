#include "output/report/statistics_text.h"

#include <inttypes.h>

#include "base/escape.h"

static void add_count(struct buffer *out, const char *name, uint64_t count, uint64_t total)
{
	buffer_printf(out, "%16s events: %10" PRIu64, name, count);
	if (total)
		buffer_printf(out, "  (%4.1f%%)", 100.0 * (double)count / (double)total);
	buffer_add_char(out, '\n');
}

void statistics_add_records(struct buffer *out, const struct recording *recording,
			    const struct replay_totals *totals, const struct event_statistics *by_event,
			    bool skips_empty)
{
	uint64_t total = 0;

	for (uint32_t type = 0; type < RECORD_TYPE_LIMIT; type++)
		total += totals->records[type];
	buffer_add_string(out, "\nAggregated stats:\n");
	add_count(out, "TOTAL", total, 0);
	for (uint32_t type = 1; type < RECORD_TYPE_LIMIT; type++) {
		const char *name = record_type_name(type);
		AUTO_FREE char *number = format_string("TYPE %" PRIu32, type);

		if (totals->records[type] || (name && !skips_empty))
			add_count(out, name ? name : number, totals->records[type], total);
	}
	VECTOR_FOR_EACH (event, &recording->events) {
		struct event_statistics counts = by_event[(*event)->index];

		if (skips_empty && !counts.samples && !counts.lost_samples)
			continue;
		escape_terminal(out, (*event)->name, strlen((*event)->name));
		buffer_add_string(out, " stats:\n");
		if (counts.samples)
			add_count(out, "SAMPLE", counts.samples, 0);
		if (counts.lost_samples)
			add_count(out, "LOST_SAMPLES", counts.lost_samples, 0);
	}
}

static int decimal_width(uint64_t value)
{
	int width = 1;

	for (; value >= 10; value /= 10)
		width++;
	return width;
}

struct thread_widths {
	int pid, tid;
	int *values; /* by column */
};

static struct thread_widths measure_threads(const struct thread_counters *counters)
{
	struct thread_widths widths = { 3, 3, NEW_ARRAY(int, counters->columns.count + 1) };

	VECTOR_FOR_EACH (thread, &counters->threads) {
		widths.pid = MAXIMUM(widths.pid, decimal_width((uint32_t)(*thread)->pid));
		widths.tid = MAXIMUM(widths.tid, decimal_width((uint32_t)(*thread)->tid));
		for (size_t i = 0; i < counters->columns.count; i++)
			widths.values[i] = MAXIMUM(widths.values[i], decimal_width((*thread)->values[i]));
	}
	return widths;
}

static void add_event_name(struct buffer *out, const struct event *event, int width)
{
	AUTO_BUFFER name = { 0 };

	escape_terminal(&name, event->name, strlen(event->name));
	buffer_printf(out, "  %*s", width, buffer_string(&name));
}

static void add_raw_threads(struct buffer *out, const struct thread_counters *counters,
			    const struct thread_widths *widths)
{
	int name_width = (int)strlen("Name"), count_width = (int)strlen("Count");

	for (size_t i = 0; i < counters->columns.count; i++) {
		name_width = MAXIMUM(name_width, (int)strlen(counters->columns.items[i]->name));
		count_width = MAXIMUM(count_width, widths->values[i]);
	}
	buffer_printf(out, "  %*s  Raw  %*s\n", name_width, "Name", count_width, "Count");
	VECTOR_FOR_EACH (thread, &counters->threads) {
		for (size_t i = 0; i < counters->columns.count; i++) {
			buffer_printf(out, "  %*d  %*d", widths->pid, (*thread)->pid, widths->tid,
				      (*thread)->tid);
			add_event_name(out, counters->columns.items[i], name_width);
			buffer_printf(out, "  %3x  %*" PRIu64 "\n", counters->columns.items[i]->index,
				      count_width, (*thread)->values[i]);
		}
	}
}

void statistics_add_threads(struct buffer *out, const struct thread_counters *counters, bool is_raw)
{
	struct thread_widths widths = measure_threads(counters);
	AUTO_FREE int *values = widths.values;

	buffer_printf(out, "# %*s  %*s", widths.pid, "PID", widths.tid, "TID");
	if (is_raw) {
		add_raw_threads(out, counters, &widths);
		return;
	}
	for (size_t i = 0; i < counters->columns.count; i++) {
		values[i] = MAXIMUM(values[i], (int)strlen(counters->columns.items[i]->name));
		add_event_name(out, counters->columns.items[i], values[i]);
	}
	buffer_add_char(out, '\n');
	VECTOR_FOR_EACH (thread, &counters->threads) {
		buffer_printf(out, "  %*d  %*d", widths.pid, (*thread)->pid, widths.tid, (*thread)->tid);
		for (size_t i = 0; i < counters->columns.count; i++)
			buffer_printf(out, "  %*" PRIu64, values[i], (*thread)->values[i]);
		buffer_add_char(out, '\n');
	}
}
