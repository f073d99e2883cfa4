/* What is measured: which threads, on which CPUs. */
#pragma once

#include <sys/types.h>

#include "base/notes.h"
#include "base/text.h"

/* From the command line. */
struct target_options {
	bool all_cpus; /* -a */
	const char *cpus; /* -C, or NULL */
	struct string_list pids, tids; /* -p, -t */
	bool includes_descendants; /* of the pids */
	const char *user; /* -u, or NULL */
};

struct target_thread {
	pid_t pid, tid;
};

struct cpu_list {
	int *items;
	size_t count, capacity;
};

struct target {
	struct cpu_list cpus; /* those of -C, or all that are online */
	struct cpu_list usual_cpus; /* those of them on which it may run now; it can widen that itself */
	VECTOR(struct target_thread) threads; /* in order; none if system-wide */
	bool is_system_wide; /* every task on `cpus` */
	bool has_cpu_list; /* -C was given */
	size_t left_out_descendants;
	pid_t ended; /* one that was listed beside others and is gone, or 0 */
	bool is_attached; /* the threads were running before: -p, -t or -u */
};

/*
 * As in perf, -p, -t and -u come before -a and -C, and no option and no command means system-wide.
 * If the result is neither system-wide nor attached, add the workload with target_add_thread.
 */
MUST_USE struct error *target_init(struct target *target, const struct target_options *options,
				   bool has_command);
void target_add_thread(struct target *target, pid_t pid, pid_t tid);
void target_deinit(struct target *target);

/* What opens events on a target, and closes them again. */
struct target_opener {
	void *context;
	struct error *(*open)(void *context);
	void (*close)(void *context);
};

/*
 * A thread that starts while the events are being opened is neither on the list nor sure to inherit
 * them. So this lists the threads again afterwards, and starts over if there is a new one. The events
 * fail for want of descriptors unless they leave enough for the files that are opened later.
 */
MUST_USE struct error *target_open(struct target *target, const struct target_options *options,
				   struct target_opener opener, struct notes *notes);

/* Whether any of the threads has not ended. */
bool target_is_alive(const struct target *target);

/* Appends the CPUs of a list such as "0,2-5". */
MUST_USE struct error *cpu_list_parse(struct cpu_list *cpus, const char *text);
MUST_USE struct error *cpu_list_add_online(struct cpu_list *cpus);
bool cpu_list_contains(const struct cpu_list *cpus, int cpu);

/* Opens a cgroup (-G), named from the root of the hierarchy that has perf_event. */
MUST_USE struct error *cgroup_open(const char *name, int *descriptor);

/* Where that hierarchy is mounted, or NULL. The caller frees it. */
MUST_USE char *cgroup_root(void);
