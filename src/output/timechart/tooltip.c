#include "output/timechart/tooltip.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/sched/columns.h"

/* Hues that stay apart with the common kinds of colour blindness. */
const struct shade_look shade_looks[SHADE_COUNT] = {
	[SHADE_RUNNING] = { "Running", "#2271b2" },
	[SHADE_HIGHLIGHTED] = { "Running, highlighted", "#b5179e" },
	[SHADE_WAITING] = { "Waiting for a CPU", "#f0b000" },
	[SHADE_BLOCKED] = { "Blocked", "#d1341b" },
	[SHADE_SLEEPING] = { "Sleeping", "#dcdfe3" },
	[SHADE_LOST] = { "Events lost", "#222222" },
	[SHADE_READ] = { "Read", "#2271b2" },
	[SHADE_WRITE] = { "Write", "#009e73" },
	[SHADE_RECEIVE] = { "Receive", "#56b4e9" },
	[SHADE_SEND] = { "Send", "#cc79a7" },
	[SHADE_SYNC] = { "Sync", "#f0b000" },
	[SHADE_POLL] = { "Poll", "#c9ced4" },
	[SHADE_FAILED] = { "Failed call", "#d1341b" },
	[SHADE_IDLE] = { "Idle", "#a8ddb5" },
	[SHADE_DEEPER_IDLE] = { "Deeper idle", "#4eb37f" },
	[SHADE_DEEPEST_IDLE] = { "Deepest idle", "#11623d" },
	[SHADE_FREQUENCY] = { "Frequency", "#9e8cc9" },
	[SHADE_WAKEUP] = { "Wake-up", "#444444" },
};

static void add_text(const char *text, struct buffer *out)
{
	escape_xml(out, text, strlen(text));
}

void chart_add_duration(uint64_t nanoseconds, struct buffer *out)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	double value = (double)nanoseconds;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < COUNT_OF(units); unit++)
		value /= 1000;
	buffer_printf(out, value < 10000 ? "%.4g %s" : "%.0f %s", value, units[unit]);
}

void chart_add_task_name(const struct sched_task *task, const char *comm, struct buffer *out)
{
	add_text(comm, out);
	buffer_printf(out, " [%d]", task->tid);
}

enum shade span_main_shade(const struct lane *lane, const struct lane_span *span)
{
	size_t longest = 0;

	for (size_t i = 1; i < SHADES_IN_LANE; i++)
		if (span->lengths[i] > span->lengths[longest])
			longest = i;
	return lane->first_shade + longest;
}

static void add_shares(const struct lane *lane, const struct lane_span *span, struct buffer *out)
{
	for (size_t i = 0; i < SHADES_IN_LANE; i++) {
		if (!span->lengths[i])
			continue;
		buffer_printf(out, "\n%s: ", shade_looks[lane->first_shade + i].label);
		chart_add_duration(span->lengths[i], out);
	}
}

static void add_waker(const struct span_subject *subject, struct buffer *out)
{
	buffer_add_string(out, "\nWoken by ");
	if (subject->task)
		chart_add_task_name(subject->task, subject->text, out);
	else
		buffer_add_string(out, "an interrupt");
}

static void add_subject(enum shade group, const struct span_subject *subject, struct buffer *out)
{
	if (group == SHADE_WAKEUP) {
		add_waker(subject, out);
	} else if (group == SHADE_IDLE) {
		buffer_printf(out, "\nState C%" PRId64, subject->number);
	} else if (group == SHADE_READ) {
		buffer_printf(out, "\n%s() = %" PRId64, subject->text, subject->number);
	} else if (subject->task) {
		buffer_add_char(out, '\n');
		chart_add_task_name(subject->task, subject->text, out);
		if (subject->number >= 0)
			buffer_printf(out, " on CPU %" PRId64, subject->number);
	} else if (subject->text && *subject->text) {
		buffer_add_char(out, '\n');
		add_text(subject->text, out);
	}
}

void chart_add_tooltip(const struct lane *lane, const struct lane_span *span, uint64_t origin,
		       struct buffer *out)
{
	enum shade group = lane->first_shade;

	buffer_add_string(out, "<title>");
	buffer_printf(out, "At %.3f ms (", (double)time_between(origin, span->start) / 1e6);
	add_timestamp(out, span->start, 7);
	buffer_add_string(out, " s)");
	if (span->count > 1) {
		buffer_printf(out, ": %" PRIu64 " %s in ", span->count,
			      group == SHADE_WAKEUP ? "wake-ups" :
			      group == SHADE_READ   ? "calls" :
						      "periods");
		chart_add_duration(span->end - span->start, out);
	}
	if (group == SHADE_FREQUENCY && span->lengths[0])
		buffer_printf(out, "\n%.0f MHz", span->amount / (double)span->lengths[0] / 1000);
	else
		add_shares(lane, span, out);
	if (span->count == 1)
		add_subject(group, &span->subject, out);
	else if (group == SHADE_READ && span->amount > 0)
		buffer_printf(out, "\n%.0f bytes", span->amount);
	buffer_add_string(out, "</title>");
}
