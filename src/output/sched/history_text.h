/* The lines and the summary of `sched timehist`. */
#pragma once

#include "analysis/sched/history.h"

enum { HISTORY_NAME_WIDTH = 30 };

/* The name column of a task, at its usual width. */
struct name_column {
	const struct sched_task *task;
	const char *comm;
	int32_t pid;
	char text[HISTORY_NAME_WIDTH + 1];
};

struct history_text {
	bool shows_wakeups, shows_migrations, shows_cpu_marks, shows_next, shows_state;
	bool shows_priority, shows_wait_before_migration;
	const struct history *history;
	size_t name_width; /* grows with the longest name so far */
	struct name_column recent_names[512]; /* by the task's number */
};

/* Prints the heading, and has the history's entries printed from now on. */
void history_text_begin(struct history_text *text, struct history *history, struct buffer *out);

/* history_summary.c */
void history_summary_print(struct history *history, bool shows_state, struct buffer *out);

/* "comm[tid]", or "comm[tid/pid]" for a thread other than its process's first. */
void history_add_task_name(const struct sched_task *task, struct buffer *out);
