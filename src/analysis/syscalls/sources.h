/* What each event of a recording says about system calls. */
#pragma once

#include "analysis/syscalls/table.h"
#include "tracefmt/catalog.h"

enum call_source_kind {
	CALL_SOURCE_OTHER,
	CALL_SOURCE_ENTRY,
	CALL_SOURCE_RETURN,
	CALL_SOURCE_STRINGS, /* one call's own tracepoint, beside the one for all calls */
	CALL_SOURCE_PATH, /* probe:vfs_getname */
	CALL_SOURCE_MINOR_FAULT,
	CALL_SOURCE_MAJOR_FAULT,
	CALL_SOURCE_RUNTIME,
	CALL_SOURCE_REDUNDANT,
};

struct call_source {
	enum call_source_kind kind;
	const struct trace_format *format; /* or NULL */
	const struct trace_field *number; /* of the call; for a runtime, of the thread */
	const struct trace_field *value; /* the array of arguments, the result, the path or the runtime */
	/* In one call's own tracepoint. Recent kernels copy the strings. */
	const struct trace_field *arguments[SYSCALL_MOST_ARGUMENTS], *strings[SYSCALL_MOST_ARGUMENTS];
	bool has_strings;
};

struct call_sources {
	struct call_source *by_event;
	bool has_calls, has_faults, has_tracepoints, has_stacks;
	bool has_data_mappings;
};

void call_sources_init(struct call_sources *sources, const struct recording *recording,
		       const struct trace_catalog *catalog);
void call_sources_deinit(struct call_sources *sources);
