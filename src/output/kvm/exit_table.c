#include "output/kvm/exit_table.h"

#include <inttypes.h>

static double to_microseconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / 1000;
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void add_scope(const struct exit_options *options, struct buffer *out)
{
	buffer_printf(out, "\n\nAnalyze events for %s", options->pids.count ? "pid(s) " : "all VMs, ");
	VECTOR_FOR_EACH (range, &options->pids) {
		buffer_printf(out, range->first == range->last ? "%u," : "%u-%u,", range->first, range->last);
		if (range == &VECTOR_LAST(&options->pids))
			buffer_add_char(out, ' ');
	}
	if (options->vcpu == ANY_VCPU)
		buffer_add_string(out, "all VCPUs:\n\n");
	else
		buffer_printf(out, "VCPU %d:\n\n", options->vcpu);
}

void exit_table_print(const struct exit_rows *rows, const struct exit_options *options, struct buffer *out)
{
	static const char *const titles[] = { [EXITS_BY_REASON] = "VM-EXIT",
					      [EXITS_BY_ADDRESS] = "MMIO Access",
					      [EXITS_BY_PORT] = "IO Port Access" };
	uint64_t count = 0, time = 0;
	int width = 20;

	VECTOR_FOR_EACH (row, rows) {
		count += row->times.count;
		time += row->times.total;
		width = MAXIMUM(width, (int)strlen(row->name));
	}
	add_scope(options, out);
	buffer_printf(out,
		      "%*s    Samples  Samples%%     Time%%    Min Time    Max Time         Avg time \n\n",
		      width, titles[options->grouping]);
	VECTOR_FOR_EACH (row, rows) {
		const struct spread *times = &row->times;

		buffer_printf(
			out, "%*s %10" PRIu64 " %8.2f%% %8.2f%% %9.2fus %9.2fus %9.2fus ( +-%7.2f%% )\n",
			width, row->name, times->count, percent(times->count, count),
			percent(times->total, time), to_microseconds(times->least),
			to_microseconds(times->most), to_microseconds(times->total) / (double)times->count,
			spread_relative_error(times));
	}
	buffer_printf(out, "\nTotal Samples:%" PRIu64 ", Total events handled time:%.2fus.\n\n", count,
		      to_microseconds(time));
}
