/*
 * Our own part of tracefs, and the promise to leave the rest as it was.
 *
 * Tracing happens in instances/brisk-PID. But the kernel keeps some settings for all instances at once, and before
 * Linux 6.11 function_graph runs only at the top level. Those are borrowed, if nobody else is using them: each old
 * value first goes into the buffer of instances/brisk-borrowed, which lasts exactly as long as the settings do.
 *
 * An instance's owner holds a lock on it. Whoever finds one without an owner gives back what was borrowed and removes
 * it: the owner at its end, a guardian process if the owner is killed, or else the next run.
 */
#pragma once

#include <sys/types.h>

#include "base/text.h"

struct ftrace_instance {
	char *root;
	char *folder; /* where the tracer runs: ours, or the root */

	/* Private. */
	int setup_lock, own_lock, journal_lock;
	struct string_list borrowed;
	pid_t guardian;
};

#define FTRACE_INSTANCE_EMPTY \
	((struct ftrace_instance){ .setup_lock = -1, .own_lock = -1, .journal_lock = -1 })

/* Finds a place for the tracer, with tracing off. Other runs wait until ftrace_instance_start. Close it also on error. */
MUST_USE struct error *ftrace_instance_open(struct ftrace_instance *instance, const char *tracer);
MUST_USE struct error *ftrace_instance_start(struct ftrace_instance *instance, const char *tracer);

/* Close all its files first. */
MUST_USE struct error *ftrace_instance_close(struct ftrace_instance *instance);

enum setting_scope {
	SETTING_OF_INSTANCE,
	SETTING_OF_TRACER, /* each instance has the file, but in most kernels they all stand for one value */
	SETTING_OF_KERNEL, /* only the top level has the file */
};

bool ftrace_has(const struct ftrace_instance *instance, const char *name);
MUST_USE struct error *ftrace_set(struct ftrace_instance *instance, enum setting_scope scope,
				  const char *name, const char *value);

/* For lists of functions or pids, which must be empty so far. An item that the kernel rejects gives EINVAL. */
MUST_USE struct error *ftrace_set_list(struct ftrace_instance *instance, enum setting_scope scope,
				       const char *name, const struct string_list *items);

/* Opens a file of the tracer's folder for reading without waiting. */
MUST_USE struct error *ftrace_open(const struct ftrace_instance *instance, const char *name, int *descriptor);
