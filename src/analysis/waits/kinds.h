/* What kind of thing a stack waits for. */
#pragma once

#include "perfdata/off_cpu.h"
#include "profile/profile.h"

/* The part of the stack that ends where a runtime takes a lock of its own making, or EMPTY_STACK. Its address tells nothing. */
uint32_t wait_in_runtime_lock(const struct profile *profile, uint32_t stack);

/* From the functions on the stack, or else what the recorder saw. */
enum wait_kind wait_kind_of_stack(const struct profile *profile, uint32_t stack, enum wait_kind recorded);

/* Such as "read-write lock". */
const char *wait_kind_name(enum wait_kind kind);

/* Whether the thread had work to do. Otherwise it may as well be one of an idle pool. */
bool wait_kind_is_contention(enum wait_kind kind);

static inline bool wait_kind_has_holder(enum wait_kind kind)
{
	return kind == WAIT_MUTEX || kind == WAIT_READ_WRITE_LOCK;
}

/* Whether the system call's first argument is the address of what it waits on. */
static inline bool wait_kind_has_address(enum wait_kind kind)
{
	return wait_kind_has_holder(kind) || kind == WAIT_CONDITION || kind == WAIT_FUTEX;
}
