/* perf_event_open, over a whole target, on whatever kernel and with whatever rights we have. */
#pragma once

#include <linux/perf_event.h>

#include "base/notes.h"
#include "capture/target.h"

/* Remembers what the kernel lacks. Set the first three and leave the rest zero. */
struct event_opener {
	const struct target *target;
	struct notes *notes; /* told once if kernel space is left out */
	/* One descriptor for each thread, as counting needs, not one for each thread and CPU. */
	bool threads_on_any_cpu;
	uint32_t missing_features;
};

/* What gives way if the PMU refuses precise_ip. */
enum precision {
	PRECISION_AS_GIVEN,
	PRECISION_HIGHEST, /* :P; it is lowered once nothing else helps */
	PRECISION_IF_FREE, /* it is lowered first */
};

struct open_request {
	const char *name; /* for messages */
	/* Of `size` bytes. Changed to what the kernel accepted. */
	struct perf_event_attr *attribute;
	enum precision precision;
	bool insists_on_host; /* exclude_guest was asked for, and is not just the default */
	const struct cpu_list *cpus; /* those that its PMU covers; NULL or empty for all */
	bool is_per_cpu_only; /* an uncore PMU: it counts on `cpus`, whatever the target */
	const char *cgroup; /* or NULL */
	const char *filter; /* or NULL */
	const struct opened_event *leader; /* or NULL */
};

struct event_descriptor {
	int descriptor;
	int cpu; /* or -1 */
	pid_t tid; /* or -1 */
	uint64_t id;
};

struct opened_event {
	VECTOR(struct event_descriptor) descriptors; /* by CPU, then by thread */
	bool is_narrowed_to_user; /* we had no right to kernel space: perf then adds "u" to the name */
};

/*
 * Threads that have ended meanwhile are left out. A refusal names its cause and the fix, and has
 * errno as its system_code. On failure `out` is empty.
 */
MUST_USE struct error *event_open(struct event_opener *opener, const struct open_request *request,
				  struct opened_event *out);

/* Whether event_open failed because this machine has no such event. */
bool event_error_is_unsupported(const struct error *error);

/* PERF_EVENT_IOC_ENABLE, _DISABLE or _RESET, on every descriptor. */
void opened_event_control(const struct opened_event *event, unsigned long request);
void opened_event_close(struct opened_event *event);

/* Opens the event on ourselves, switched off and with any exclude_guest that its PMU takes. Returns errno, or 0. */
int event_try(struct perf_event_attr attribute);

/* The bare system call, with close-on-exec. Returns a descriptor, or -errno. */
int event_open_once(const struct perf_event_attr *attribute, pid_t tid, int cpu, int leader,
		    unsigned long flags);
