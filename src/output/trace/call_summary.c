#include "output/trace/call_summary.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/sched/columns.h"

static const char heading[] =
	"   syscall            calls  errors  total       min       avg       max       stddev\n"
	"                                     (msec)    (msec)    (msec)    (msec)        (%)\n"
	"   --------------- --------  ------ -------- --------- --------- ---------     ------\n";

static void print_sum(const struct call_sum *sum, bool with_errors, struct buffer *out)
{
	const struct spread *durations = &sum->durations;

	buffer_printf(out, "   %-15s %8" PRIu64 " %6" PRIu64 " %9.3f %9.3f %9.3f %9.3f %9.2f%%\n",
		      sum->syscall->name, sum->calls, sum->failures, to_milliseconds(durations->total),
		      to_milliseconds(durations->least), durations->mean / NANOSECONDS_PER_MILLISECOND,
		      to_milliseconds(durations->most), spread_relative_error(durations));
	for (size_t i = 0; with_errors && i < sum->errors.count; i++) {
		struct error_count error = sum->errors.items[i];

		if (syscall_error_name(error.code))
			buffer_printf(out, "\t\t\t\t%s: %" PRIu64 "\n", syscall_error_name(error.code),
				      error.count);
		else
			buffer_printf(out, "\t\t\t\t%d: %" PRIu64 "\n", error.code, error.count);
	}
}

static void print_tally(struct call_tally *tally, const struct call_summary_options *options,
			struct buffer *out)
{
	buffer_printf(out, "\n\n%s", heading);
	call_tally_sort(tally);
	for (size_t i = 0; i < tally->sums.count && (!options->most_rows || i < options->most_rows); i++)
		print_sum(tally->sums.items[i], options->with_errors, out);
	buffer_add_string(out, "\n\n");
}

static void print_thread(struct call_thread *thread, uint64_t all_events,
			 const struct call_summary_options *options, struct buffer *out)
{
	const char *comm = thread->comm ?: "";

	buffer_add_char(out, ' ');
	escape_terminal(out, comm, strlen(comm));
	buffer_printf(out, " (%d), %" PRIu64 " events, %.1f%%", thread->tid, thread->events,
		      100.0 * (double)thread->events / (double)all_events);
	if (thread->major_faults)
		buffer_printf(out, ", %" PRIu64 " majfaults", thread->major_faults);
	if (thread->minor_faults)
		buffer_printf(out, ", %" PRIu64 " minfaults", thread->minor_faults);
	if (thread->runtime)
		buffer_printf(out, ", %.3f msec", to_milliseconds(thread->runtime));
	print_tally(&thread->tally, options, out);
}

static int compare_threads(const void *left, const void *right)
{
	const struct call_thread *a = *(struct call_thread *const *)left,
				 *b = *(struct call_thread *const *)right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->last_return, b->last_return);
}

struct error *call_summary_write(struct call_tracker *tracker, const struct call_summary_options *options,
				 struct sink *sink)
{
	AUTO_BUFFER text = { 0 };
	uint64_t all_events = 0;

	VECTOR_SORT(&tracker->threads, compare_threads);
	VECTOR_FOR_EACH (thread, &tracker->threads)
		all_events += (*thread)->events;
	buffer_add_string(&text, "\n Summary of events:\n\n");
	if (tracker->options->joins_tallies) {
		buffer_printf(&text, " total, %" PRIu64 " events", all_events);
		print_tally(&tracker->tally, options, &text);
		return sink_flush(sink, &text);
	}
	VECTOR_FOR_EACH (thread, &tracker->threads) {
		if ((*thread)->events)
			print_thread(*thread, all_events, options, &text);
		TRY(sink_flush_if_full(sink, &text));
	}
	return sink_flush(sink, &text);
}
