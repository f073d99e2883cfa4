#include "output/summary/summary_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/table.h"
#include "perfdata/heap.h"
#include "perfdata/off_cpu.h"
#include "profile/tally.h"

static void write_table(struct text_table *table, struct buffer *out)
{
	buffer_add_char(out, '\n');
	text_table_finish(table, "  ", out);
}

static const char *mark_of(enum certainty certainty)
{
	return certainty == AMOUNT_ESTIMATED ? "~" : "";
}

static double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)NANOSECONDS_PER_SECOND;
}

static void add_seconds(struct text_table *table, struct amount time)
{
	if (time.certainty)
		text_table_add(table, "%s%.3f", mark_of(time.certainty), seconds_of(time.value));
	else
		text_table_add(table, "-");
}

static void add_count(struct text_table *table, struct amount count)
{
	AUTO_BUFFER digits = { 0 }, grouped = { 0 };

	buffer_add_unsigned(&digits, count.value, 0);
	for (size_t i = 0; i < digits.size; i++) {
		if (i && (digits.size - i) % 3 == 0)
			buffer_add_char(&grouped, ',');
		buffer_add_char(&grouped, digits.data[i]);
	}
	text_table_add(table, "%s%s", mark_of(count.certainty),
		       count.certainty ? buffer_string(&grouped) : "-");
}

static void add_exact(struct text_table *table, uint64_t count)
{
	add_count(table, (struct amount){ count, AMOUNT_EXACT });
}

static void add_size(struct text_table *table, bool is_estimate, uint64_t bytes)
{
	AUTO_BUFFER text = { 0 };

	buffer_add_size(&text, bytes);
	text_table_add(table, "%s%s", is_estimate ? "~" : "", buffer_string(&text));
}

static void add_times(struct text_table *table, const struct figures *figures)
{
	add_seconds(table, figures->wall);
	add_seconds(table, figures->cpu);
	add_seconds(table, figures->user);
	add_seconds(table, figures->system);
	add_exact(table, figures->samples);
}

#define TIME_HEADINGS "Wall s,CPU s,User s,System s,Samples"

static void add_event_headings(struct text_table *table, const struct summary *summary)
{
	text_table_add_titles(table, TIME_HEADINGS);
	VECTOR_FOR_EACH (event, &summary->events)
		if (!event->joined)
			text_table_add_title(table, event->name);
}

/* Of each event the count, or else what the samples add up to, which for waits is all there is. */
static void add_figures(struct text_table *table, const struct summary *summary,
			const struct figures *figures)
{
	add_times(table, figures);
	for (size_t i = 0; i < summary->events.count; i++) {
		const struct event_figures *own = &figures->events[i];

		if (summary->events.items[i].joined)
			continue;
		if (summary->events.items[i].is_bytes)
			add_size(table, own->standard_error > 0, own->sampled_total);
		else if (own->counted_total.certainty || !summary->events.items[i].is_sampled)
			add_count(table, own->counted_total);
		else
			add_count(table, (struct amount){ own->sampled_total,
							  stretch_kind_of(summary->events.items[i].name) ?
								  AMOUNT_EXACT :
								  AMOUNT_ESTIMATED });
	}
}

static void write_whole(const struct summary *summary, struct buffer *out)
{
	const struct figures *whole = &summary->whole;
	struct text_table table = { 0 };

	text_table_add_titles(&table, TIME_HEADINGS ",Lost,CPUs busy");
	add_times(&table, whole);
	add_exact(&table, summary->lost);
	if (whole->cpu.certainty && whole->wall.value)
		text_table_add(&table, "%s%.2f", mark_of(whole->cpu.certainty),
			       (double)whole->cpu.value / (double)whole->wall.value);
	else
		text_table_add(&table, "-");
	write_table(&table, out);
}

static void add_time_between(struct text_table *table, enum certainty certainty, double time)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; time >= 1000 && unit + 1 < COUNT_OF(units); unit++)
		time /= 1000;
	if (certainty)
		text_table_add(table, "%s%.3f %s", mark_of(certainty), time, units[unit]);
	else
		text_table_add(table, "-");
}

static void add_event(struct text_table *table, const struct summary *summary, size_t index)
{
	const struct summary_event *event = &summary->events.items[index];
	const struct event_figures *own = &summary->whole.events[index];
	const char *indent = event->joined ? "  " : "";
	enum certainty sampled = event->is_sampled ? AMOUNT_EXACT : AMOUNT_UNKNOWN;
	double between = 0;
	enum certainty certainty = summary_time_between_events(summary, &summary->whole, index, &between);

	add_count(table, (struct amount){ own->samples, sampled });
	add_count(table, (struct amount){ own->sampled_total, sampled });
	add_count(table, own->counted_total);
	add_time_between(table, certainty, between);
	if (*event->unit && !event->is_time && own->counted_total.certainty)
		text_table_add(table, "%s%s (%.6g %s)", indent, event->name,
			       (double)own->counted_total.value * event->scale, event->unit);
	else
		text_table_add(table, "%s%s%s", indent, event->name, event->is_time ? " (ns)" : "");
}

/* A joined event stands where its first part would, with all its parts below it. */
static void write_events(const struct summary *summary, struct buffer *out)
{
	struct text_table table = { 0 };
	size_t next_joined = summary->own_event_count;

	text_table_add_titles(&table, "Samples,Sampled total,Counted total,CPU time between,Event");
	text_table_align_left(&table);
	for (size_t i = 0; i < summary->own_event_count; i++) {
		size_t joined = summary->events.items[i].joined;

		if (!joined && !summary->events.items[i].is_bytes)
			add_event(&table, summary, i);
		if (joined != next_joined)
			continue;
		add_event(&table, summary, next_joined++);
		for (size_t part = i; part < summary->own_event_count; part++)
			if (summary->events.items[part].joined == joined)
				add_event(&table, summary, part);
	}
	write_table(&table, out);
}

static void write_heap(const struct summary *summary, struct buffer *out)
{
	static const char *const meanings[] = {
		[HEAP_ALLOCATED] = "allocated in all",
		[HEAP_PEAK] = "live at the peak of its process",
		[HEAP_LEAKED] = "live at the end of its process",
		[HEAP_FREED] = "freed",
	};
	struct text_table table = { 0 };
	bool has_heap = false;

	for (size_t i = 0; i < summary->own_event_count; i++) {
		const struct summary_event *event = &summary->events.items[i];
		const struct event_figures *own = &summary->whole.events[i];

		if (!event->is_bytes)
			continue;
		if (!has_heap) {
			text_table_add_titles(&table, "Samples,Bytes,Error (95%),Event");
			text_table_align_left(&table);
		}
		has_heap = true;
		add_exact(&table, own->samples);
		add_size(&table, own->standard_error > 0, own->sampled_total);
		add_size(&table, false, (uint64_t)(1.96 * own->standard_error));
		text_table_add(&table, "%s: %s", event->name, meanings[heap_kind_of(event->name)]);
	}
	if (has_heap)
		write_table(&table, out);
}

static void write_intervals(const struct summary *summary, struct buffer *out)
{
	struct text_table table = { 0 };

	text_table_add_titles(&table, "From s");
	add_event_headings(&table, summary);
	VECTOR_FOR_EACH (interval, &summary->intervals) {
		add_seconds(&table, (struct amount){ interval->start, AMOUNT_EXACT });
		add_figures(&table, summary, &interval->figures);
	}
	write_table(&table, out);
}

static void write_tasks(const struct summary *summary, bool are_processes, struct buffer *out)
{
	const struct summary_task *tasks = are_processes ? summary->processes.items : summary->threads.items;
	size_t count = are_processes ? summary->processes.count : summary->threads.count;
	struct text_table table = { 0 };
	bool has_memory = false;

	for (size_t i = 0; i < count; i++)
		has_memory |= tasks[i].peak_memory != 0;
	text_table_add_titles(&table, are_processes ? "PID,Threads" : "PID,TID");
	add_event_headings(&table, summary);
	if (has_memory)
		text_table_add_title(&table, "Peak MiB");
	text_table_add_titles(&table, are_processes ? "Process" : "Thread");
	text_table_align_left(&table);
	for (size_t i = 0; i < count; i++) {
		text_table_add(&table, "%d", tasks[i].pid);
		text_table_add(&table, "%" PRId64,
			       are_processes ? (int64_t)tasks[i].thread_count : tasks[i].tid);
		add_figures(&table, summary, &tasks[i].figures);
		if (has_memory)
			text_table_add(&table, tasks[i].peak_memory ? "~%.1f" : "-",
				       (double)tasks[i].peak_memory / (1 << 20));
		text_table_add(&table, "%s", tasks[i].comm);
	}
	write_table(&table, out);
}

static void write_serial_share(const struct summary *summary, struct buffer *out)
{
	if (!summary->busy_time)
		return;
	buffer_printf(out, "\n  For %.1f%% of the time in which anything ran, only one thread did.\n",
		      percent_of(summary->serial_time, summary->busy_time));
	if (summary->serial_time)
		buffer_printf(out, "  More CPUs could make that time at most %.2f times as short.\n",
			      (double)summary->busy_time / (double)summary->serial_time);
}

void summary_text_write(const struct summary *summary, struct buffer *out)
{
	static const char *const scopes[] = {
		"the recording, which has no totals: times are derived from its samples",
		[SCOPE_COMMAND] = "a command",
		[SCOPE_TASKS] = "running tasks",
		[SCOPE_SYSTEM] = "whole CPUs",
	};
	size_t start = out->size;

	buffer_printf(out, "Summary of %s%s\n", summary->is_narrowed ? "the chosen processes in " : "",
		      scopes[summary->scope]);
	write_whole(summary, out);
	write_serial_share(summary, out);
	write_events(summary, out);
	write_heap(summary, out);
	if (summary->intervals.count)
		write_intervals(summary, out);
	if (summary->processes.count)
		write_tasks(summary, true, out);
	if (summary->threads.count > summary->processes.count)
		write_tasks(summary, false, out);
	if (memmem(out->data + start, out->size - start, " ~", 2))
		buffer_add_string(out, "\n~ marks an estimate.\n");
}
