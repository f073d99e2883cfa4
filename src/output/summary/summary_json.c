#include "output/summary/summary_json.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"

enum { SUMMARY_JSON_VERSION = 1 };

struct named_amount {
	const char *name;
	struct amount amount;
};

static void put_string(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "\"%s\": \"", key);
	escape_json(out, text, strlen(text));
	buffer_add_string(out, "\", ");
}

static void put_number(struct buffer *out, const char *key, uint64_t value)
{
	buffer_printf(out, "\"%s\": %" PRIu64 ", ", key, value);
}

static void put_amount(struct buffer *out, struct named_amount named)
{
	if (named.amount.certainty)
		put_number(out, named.name, named.amount.value);
	else
		buffer_printf(out, "\"%s\": null, ", named.name);
}

static void put_estimated(struct buffer *out, const struct named_amount *amounts, size_t count)
{
	const char *separator = "";

	buffer_add_string(out, "\"estimated\": [");
	for (size_t i = 0; i < count; i++) {
		if (amounts[i].amount.certainty == AMOUNT_ESTIMATED) {
			buffer_printf(out, "%s\"%s\"", separator, amounts[i].name);
			separator = ", ";
		}
	}
	buffer_add_char(out, ']');
}

static void put_event(struct buffer *out, const struct summary *summary, const struct figures *figures,
		      size_t index)
{
	const struct summary_event *event = &summary->events.items[index];
	const struct event_figures *own = &figures->events[index];
	double between = 0;
	const struct named_amount amounts[] = {
		{ "counted_total", own->counted_total },
		{ "cpu_ns_per_event", { 0, summary_time_between_events(summary, figures, index, &between) } },
	};

	buffer_add_char(out, '{');
	put_string(out, "name", event->name);
	put_number(out, "samples", own->samples);
	put_number(out, "sampled_total", own->sampled_total);
	put_amount(out, amounts[0]);
	if (amounts[1].amount.certainty)
		buffer_printf(out, "\"%s\": %.3f, ", amounts[1].name, between);
	else
		put_amount(out, amounts[1]);
	if (*event->unit && isfinite(event->scale)) {
		put_string(out, "unit", event->unit);
		buffer_printf(out, "\"scale\": %.15g, ", event->scale);
	}
	put_estimated(out, amounts, COUNT_OF(amounts));
	buffer_add_char(out, '}');
}

/* `indent` goes before each event. */
static void put_figures(struct buffer *out, const struct summary *summary, const struct figures *figures,
			const char *indent)
{
	const struct named_amount amounts[] = {
		{ "wall_ns", figures->wall },
		{ "cpu_ns", figures->cpu },
		{ "user_ns", figures->user },
		{ "system_ns", figures->system },
	};

	for (size_t i = 0; i < COUNT_OF(amounts); i++)
		put_amount(out, amounts[i]);
	put_number(out, "samples", figures->samples);
	put_estimated(out, amounts, COUNT_OF(amounts));
	buffer_add_string(out, ", \"events\": [");
	for (size_t i = 0; i < summary->events.count; i++) {
		buffer_printf(out, "%s%s", i ? ", " : "", indent);
		put_event(out, summary, figures, i);
	}
	buffer_add_char(out, ']');
}

static void put_tasks(struct buffer *out, const struct summary *summary, bool are_processes)
{
	const struct summary_task *tasks = are_processes ? summary->processes.items : summary->threads.items;
	size_t count = are_processes ? summary->processes.count : summary->threads.count;

	buffer_printf(out, ",\n \"%s\": [", are_processes ? "processes" : "threads");
	for (size_t i = 0; i < count; i++) {
		buffer_printf(out, "%s\n  {\"pid\": %d, ", i ? "," : "", tasks[i].pid);
		if (are_processes)
			put_number(out, "thread_count", tasks[i].thread_count);
		else
			buffer_printf(out, "\"tid\": %d, ", tasks[i].tid);
		put_string(out, "comm", tasks[i].comm);
		put_figures(out, summary, &tasks[i].figures, "");
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

void summary_json_write(const struct summary *summary, bool with_intervals, struct buffer *out)
{
	static const char *const scopes[] = {
		"null",
		[SCOPE_COMMAND] = "\"command\"",
		[SCOPE_TASKS] = "\"tasks\"",
		[SCOPE_SYSTEM] = "\"system\"",
	};

	buffer_printf(out, "{\"version\": %d, \"scope\": %s, ", SUMMARY_JSON_VERSION, scopes[summary->scope]);
	put_number(out, "lost", summary->lost);
	put_figures(out, summary, &summary->whole, "\n  ");
	put_tasks(out, summary, true);
	put_tasks(out, summary, false);
	if (with_intervals) {
		buffer_add_string(out, ",\n \"intervals\": [");
		VECTOR_FOR_EACH (interval, &summary->intervals) {
			buffer_add_string(out, interval == summary->intervals.items ? "\n  {" : ",\n  {");
			put_number(out, "start_ns", interval->start);
			put_number(out, "lost", interval->lost);
			put_figures(out, summary, &interval->figures, "");
			buffer_add_char(out, '}');
		}
		buffer_add_char(out, ']');
	}
	buffer_add_string(out, "}\n");
}
