/* The events to record for a trace of system calls. */
#pragma once

#include "analysis/syscalls/table.h"
#include "capture/record/options.h"

/*
 * Adds what the table's selected calls need, with a filter that the kernel applies. `wants_names`
 * adds the sources of strings, and the calls that open and close descriptors.
 */
MUST_USE struct error *call_events_add(struct record_options *options, const struct syscall_table *table,
				       bool wants_names);

MUST_USE struct error *fault_events_add(struct record_options *options, bool minor, bool major);

/* How long each thread ran. */
MUST_USE struct error *runtime_event_add(struct record_options *options);
