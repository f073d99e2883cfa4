#include "output/sched/latency_table.h"

#include <inttypes.h>

#include "output/sched/columns.h"

static void add_rule(struct buffer *out, size_t length)
{
	buffer_add_char(out, ' ');
	buffer_add_repeated(out, '-', length);
	buffer_add_char(out, '\n');
}

static void add_delays(const struct latency_totals *totals, struct buffer *out)
{
	buffer_printf(out,
		      " avg:%8.3f ms | max:%8.3f ms | max start: ", to_milliseconds(latency_average(totals)),
		      to_milliseconds(totals->longest_delay));
	add_timestamp(out, totals->longest_delay_end - totals->longest_delay, 12);
	buffer_add_string(out, " s | max end: ");
	add_timestamp(out, totals->longest_delay_end, 12);
	buffer_add_string(out, " s\n");
}

static void add_row(const struct latency_row *row, bool has_delays, struct buffer *out)
{
	size_t start = out->size;

	if (row->task_count > 1)
		buffer_printf(out, "  %s:(%u) ", row->comm, row->task_count);
	else
		buffer_printf(out, "  %s:%d ", row->comm, row->tid);
	pad_since(out, start, 24);
	buffer_printf(out, "|%11.3f ms |%9" PRIu64 " |", to_milliseconds(row->totals.runtime),
		      row->totals.switches);
	if (has_delays)
		add_delays(&row->totals, out);
	else
		buffer_printf(out, "%16s |%16s |%26s |%24s\n", "n/a", "n/a", "n/a", "n/a");
}

void latency_table_print(const struct latency *latency, struct buffer *out)
{
	bool has_delays = latency->tracker.sources.has_wakeups || latency->counts_preemptions;
	uint64_t runtime = 0, switches = 0;

	buffer_add_char(out, '\n');
	add_rule(out, 139);
	buffer_add_string(
		out,
		"  Task                  |   Runtime ms  | Switches | Avg delay ms    | Max delay ms    |"
		" Max delay start           | Max delay end          |\n");
	add_rule(out, 139);
	VECTOR_FOR_EACH (row, &latency->rows) {
		add_row(row, has_delays, out);
		runtime += row->totals.runtime;
		switches += row->totals.switches;
	}
	add_rule(out, 113);
	buffer_printf(out, "  TOTAL:                |%11.3f ms |%9" PRIu64 " |\n", to_milliseconds(runtime),
		      switches);
	add_rule(out, 51);
	buffer_add_char(out, '\n');
}
