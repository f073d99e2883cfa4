#pragma once

#include "analysis/kernel/locks.h"

struct lock_style {
	struct ranking columns; /* the figures to show, in order */
	size_t most_rows;
	const char *separator; /* for raw numbers between these; or NULL */
	bool is_quiet, shows_stacks;
};

void lock_report_print(const struct locks *locks, const struct lock_style *style, struct buffer *out);
void lock_contention_print(const struct locks *locks, const struct lock_style *style, struct buffer *out);

struct lock_list {
	bool has_threads, has_locks;
};

void lock_list_print(const struct locks *locks, struct lock_list list, struct buffer *out);
