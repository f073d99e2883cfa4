#include "output/report/statistics_text.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/table.h"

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

void statistics_add_threads(struct buffer *out, const struct thread_counters *counters, bool is_raw)
{
	struct text_table table = { 0 };

	text_table_add_titles(&table, is_raw ? "PID,TID,Name,Raw,Count" : "PID,TID");
	for (size_t i = 0; !is_raw && i < counters->columns.count; i++)
		text_table_add_title(&table, counters->columns.items[i]->name);
	VECTOR_FOR_EACH (thread, &counters->threads) {
		for (size_t i = 0; i < counters->columns.count; i++) {
			if (is_raw || !i) {
				text_table_add(&table, "%d", (*thread)->pid);
				text_table_add(&table, "%d", (*thread)->tid);
			}
			if (is_raw) {
				text_table_add(&table, "%s", counters->columns.items[i]->name);
				text_table_add(&table, "%x", counters->columns.items[i]->index);
			}
			text_table_add(&table, "%" PRIu64, (*thread)->values[i]);
		}
	}
	text_table_finish(&table, "# ", out);
}
