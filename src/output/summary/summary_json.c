#include "output/summary/summary_json.h"

#include <math.h>

#include "base/json.h"

enum { SUMMARY_JSON_VERSION = 1 };

struct named_amount {
	const char *name;
	struct amount amount;
};

static void put_amount(struct json *json, struct named_amount named)
{
	json_unsigned_or_null(json, named.name, named.amount.certainty, named.amount.value);
}

static void put_estimated(struct json *json, const struct named_amount *amounts, size_t count)
{
	json_open(json, "estimated", '[');
	for (size_t i = 0; i < count; i++)
		if (amounts[i].amount.certainty == AMOUNT_ESTIMATED)
			json_text(json, NULL, amounts[i].name);
	json_close(json, ']');
}

static void put_event(struct json *json, const struct summary *summary, const struct figures *figures,
		      size_t index)
{
	const struct summary_event *event = &summary->events.items[index];
	const struct event_figures *own = &figures->events[index];
	double between = 0;
	const struct named_amount amounts[] = {
		{ "counted_total", own->counted_total },
		{ "cpu_ns_per_event", { 0, summary_time_between_events(summary, figures, index, &between) } },
	};

	json_open(json, NULL, '{');
	json_text(json, "name", event->name);
	json_unsigned(json, "samples", own->samples);
	json_unsigned(json, "sampled_total", own->sampled_total);
	if (event->is_bytes)
		json_fixed(json, "standard_error", own->standard_error, 0);
	put_amount(json, amounts[0]);
	json_fixed(json, amounts[1].name, amounts[1].amount.certainty ? between : NAN, 3);
	if (*event->unit && isfinite(event->scale)) {
		json_text(json, "unit", event->unit);
		json_double(json, "scale", event->scale, 15);
	}
	if (event->joined)
		json_text(json, "part_of", summary->events.items[event->joined].name);
	put_estimated(json, amounts, COUNT_OF(amounts));
	json_close(json, '}');
}

static void put_events(struct json *json, const char *key, const struct summary *summary,
		       const struct figures *figures, size_t first, size_t end)
{
	json_open(json, key, '[');
	for (size_t i = first; i < end; i++) {
		if (figures == &summary->whole)
			json->line_break = i > first ? " \n  " : "\n  ";
		put_event(json, summary, figures, i);
	}
	json_close(json, ']');
}

static void put_figures(struct json *json, const struct summary *summary, const struct figures *figures)
{
	const struct named_amount amounts[] = {
		{ "wall_ns", figures->wall },
		{ "cpu_ns", figures->cpu },
		{ "user_ns", figures->user },
		{ "system_ns", figures->system },
	};

	for (size_t i = 0; i < COUNT_OF(amounts); i++)
		put_amount(json, amounts[i]);
	json_unsigned(json, "samples", figures->samples);
	put_estimated(json, amounts, COUNT_OF(amounts));
	put_events(json, "events", summary, figures, 0, summary->own_event_count);
	if (summary->events.count > summary->own_event_count)
		put_events(json, "joined_events", summary, figures, summary->own_event_count,
			   summary->events.count);
}

static void open_on_new_line(struct json *json, const char *key, char bracket)
{
	json->line_break = key ? "\n " : "\n  ";
	json_open(json, key, bracket);
}

static void put_tasks(struct json *json, const struct summary *summary, bool are_processes)
{
	const struct summary_task *tasks = are_processes ? summary->processes.items : summary->threads.items;
	size_t count = are_processes ? summary->processes.count : summary->threads.count;

	open_on_new_line(json, are_processes ? "processes" : "threads", '[');
	for (size_t i = 0; i < count; i++) {
		open_on_new_line(json, NULL, '{');
		json_signed(json, "pid", tasks[i].pid);
		if (are_processes)
			json_unsigned(json, "thread_count", tasks[i].thread_count);
		else
			json_signed(json, "tid", tasks[i].tid);
		json_text(json, "comm", tasks[i].comm);
		if (tasks[i].peak_memory)
			json_unsigned(json, "peak_memory_bytes", tasks[i].peak_memory);
		put_figures(json, summary, &tasks[i].figures);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void summary_json_write(const struct summary *summary, bool with_intervals, struct buffer *out)
{
	static const char *const scopes[] = {
		[SCOPE_COMMAND] = "command",
		[SCOPE_TASKS] = "tasks",
		[SCOPE_SYSTEM] = "system",
	};
	struct json json = { out, JSON_SPACED, .escapes_markup = true };

	json_open(&json, NULL, '{');
	json_unsigned(&json, "version", SUMMARY_JSON_VERSION);
	json_text(&json, "scope", scopes[summary->scope]);
	json_unsigned(&json, "lost", summary->lost);
	if (summary->busy_time)
		json_fixed(&json, "serial_share", (double)summary->serial_time / (double)summary->busy_time,
			   4);
	put_figures(&json, summary, &summary->whole);
	put_tasks(&json, summary, true);
	put_tasks(&json, summary, false);
	if (with_intervals) {
		open_on_new_line(&json, "intervals", '[');
		VECTOR_FOR_EACH (interval, &summary->intervals) {
			open_on_new_line(&json, NULL, '{');
			json_unsigned(&json, "start_ns", interval->start);
			json_unsigned(&json, "lost", interval->lost);
			put_figures(&json, summary, &interval->figures);
			json_close(&json, '}');
		}
		json_close(&json, ']');
	}
	json_close(&json, '}');
	buffer_add_char(out, '\n');
}
