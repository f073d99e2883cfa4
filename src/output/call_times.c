#include "output/call_times.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/json.h"

enum { BAR_WIDTH = 46, FORMAT_VERSION = 1 };

static uint64_t unit_of(const struct latency_histogram *histogram)
{
	return histogram->plan.counts_nanoseconds ? 1 : NANOSECONDS_PER_MICROSECOND;
}

/* As in perf, the doubling buckets take 1,024 of a unit for one of the next. */
static void add_range(const struct latency_histogram *histogram, size_t index, struct buffer *out)
{
	static const char *const all_units[] = { "ns", "us", "ms", "s " };
	const char *const *unit = all_units + !histogram->plan.counts_nanoseconds;
	bool is_last = index + 1 == histogram->buckets.count;
	uint64_t start = histogram->buckets.items[index].start;
	uint64_t end = is_last ? 0 : histogram->buckets.items[index + 1].start;

	for (; !histogram->plan.step && start >= 1024; start /= 1024, end /= 1024)
		unit++;
	if (start >= 1000 && histogram->plan.step) {
		buffer_printf(out, "  %4.2f - ", (double)start / 1000);
		if (is_last)
			buffer_printf(out, "...  %s", unit[1]);
		else
			buffer_printf(out, "%4.2f %s", (double)end / 1000, unit[1]);
	} else if (is_last) {
		buffer_printf(out, "  %4" PRIu64 " - %*s %s", start, histogram->plan.step ? 4 : -4, "...",
			      *unit);
	} else {
		buffer_printf(out, "  %4" PRIu64 " - %4" PRIu64 " %s", start, end, *unit);
	}
}

static void add_statistic(struct buffer *out, const char *label, uint64_t value)
{
	buffer_printf(out, "%12s: %20" PRIu64 "\n", label, value);
}

void latency_histogram_add_text(const struct latency_histogram *histogram, bool hides_empty,
				struct buffer *out)
{
	const struct spread *all = &histogram->nanoseconds;
	uint64_t unit = unit_of(histogram);

	buffer_printf(out, "#   DURATION     |      COUNT | %-*s |\n", BAR_WIDTH, "GRAPH");
	for (size_t i = 0; i < histogram->buckets.count; i++) {
		uint64_t count = histogram->buckets.items[i].count,
			 bar = count * BAR_WIDTH / (all->count ?: 1);

		if (hides_empty && !count)
			continue;
		add_range(histogram, i, out);
		buffer_printf(out, " | %10" PRIu64 " | ", count);
		buffer_add_repeated(out, '#', bar);
		buffer_add_repeated(out, ' ', BAR_WIDTH - bar);
		buffer_add_string(out, " |\n");
	}
	buffer_printf(out, "\n# statistics  (in %s)\n", unit == 1 ? "nsec" : "usec");
	add_statistic(out, "total time", all->total / unit);
	add_statistic(out, "avg time", all->total / (all->count ?: 1) / unit);
	add_statistic(out, "max time", all->most / unit);
	add_statistic(out, "min time", all->least / unit);
	add_statistic(out, "count", all->count);
}

static struct json begin_document(uint64_t lost_events, struct buffer *out)
{
	struct json json = { out };

	json_open(&json, NULL, '{');
	json_unsigned(&json, "version", FORMAT_VERSION);
	json_unsigned(&json, "lost_events", lost_events);
	return json;
}

static void end_document(struct json *json)
{
	json_close(json, ']');
	json_close(json, '}');
	buffer_add_char(json->out, '\n');
}

void latency_histogram_add_json(const struct latency_histogram *histogram, bool hides_empty,
				uint64_t lost_events, struct buffer *out)
{
	const struct spread *all = &histogram->nanoseconds;
	struct json json = begin_document(lost_events, out);
	uint64_t unit = unit_of(histogram);

	json_unsigned(&json, "count", all->count);
	json_unsigned(&json, "total", all->total);
	json_unsigned_or_null(&json, "min", all->count, all->least);
	json_unsigned_or_null(&json, "max", all->count, all->most);
	json_open(&json, "buckets", '[');
	VECTOR_FOR_EACH (bucket, &histogram->buckets) {
		bool has_end = bucket != &VECTOR_LAST(&histogram->buckets);

		if (hides_empty && !bucket->count)
			continue;
		json_open(&json, NULL, '{');
		json_unsigned(&json, "from", bucket->start * unit);
		json_unsigned_or_null(&json, "below", has_end, has_end ? bucket[1].start * unit : 0);
		json_unsigned(&json, "count", bucket->count);
		json_close(&json, '}');
	}
	end_document(&json);
}

void function_times_add_text(const struct function_times *times, struct buffer *out)
{
	buffer_add_string(out, "# Total (us)   Avg (us)   Max (us)      Count   Function\n");
	VECTOR_FOR_EACH (row, &times->rows) {
		double total = (double)row->total / 1e3;

		buffer_printf(out, "%12.3f %10.3f %10.3f %10" PRIu64 "   ", total, total / (double)row->count,
			      (double)row->most / 1e3, row->count);
		escape_terminal(out, row->name, strlen(row->name));
		buffer_add_char(out, '\n');
	}
}

void function_times_add_json(const struct function_times *times, uint64_t lost_events, struct buffer *out)
{
	struct json json = begin_document(lost_events, out);

	json_open(&json, "functions", '[');
	VECTOR_FOR_EACH (row, &times->rows) {
		json_open(&json, NULL, '{');
		json_text(&json, "name", row->name);
		json_unsigned(&json, "count", row->count);
		json_unsigned(&json, "total", row->total);
		json_unsigned(&json, "max", row->most);
		json_close(&json, '}');
	}
	end_document(&json);
}
