/* Finding out why the kernel said no. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/memory.h"

/* Whether we have a capability where it counts: outside any user namespace. */
bool rights_include(unsigned capability);

/* CAP_PERFMON or CAP_SYS_ADMIN. */
bool rights_include_monitoring(void);

/* kernel.perf_event_paranoid as it applies to us: -1 with those rights. */
int rights_paranoid_level(void);

/* The error for errno `code` from perf_event_open. `tid` is -1 for a whole CPU or a cgroup. */
MUST_USE struct error *refusal_explain(int code, const char *name, const struct perf_event_attr *attribute,
				       pid_t tid) __attribute__((returns_nonnull));
