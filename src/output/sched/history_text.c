#include "output/sched/history_text.h"

#include "output/sched/columns.h"

void history_add_task_name(const struct sched_task *task, struct buffer *out)
{
	buffer_add_string(out, task->comm);
	if (sched_task_is_idle(task))
		return;
	buffer_add_char(out, '[');
	buffer_add_signed(out, task->tid, 0);
	if (task->pid >= 0 && task->pid != task->tid) {
		buffer_add_char(out, '/');
		buffer_add_signed(out, task->pid, 0);
	}
	buffer_add_char(out, ']');
}

static size_t mark_count(const struct history_text *text)
{
	return text->history->tracker.cpus.count + 1;
}

/* Starts a line with the time, the CPU and, with -V, a row of blanks. Returns where that row is. */
static size_t add_place(const struct history_text *text, const struct history_entry *entry,
			struct buffer *out)
{
	add_timestamp(out, entry->time, 15);
	buffer_add(out, " [", 2);
	if (text->history->tracker.has_cpu_numbers)
		buffer_add_zero_padded(out, entry->event->cpu, 4);
	else
		buffer_add(out, "----", 4);
	buffer_add(out, "]  ", 3);

	size_t marks = out->size;

	if (text->shows_cpu_marks)
		buffer_add_repeated(out, ' ', mark_count(text) + 2);
	return marks;
}

static void set_mark(const struct history_text *text, size_t marks, uint32_t cpu, char mark,
		     struct buffer *out)
{
	if (text->shows_cpu_marks && cpu < mark_count(text))
		out->data[marks + cpu] = mark;
}

/* Returns whether the name has a byte for each cell, and fits the usual width. */
static bool add_name_column(struct history_text *text, const struct sched_task *task, bool is_leaving,
			    struct buffer *out)
{
	size_t start = out->size;

	if (is_leaving && sched_task_is_idle(task))
		buffer_add_string(out, "<idle>");
	else
		history_add_task_name(task, out);

	size_t length = out->size - start, width = display_width(out->data + start, length);

	text->name_width = MAXIMUM(text->name_width, width);
	buffer_add_repeated(out, ' ', text->name_width + 1 - width);
	return width == length && length <= HISTORY_NAME_WIDTH;
}

/* Lines are written in the serial stage, so the column is copied where it can be. */
static void add_leaving_name(struct history_text *text, const struct sched_task *task, struct buffer *out)
{
	struct name_column *recent = &text->recent_names[task->number % COUNT_OF(text->recent_names)];
	size_t start = out->size;

	if (LIKELY(recent->task == task && recent->comm == task->comm && recent->pid == task->pid)) {
		buffer_add(out, recent->text, sizeof(recent->text));
		buffer_add_repeated(out, ' ', text->name_width - HISTORY_NAME_WIDTH);
		return;
	}
	if (add_name_column(text, task, true, out)) {
		*recent = (struct name_column){ task, task->comm, task->pid };
		memcpy(recent->text, out->data + start, sizeof(recent->text));
	}
}

static void add_next(const struct history_text *text, const struct sched_event *event, struct buffer *out)
{
	const struct sched_tracker *tracker = &text->history->tracker;
	size_t start = out->size;

	buffer_add_string(out, " next: ");
	if (item_is_sample(event->item)) {
		const struct sched_source *source = &tracker->sources.by_event[event->item->event->index];
		struct span name = trace_field_text(source->next_comm, event->item->sample.raw);

		buffer_add(out, name.data, name.size);
	} else {
		buffer_add_string(out, event->other ? event->other->comm : "?");
	}
	buffer_add_char(out, '[');
	buffer_add_signed(out, event->other ? event->other->tid : -1, 0);
	buffer_add_char(out, ']');
	pad_since(out, start, text->name_width + 1);
}

static void add_switch(struct history_text *text, const struct history_entry *entry, struct buffer *out)
{
	const struct sched_event *event = entry->event;
	bool is_idle = sched_task_is_idle(event->task);

	set_mark(text, add_place(text, entry, out), event->cpu, is_idle ? 'i' : 's', out);
	add_leaving_name(text, event->task, out);
	if (text->shows_priority)
		buffer_printf(out, " %-8d ", entry->priority);
	add_milliseconds(out, entry->wait, 6);
	add_milliseconds(out, entry->delay, 6);
	add_milliseconds(out, entry->run, 6);
	if (text->shows_wait_before_migration)
		add_milliseconds(out, entry->delay_before_migration, 6);
	if (text->shows_state) {
		buffer_add_repeated(out, ' ', 5);
		buffer_add_char(out, (char)(is_idle ? 'I' : event->departure.letter));
		buffer_add_char(out, ' ');
	}
	if (text->shows_next)
		add_next(text, event, out);
	else if (text->shows_wakeups)
		buffer_add_repeated(out, ' ', text->name_width + 2);
	if (!is_idle && text->history->options->wants_stacks) {
		buffer_add_repeated(out, ' ', 3);
		sched_stack_describe(event->item, out);
	}
}

/* For what one task does to another. The three columns of times stay empty. */
static void add_deed(struct history_text *text, const struct sched_event *event, const char *verb,
		     struct buffer *out)
{
	add_name_column(text, event->other, false, out);
	buffer_add_repeated(out, ' ', 34);
	buffer_add_string(out, verb);
	history_add_task_name(event->task, out);
}

static void add_migration(struct history_text *text, const struct history_entry *entry, struct buffer *out)
{
	const struct sched_event *event = entry->event;

	set_mark(text, add_place(text, entry, out) + 1, event->cpu, 'm', out);
	if (text->shows_cpu_marks)
		buffer_add_repeated(out, ' ', 2);
	add_deed(text, event, "migrated: ", out);
	buffer_add_string(out, " cpu ");
	buffer_add_unsigned(out, event->from_cpu, 0);
	buffer_add_string(out, " => ");
	buffer_add_unsigned(out, event->to_cpu, 0);
}

static void add_entry(void *context, const struct history_entry *entry, struct buffer *out)
{
	struct history_text *text = context;
	enum sched_event_kind kind = entry->event->kind;

	if (kind == SCHED_SWITCH) {
		add_switch(text, entry, out);
	} else if (kind == SCHED_WAKEUP && text->shows_wakeups) {
		add_place(text, entry, out);
		add_deed(text, entry->event, "awakened: ", out);
	} else if (kind == SCHED_MIGRATION && text->shows_migrations) {
		add_migration(text, entry, out);
	} else {
		return;
	}
	buffer_add_char(out, '\n');
}

/* A line of the heading, by column. */
struct heading_line {
	const char *start, *marks, *name, *priority, *times, *before_migration, *state;
};

static const struct heading_line heading[] = {
	{ "           time    cpu  ", "0123456789abcdef", "task name                     ", "  prio    ",
	  "  wait time  sch delay   run time", "  pre-mig time", "  state" },
	{ "                        ", " ", "[tid/pid]                     ", "          ",
	  "     (msec)     (msec)     (msec)", "     (msec)", "       " },
	{ "--------------- ------  ", "-", "------------------------------", "  --------",
	  "  ---------  ---------  ---------", "  ---------", "  -----" },
};

static void add_heading_line(const struct history_text *text, const struct heading_line *line,
			     struct buffer *out)
{
	buffer_add_string(out, line->start);
	if (text->shows_cpu_marks) {
		for (size_t cpu = 0; cpu < mark_count(text); cpu++)
			buffer_add_char(out, line->marks[cpu % strlen(line->marks)]);
		buffer_add_string(out, "  ");
	}
	buffer_printf(out, "%s%s%s%s%s\n", line->name, text->shows_priority ? line->priority : "",
		      line->times, text->shows_wait_before_migration ? line->before_migration : "",
		      text->shows_state ? line->state : "");
}

void history_text_begin(struct history_text *text, struct history *history, struct buffer *out)
{
	text->history = history;
	text->name_width = HISTORY_NAME_WIDTH;
	history->show = add_entry;
	history->show_context = text;
	for (size_t i = 0; i < COUNT_OF(heading); i++)
		add_heading_line(text, &heading[i], out);
}
