/* One system call, from its entry to its return. */
#pragma once

#include "analysis/syscalls/table.h"
#include "base/buffer.h"
#include "perfdata/sample.h"

enum { SYSCALL_LARGEST_ERROR = 4095 };

enum string_source {
	STRING_UNKNOWN,
	STRING_FROM_MEMORY, /* read from the running process, later than the call: it may have changed */
	STRING_CUT, /* the kernel copied only its start */
	STRING_FROM_BINARY, /* a constant in a mapped file */
	STRING_FROM_KERNEL,
};

struct call_string {
	enum string_source source;
	struct buffer text; /* without a NUL */
};

/* What to show after a string that is incomplete or uncertain; otherwise "". */
static inline const char *call_string_mark(const struct call_string *string)
{
	return string->source == STRING_CUT ? "..." : string->source == STRING_FROM_MEMORY ? "?" : "";
}

/* What a descriptor refers to. Tables and calls share it. */
struct descriptor_name {
	uint32_t references;
	uint32_t length;
	char text[];
};

struct call {
	const struct syscall *syscall; /* NULL if no call is in progress */
	/* NO_TIME if that end was not recorded, or if events were lost in between. */
	uint64_t entered, returned;
	uint64_t arguments[SYSCALL_MOST_ARGUMENTS]; /* if it has an entry */
	int64_t result; /* if it has returned */
	bool is_marked; /* the listener's; false at first */

	/* By argument, with `wants_names`. Descriptors are named as they were at the entry, or NULL. */
	struct call_string strings[SYSCALL_MOST_ARGUMENTS];
	struct descriptor_name *descriptors[SYSCALL_MOST_ARGUMENTS];
};

static inline bool call_has_duration(const struct call *call)
{
	return call->entered != NO_TIME && call->returned != NO_TIME;
}

static inline uint64_t call_duration(const struct call *call)
{
	return call->returned - call->entered;
}

/* errno, or 0. */
static inline int call_error(const struct call *call)
{
	bool has_failed = call->returned != NO_TIME && call->result < 0 &&
			  call->result >= -SYSCALL_LARGEST_ERROR &&
			  call->syscall->result.kind != VALUE_RESTORED;

	return has_failed ? (int)-call->result : 0;
}
