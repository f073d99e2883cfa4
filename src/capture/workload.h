/* The command that is measured: a child that waits just before exec until the events are open. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/memory.h"

struct workload {
	pid_t pid; /* 0 if there is none, or once it has been waited for */
	int channel; /* to the child, until it is released */
	const char *name;
	/* The next two are set once it has ended. */
	int wait_status;
	struct rusage usage; /* with the descendants that it waited for */
};

struct agent_launch;

struct workload_options {
	char *const *arguments; /* ends with NULL; the first is looked up on PATH */
	bool output_to_errors; /* standard output carries our data */
	bool avoids_terminal; /* /dev/null replaces each standard stream that is a terminal */
	const struct agent_launch *agent; /* or NULL */
};

/* The child gets no blocked signals, the default for SIGPIPE and SIGXFSZ, and today's limits. */
MUST_USE struct error *workload_prepare(struct workload *workload, const struct workload_options *options);

/*
 * Replaces the waiting child with a child of its own, which inherits the events that are open on the
 * first. Only inherited events send their counts when a thread ends. `pid` changes.
 */
MUST_USE struct error *workload_descend(struct workload *workload);

/* Lets it exec, and waits for that. If it cannot, the error's system_code says why. */
MUST_USE struct error *workload_release(struct workload *workload);

/* Whether it has ended. It stays in /proc until workload_wait. */
bool workload_has_ended(const struct workload *workload);

/* Returns whether it has ended. */
bool workload_wait(struct workload *workload, bool block);

/* Its exit status, or 128 plus the number of the signal that ended it. */
int workload_exit_status(const struct workload *workload);

/* Ends a child that was never released; one that runs is left running. Safe on a zeroed workload. */
void workload_deinit(struct workload *workload);
