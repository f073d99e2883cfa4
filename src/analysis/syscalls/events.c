#include "analysis/syscalls/events.h"

#include "analysis/syscalls/descriptors.h"
#include "tracefmt/tracefs.h"

#define PATH_PROBE "probe:vfs_getname"

static struct error *add_without_stacks(struct record_options *options, const char *name)
{
	TRY(event_list_parse(&options->events, name));
	VECTOR_LAST(&options->events)->settings.call_graph = copy_string("no");
	return NULL;
}

static bool is_needed(const struct syscall *syscall, bool follows_descriptors)
{
	return syscall->is_selected || (follows_descriptors && syscall_changes_descriptors(syscall));
}

/* The kernel's own names for a few calls differ. */
static struct error *add_string_copies(struct record_options *options, const char *root, const char *name)
{
	const char *prefix = text_equal(name, "stat") || text_equal(name, "lstat") ? "new" : "";
	AUTO_FREE char *tracepoint = format_string("syscalls:sys_enter_%s%s", prefix,
						   text_equal(name, "umount2") ? "umount" : name);
	AUTO_BUFFER format = { 0 };

	if (!tracefs_has(root, tracepoint))
		return NULL;
	TRY(tracefs_read_format(root, tracepoint, &format));
	return strstr(buffer_string(&format), "__data_loc") ? add_without_stacks(options, tracepoint) : NULL;
}

static struct error *add_string_sources(struct record_options *options, const char *root,
					const struct syscall_table *table, bool follows_descriptors)
{
	size_t count_before = options->events.count;
	bool has_strings = false;

	VECTOR_FOR_EACH (syscall, &table->dense) {
		if (!(*syscall)->strings || !is_needed(*syscall, follows_descriptors))
			continue;
		has_strings = true;
		TRY(add_string_copies(options, root, (*syscall)->name));
	}
	/* This brings the mappings of data, where the constant strings are. */
	options->with_address |= has_strings && options->events.count == count_before;
	return has_strings && tracefs_has(root, PATH_PROBE) ? add_without_stacks(options, PATH_PROBE) : NULL;
}

/* Names the runs of numbers that are needed. -1 is what sigreturn, and some execs, return as. */
static void describe_needed(const struct syscall_table *table, bool follows_descriptors,
			    struct buffer *filter)
{
	bool is_in_run = false;

	buffer_add_string(filter, "id == -1");
	for (int number = 0; number <= SYSCALL_DENSE_NUMBERS; number++) {
		bool needed = number < SYSCALL_DENSE_NUMBERS ?
				      is_needed(table->dense.items[number], follows_descriptors) :
				      table->selects_others;

		if (needed != is_in_run)
			buffer_printf(filter, needed ? " || (id >= %d" : " && id < %d)", number);
		is_in_run = needed;
	}
	buffer_add(filter, ")", is_in_run);
}

struct error *call_events_add(struct record_options *options, const struct syscall_table *table,
			      bool wants_names)
{
	AUTO_FREE char *root = NULL;
	AUTO_BUFFER filter = { 0 };
	bool follows_descriptors = false, selects_all = true;

	TRY(tracefs_find(&root));
	VECTOR_FOR_EACH (syscall, &table->dense) {
		follows_descriptors |= wants_names && (*syscall)->is_selected && (*syscall)->descriptors;
		selects_all &= (*syscall)->is_selected;
	}
	describe_needed(table, follows_descriptors, &filter);
	/* The kernel runs tracepoints in the order of opening, so the copying is not timed as part of a call. */
	if (wants_names)
		TRY(add_string_sources(options, root, table, follows_descriptors));
	TRY(add_without_stacks(options, "raw_syscalls:sys_enter"));
	if (!selects_all)
		TRY(event_list_add_filter(&options->events, buffer_string(&filter)));
	TRY(event_list_parse(&options->events, "raw_syscalls:sys_exit"));
	return selects_all ? NULL : event_list_add_filter(&options->events, buffer_string(&filter));
}

static struct error *add_every_occurrence(struct record_options *options, const char *name)
{
	TRY(event_list_parse(&options->events, name));
	VECTOR_LAST(&options->events)->settings.period = 1;
	options->with_address = true;
	return NULL;
}

struct error *fault_events_add(struct record_options *options, bool minor, bool major)
{
	if (major)
		TRY(add_every_occurrence(options, "major-faults"));
	return minor ? add_every_occurrence(options, "minor-faults") : NULL;
}

struct error *runtime_event_add(struct record_options *options)
{
	return add_without_stacks(options, "sched:sched_stat_runtime");
}
