/* The lines and the summary of `sched timehist`. */
#pragma once

#include "analysis/sched/history.h"

struct history_text {
	bool shows_wakeups, shows_migrations, shows_cpu_marks, shows_next, shows_state;
	const struct history *history;
	size_t name_width; /* grows with the longest name so far */
};

/* Prints the heading, and has the history's entries printed from now on. */
void history_text_begin(struct history_text *text, struct history *history, struct buffer *out);

/* history_summary.c */
void history_summary_print(struct history *history, bool shows_state, struct buffer *out);

enum { HISTORY_NAME_WIDTH = 30 };

/* "comm[tid]", or "comm[tid/pid]" for a thread other than its process's first. */
void history_add_task_name(const struct sched_task *task, struct buffer *out);
