#include "analysis/syscalls/selection.h"

#include <fnmatch.h>

static bool pattern_matches(const char *pattern, const struct syscall *syscall)
{
	if (text_equal(pattern, "file"))
		return syscall->strings;
	return syscall->is_named ? !fnmatch(pattern, syscall->name, 0) : text_equal(pattern, syscall->name);
}

static bool any_matches(const struct string_list *patterns, const struct syscall *syscall)
{
	VECTOR_FOR_EACH (pattern, patterns)
		if (pattern_matches(*pattern, syscall))
			return true;
	return false;
}

void syscall_selection_apply(const struct syscall_selection *selection, struct syscall_table *table)
{
	table->selects_others = !selection->is_off && !selection->wanted.count;
	VECTOR_FOR_EACH (slot, &table->dense)
		(*slot)->is_selected = !selection->is_off && !any_matches(&selection->unwanted, *slot) &&
				       (table->selects_others || any_matches(&selection->wanted, *slot));
}

struct error *syscall_pattern_check(const char *pattern, const struct syscall_table *table)
{
	AUTO_STRING_LIST names = { 0 };

	VECTOR_FOR_EACH (slot, &table->dense) {
		if (pattern_matches(pattern, *slot))
			return NULL;
		if ((*slot)->is_named)
			string_list_add(&names, (*slot)->name);
	}
	return error_suggest(error_usage("'%s' is no system call of this architecture", pattern), pattern,
			     &names);
}

void syscall_selection_deinit(struct syscall_selection *selection)
{
	string_list_deinit(&selection->wanted);
	string_list_deinit(&selection->unwanted);
}
