/* Choosing system calls by name. */
#pragma once

#include "analysis/syscalls/table.h"
#include "base/text.h"

/* A zeroed selection takes every call. */
struct syscall_selection {
	struct string_list wanted, unwanted; /* names or shell patterns; "file" is every call with a string */
	bool is_off; /* no call at all */
};

/* Sets `is_selected` in the table's calls. */
void syscall_selection_apply(const struct syscall_selection *selection, struct syscall_table *table);

/* An error, with near names, unless the pattern matches a call. */
MUST_USE struct error *syscall_pattern_check(const char *pattern, const struct syscall_table *table);

void syscall_selection_deinit(struct syscall_selection *selection);
