/* The types of the kernel's locks, by the flags of lock:contention_begin. */
#pragma once

#include "base/text.h"

enum {
	LOCK_FLAG_SPIN = 1 << 0,
	LOCK_FLAG_READ = 1 << 1,
	LOCK_FLAG_WRITE = 1 << 2,
	LOCK_FLAG_REAL_TIME = 1 << 3,
	LOCK_FLAG_PER_CPU = 1 << 4,
	LOCK_FLAG_MUTEX = 1 << 5,
	LOCK_FLAG_LIMIT = 1 << 6,
};

const char *lock_type_name(uint64_t flags); /* "rwsem:R" */
const char *lock_family_name(uint64_t flags); /* "rwsem" */

/* Sets the bit of each value of the flags that a name of a type or a family stands for. */
MUST_USE struct error *lock_types_add(uint64_t *types, const char *name);

static inline bool lock_types_have(uint64_t types, uint64_t flags)
{
	return flags < LOCK_FLAG_LIMIT && types >> flags & 1;
}
